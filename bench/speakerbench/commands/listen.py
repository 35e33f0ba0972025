"""Makes the audio of a run's worst trials again, by the steps that the run took."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from io import BytesIO
from pathlib import Path
from typing import Any

import pandas as pd

from speakerbench.cache.atomic import write_text
from speakerbench.commands.inputs import inputs_of
from speakerbench.commands.run_record import FLAGS, describe
from speakerbench.engine.graph import Graph
from speakerbench.engine.guard import Setback
from speakerbench.engine.plan import open_corpus
from speakerbench.engine.runner import Runner
from speakerbench.engine.score_store import ScoreStore
from speakerbench.engine.session import Options, Session, temporary_session
from speakerbench.engine.steps import Step
from speakerbench.engine.training_set import TrainingSet
from speakerbench.errors import InputError
from speakerbench.experiment import Experiment, load_experiment
from speakerbench.protocol.clips import Take, batches
from speakerbench.protocol.grid import resolve_grid
from speakerbench.protocol.protocol import Protocol, Round
from speakerbench.registry.fingerprint import Fingerprints
from speakerbench.registry.plugins import Registry
from speakerbench.registry.spec import Choice
from speakerbench.report.listening import SIGNATURE, Heard, HeardTrial, listening_page
from speakerbench.results.comparability import other_noise, same_trials
from speakerbench.results.folder import read_run
from speakerbench.results.method_changes import described, method_changes
from speakerbench.results.output_folder import folder_name, require_free_file
from speakerbench.results.record import ProtocolRecord, RunRecord, SystemRecord
from speakerbench.results.trials import Trials
from speakerbench.stats import analyse
from speakerbench.stats.mistakes import WRONG_SPEAKER
from speakerbench.stats.naming import own_cells
from speakerbench.stats.trial_tables import errors_by_speaker, worst_trials

_MOST_ENROLMENT_CLIPS = 2
_CORPUS_KEYS = "name", "dataset", "seed", "sample_rate", "enrol_conditions", "protocol"
_ADVICE = (
    "`listen` makes the audio again, so start it in the folder where the run was started, with the "
    "run's --plugin files. If the corpus has moved, give --dataset."
)


@dataclass(frozen=True)
class _PlannedClip:
    """A clip for the page, and the steps that make it."""

    title: str
    take: Take
    condition: str
    audio: Step
    speech: Step


def listen(
    folder: Path,
    chosen: tuple[str | None, str | None, str | None],
    most: int,
    dataset: str | None,
    options: Options,
) -> Path:
    """Write the page, and return its path. Raises `InputError` unless the audio is the run's.

    `chosen` names a protocol, a system and a condition. `dataset` is the corpus, if it has moved.
    """
    run = read_run(folder)
    cells = own_cells(analyse(run), *chosen)
    errors = worst_trials(run, cells, most)
    system = next(each for each in run.record.systems if each.name == cells[0].system)
    # A run's folder is passed around, and a corpus's licence seldom lets its audio go along.
    out = options.out or Path(f"listen-{folder_name(folder.resolve().name)}.html")
    conditions = list(dict.fromkeys(errors["condition"])) or [cells[0].condition]
    experiment = _experiment(run.record, system, conditions, dataset)
    try:
        grid, corpus = open_corpus(resolve_grid(experiment, Registry.load(options.plugins)))
    except InputError as error:
        raise InputError(*error.args[:-1], f"{error.args[-1]}\n{_ADVICE}") from None
    inputs = [*inputs_of(grid, corpus, options.plugins), *folder.rglob("*.json")]
    require_free_file(out, inputs, options.overwrite, SIGNATURE.encode())
    recorded = next(each for each in run.record.protocols if each.label == cells[0].protocol)
    with temporary_session(grid, options) as session:
        protocol = _same_protocol(session, session.plan(corpus).protocols, recorded)
        trials = _heard(session, protocol, run.trials[recorded.label], errors)
    now = describe(grid, Fingerprints(), options.plugins, False).methods
    in_use = {kind: now[kind] for kind in now.keys() & {"corruptor", "enhancer", "vad"}}
    cautions = described(method_changes(run.record.methods, in_use))
    page = listening_page(run.record, system, trials, errors_by_speaker(run, cells), cautions)
    write_text(out, page)
    return out


def _experiment(
    record: RunRecord, system: SystemRecord, conditions: list[str], dataset: str | None
) -> Experiment:
    """The run's, as far as this system's voice detector."""
    if "dataset" not in record.experiment:
        raise InputError("This run was made from scores or embeddings alone, so it has no audio.")
    keys: dict[str, Any] = {key: record.experiment.get(key) for key in _CORPUS_KEYS}
    keys |= {"conditions": conditions, "enhancers": [system.enhancer], "allow_leaks": True}
    keys |= {"vads": [system.vad or "none"], "dataset": dataset or keys["dataset"]}
    experiment = load_experiment(None, keys)
    words = shlex.split(record.command)
    if not (words[2:] and Path(words[2]).exists() and not words[2].endswith(".json")):
        return experiment
    # A path in an experiment file starts from that file's folder, and one in a flag from here.
    typed = {key: keys[key] for key in keys if FLAGS.get(key) in words}
    typed |= {"dataset": dataset} if dataset else {}
    if any(word.startswith("trials=") for word in words):
        typed["protocol"] = keys["protocol"]
    return load_experiment(words[2], typed).model_copy(update=dict(experiment))


def _same_protocol(
    session: Session, protocols: Sequence[Protocol], recorded: ProtocolRecord
) -> Protocol:
    """The one that has the run's audio and trials, and to which the conditions do the same."""
    protocol = next((each for each in protocols if same_trials(each.record(), recorded)), None)
    if protocol is None:
        raise InputError(f"The corpus does not give this run's audio and trials. {_ADVICE}")
    grid = replace(session.grid, systems=[])
    runner = Runner(session, Graph.of(grid, [protocol], session.chains), ScoreStore(BytesIO()))
    runner.run()
    now = recorded.model_copy(update=runner.condition_effects(protocol))
    if differing := other_noise(recorded, now, [each.label for each in grid.conditions]):
        raise InputError(
            f"{', '.join(differing)} no longer gives the audio that the run heard: its code or its "
            "recordings have changed. Run the experiment again."
        )
    return protocol


def _heard(
    session: Session, protocol: Protocol, trials: Trials, errors: pd.DataFrame
) -> list[HeardTrial]:
    """Each of the `errors` is labelled by its position among the trials."""
    grid, rate = session.grid, session.workspace.sample_rate
    stages = [grid.systems[0].stages[kind] for kind in ("enhancer", "vad")]
    conditions = {each.label: each for each in grid.conditions}
    models = [model for each in protocol.rounds for model in each.models]
    probes = [(probe, each) for each in protocol.rounds for probe in each.probes]
    taught = (t.clip for each in protocol.rounds for t in (*each.enrolment, *each.background))
    training_set = cache(partial(TrainingSet.of, batches=batches(taught, rate)))

    def wanted(
        title: str, take: Take, condition: Choice, each: Round, enrolment: bool
    ) -> _PlannedClip:
        chain = session.chains.chain([condition], training_set(each), enrolment=enrolment)
        chain = session.chains.chain(stages, training_set(each), chain)
        return _PlannedClip(title, take, condition.label, chain["audio"], chain["speech"])

    rows, wishes = errors.to_dict("records"), []
    for pair, row in zip(errors.index, rows, strict=True):
        probe, each = probes[trials.probe[pair]]
        enrolled = {"Enrolment": models[trials.model[pair]]}
        if row["error"] == WRONG_SPEAKER:
            own = next(model for model in each.models if model.speaker == probe.speaker)
            enrolled = {"Taken for": enrolled["Enrolment"], "True speaker": own}
        wishes.append([wanted("Probe", probe, conditions[row["condition"]], each, False)])
        wishes[-1] += [
            wanted(title, take, condition, each, True)
            for title, model in enrolled.items()
            for take in model.takes[:_MOST_ENROLMENT_CLIPS]
            for condition in grid.enrol_conditions
        ]
    work = {(w.take.clip.key, w.speech.key): w for own in wishes for w in own}.values()
    found = session.compute((([w.take.clip], [w.audio, w.speech]) for w in work), "Making audio")

    def heard(wish: _PlannedClip) -> Heard:
        take = wish.take
        audio, speech = (found(step, take.clip.key) for step in (wish.audio, wish.speech))
        made = (None if isinstance(each, Setback) else each for each in (audio, speech))
        return Heard(wish.title, take.name, take.speaker, wish.condition, *made)

    return [HeardTrial(row, [*map(heard, own)]) for row, own in zip(rows, wishes, strict=True)]
