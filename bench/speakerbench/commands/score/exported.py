"""An export's trials, ready for the embeddings or scores that come back."""

import shlex
from functools import cache
from itertools import product
from pathlib import Path, PurePosixPath

import numpy as np

from speakerbench.commands.export.record import TRIALS_FILE, Export, read_export
from speakerbench.commands.score.evaluation import Evaluation, TrialSet
from speakerbench.commands.score.submission import Submission
from speakerbench.contracts.corpus import TrialList
from speakerbench.errors import InputError
from speakerbench.io.utterances import read_enrolment, read_utt2spk
from speakerbench.results.attributes import with_attributes
from speakerbench.results.folder import with_distinct_probes

_KNOWN = {
    "speakers": "knows its speakers",
    "utterances": "knows its speakers",
    "enrolment": "knows its models",
    "dev_trials": "holds no dev audio",
    "select": "holds no dev audio",
}


def exported_evaluation(folder: Path, submission: Submission) -> Evaluation:
    if faults := [
        f"An export {fact}. Leave out --{flag.replace('_', '-')}."
        for flag, fact in _KNOWN.items()
        if getattr(submission, flag)
    ]:
        raise InputError(*faults)
    export = read_export(folder)
    run, parts = export.record.run, export.record.parts
    starts = np.cumsum([0, *(part.pairs for part in parts)])
    cells, end = {}, 0
    for protocol, condition in product(run.protocols, run.conditions):
        cells[protocol.label, condition.label] = np.arange(end, end := end + protocol.pairs)

    def place(trial: int) -> str:
        at = int(starts.searchsorted(trial, "right")) - 1
        return f"{parts[at].folder}/{TRIALS_FILE}, line {trial - starts[at] + 1}"

    @cache
    def second_column(name: str) -> dict[str, str]:
        return read_utt2spk(folder / name).with_role("test") if (folder / name).exists() else {}

    def trial_set(at: int) -> TrialSet:
        own = parts[at].folder.partition("/")[0]
        lists = f"{own}/enrol", f"{own}/background", parts[at].folder
        paths = (item for each in lists for item in second_column(f"{each}/wav.scp").items())
        return TrialSet(
            np.arange(starts[at], starts[at + 1]),
            read_enrolment(folder / own / "enrol/spk2utt"),
            second_column(f"{own}/background/utt2spk"),
            {name: PurePosixPath(path).stem for name, path in paths},
        )

    def sets(*cell: str) -> list[TrialSet]:
        return [trial_set(at) for at, p in enumerate(parts) if (p.protocol, p.condition) == cell]

    trials = {
        protocol.label: with_attributes(key.trials, by, [], [], f"The export {folder}")
        for protocol, key in zip(run.protocols, export.keys, strict=True)
        for by in [[each for each in submission.by if each not in key.trials.by]]
    }
    command = f"{run.command} --out {shlex.quote(str(folder))}"
    record = with_distinct_probes(run, trials).model_copy(update={"command": command})
    return Evaluation(
        record, trials, _all_trials(export), cells, place, sets, met=export.record.met
    )


def _all_trials(export: Export) -> TrialList:
    """In the order of the export's whole list."""
    ids = [names.ravel() for key in export.keys for names in (key.models, key.probes)]
    names = np.unique(np.concatenate(ids))
    enrol, test, target = [], [], []
    for key in export.keys:
        models = names.searchsorted(key.models).astype(np.int32)[key.trials.model]
        for probes in names.searchsorted(key.probes).astype(np.int32):
            enrol.append(models)
            test.append(probes[key.trials.probe])
            target.append(key.trials.target)
    return TrialList(
        names.tolist(), np.concatenate(enrol), np.concatenate(test), np.concatenate(target)
    )
