"""A whole scoring of voice detectors, from specs to its folder."""

import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from speakerbench.cache.keys import key_of
from speakerbench.commands.inputs import inputs_of
from speakerbench.commands.vad.findings import (
    DetectorScores,
    comparison_table,
    lead_of,
    score_table,
)
from speakerbench.commands.vad.folder import SCORING, SCORING_FILES, other_scoring, write_scores
from speakerbench.commands.vad.labelling import Labelled, labelled_corpus
from speakerbench.commands.vad.scenes import PAUSE_SECONDS, folds
from speakerbench.commands.vad.vad_tasks import run_detectors
from speakerbench.contracts.methods import NO_ENHANCER
from speakerbench.engine.cautions import audio_cautions
from speakerbench.engine.plan import Plan
from speakerbench.engine.sample_rate import at_corpus_rate
from speakerbench.engine.session import Options, open_session
from speakerbench.experiment import Spec, load_experiment
from speakerbench.locations import locate
from speakerbench.protocol.grid import Grid, resolve_grid
from speakerbench.protocol.scene import Scene
from speakerbench.registry.fingerprint import Fingerprints
from speakerbench.registry.plugins import Registry
from speakerbench.registry.spec import credits_of
from speakerbench.report.content.titles import corpus_title
from speakerbench.report.wording import counted
from speakerbench.results.output_folder import default_folder, output_folder
from speakerbench.results.record import Fault

USUAL_VADS = ("energy", "energy_fixed", "emd_zffpr", "zffpr")
USUAL_CONDITIONS = ("clean", "awgn(snr=[10,0])", "babble(snr=10)")
_FEW_UNITS = 10


def score_detectors(
    dataset: Spec = "synthetic()",
    vads: Spec | Sequence[Spec] = None,
    conditions: Spec | Sequence[Spec] = None,
    labels: str | PathLike[str] | None = None,
    *,
    enhancers: Spec | Sequence[Spec] = None,
    uem: str | PathLike[str] | None = None,
    seed: int | None = None,
    sample_rate: int | None = None,
    out: str | PathLike[str] | None = None,
    overwrite: bool = False,
    jobs: int | None = None,
    plugins: Iterable[str | PathLike[str]] = (),
    timeout: float | None = None,
    skip_bad_files: bool = False,
    progress: bool = True,
) -> DetectorScores:
    """Score voice activity detectors against speech labels, as `speakerbench vad` does.

    Args:
        dataset: A folder, a manifest or a dataset's spec.
        vads: The detectors. Each is tested against the first. By default, four built-in ones.
        conditions: By default, clean audio, white noise and babble.
        labels: A label file, or a folder of them. By default they are found with the corpus.
        enhancers: Each is put before each detector.
        uem: A UEM file of the regions to score.
        seed: Seeds the noise.
        sample_rate: By default the corpus's commonest, up to 16000.
        out: The folder for the report and the tables.
        overwrite: Replace another scoring, or other files, in `out`.
        jobs: The number of worker processes. By default there is one for each core.
        plugins: Python files to load methods from.
        timeout: The seconds allowed for one call to a plugin.
        skip_bad_files: Go on without the audio that cannot be read.
        progress: Show the progress in the terminal.

    Returns:
        An object with `table` (as `vad.csv`), `comparisons` (as `vad-comparisons.csv`) and
        `folder`. A plugin that fails raises nothing. See the `status` column of `table`.

    Raises:
        InputError: The input is bad.
    """
    files = tuple(map(Path, [plugins] if isinstance(plugins, str | PathLike) else plugins))
    options = Options(
        None if out is None else Path(out).expanduser(), overwrite, jobs, plugins=files,
        timeout=timeout, skip_bad_files=skip_bad_files, progress=progress,
    )  # fmt: skip
    typed, regions = (None if path is None else Path(path) for path in (labels, uem))
    given = {
        "dataset": dataset, "vads": vads or list(USUAL_VADS), "seed": seed,
        "conditions": conditions or list(USUAL_CONDITIONS), "sample_rate": sample_rate,
        "enhancers": enhancers or None,
    }  # fmt: skip
    grid = resolve_grid(load_experiment(None, given), Registry.load(options.plugins))
    return score_grid(grid, options, typed, regions)


def score_grid(
    grid: Grid,
    options: Options,
    labels: Path | None = None,
    uem: Path | None = None,
    replace_run: bool = False,
) -> DetectorScores:
    """With `replace_run`, another scoring in the folder gives way, but no file of a user's."""
    labelled = labelled_corpus(grid, labels, uem)
    grid = at_corpus_rate(grid, labelled.corpus.utterances)
    keys, rate = _keys(grid, labels, uem), grid.experiment.sample_rate
    folder = options.out or default_folder("vad", SCORING, lambda f: other_scoring(f, keys))
    inputs = [*inputs_of(grid, labelled.corpus, options.plugins)]
    inputs += [locate(path, Path.cwd()) for path in (labels, uem) if path]
    with output_folder(folder, SCORING, inputs, options.overwrite) as output:
        output.require_same("" if replace_run else other_scoring(folder, keys))
        output.require_free(SCORING_FILES)
        with open_session(grid, options, output.work, Fingerprints()) as session:
            seen = session.survey(labelled.corpus.utterances)
            Plan(labelled.corpus, seen, [], []).require_sound(options.skip_bad_files)
            halves = folds(labelled, seen, rate, grid.experiment.seed)
            scenes = [scene for half in halves for scene in half.scenes]
            scored = sorted(map(_scene_key, scenes))
            keys["audio_and_labels"] = key_of(*scored)
            output.require_same("" if replace_run else other_scoring(folder, keys))
            outcomes, notes = run_detectors(session, halves), session.notes
        skipped = [f"Skipped: {fault}" for fault in seen.bad_files]
        faults = (each for each in outcomes.values() if isinstance(each, Fault))
        scores = DetectorScores(
            folder=folder,
            facts=_facts(grid, labelled, scenes),
            table=score_table(grid, outcomes),
            comparisons=comparison_table(outcomes),
            lead=lead_of(outcomes),
            faults=tuple({(each.method, each.message): each for each in faults}.values()),
            cautions=(
                *audio_cautions(grid, labelled.corpus, seen).sentences,
                *_cautions(labelled, scenes, len(skipped)),
                *grid.notes,
            ),
            remarks=(*_remarks(grid, labelled), *notes, *skipped),
            families={each.label: each.family for each in grid.conditions if each.snr is not None},
            command=_command(keys, options),
        )
        write_scores(scores, keys, output)
    return scores


def _keys(grid: Grid, labels: Path | None, uem: Path | None) -> dict[str, Any]:
    enhancers = [enhancer.label for enhancer in grid.choices("enhancer")]
    return {
        "dataset": grid.dataset.label,
        "labels": labels and labels.as_posix(),
        "uem": uem and uem.as_posix(),
        "enhancers": None if enhancers == [NO_ENHANCER] else enhancers,
        "vads": [vad.label for vad in grid.choices("vad")],
        "conditions": [condition.label for condition in grid.conditions],
        "seed": grid.experiment.seed,
        "sample_rate": grid.experiment.sample_rate,
    }


def _scene_key(scene: Scene) -> str:
    labels = (each for each in (scene.speech, scene.scored) if each is not None)
    return key_of(scene.key, *(each.bounds.tobytes() for each in labels))


def _command(keys: Mapping[str, Any], options: Options) -> str:
    flags = {
        "--dataset": [keys["dataset"]], "--labels": filter(None, [keys["labels"]]),
        "--uem": filter(None, [keys["uem"]]), "--enhancer": keys["enhancers"] or (),
        "--vad": keys["vads"], "--condition": keys["conditions"], "--seed": [keys["seed"]],
        "--sample-rate": [keys["sample_rate"]], "--plugin": options.plugins,
    }  # fmt: skip
    words = [word for flag, values in flags.items() for each in values for word in (flag, each)]
    words += ["--skip-bad-files"] if options.skip_bad_files else []
    return shlex.join(["speakerbench", "vad", *map(str, words)])


def _facts(grid: Grid, labelled: Labelled, scenes: Sequence[Scene]) -> str:
    rate = grid.experiment.sample_rate
    size = counted(len(scenes), "recording")
    if labelled.unit == "speaker":
        size += f" of {counted(len({scene.unit for scene in scenes}), 'speaker')}"
    seconds = sum(scene.samples for scene in scenes) / rate
    return f"{corpus_title(grid.dataset.label)}: {size}, {seconds:,.0f} s at {rate} Hz"


def _cautions(labelled: Labelled, scenes: Sequence[Scene], skipped: int) -> Iterator[str]:
    if labelled.source is None:
        yield (
            "The corpus has no speech labels, so each speaker's utterances were joined with seeded "
            f"pauses of {PAUSE_SECONDS[0]} to {PAUSE_SECONDS[1]} s. All of an utterance counts as "
            "speech: silence left in it shows as misses. The pauses are digital silence, which "
            "is optimistic for the clean condition."
        )
    if (units := len({scene.unit for scene in scenes})) < _FEW_UNITS:
        yield f"With {counted(units, labelled.unit)}, intervals are wide and tests are weak."
    if skipped:
        yield f"{counted(skipped, 'file')} could not be read. The report lists what was skipped."


def _remarks(grid: Grid, labelled: Labelled) -> Iterator[str]:
    if labelled.source is None:
        yield (
            "An SNR is against the power of the speech alone, without the pauses. With "
            'level="active" it is against the ITU-T P.56 active level.'
        )
    else:
        yield f"The speech labels are from {labelled.source}."
        yield (
            "An SNR is against the power of the whole recording, pauses included, as in a run. "
            'With level="active" it is against the ITU-T P.56 active level.'
        )
    yield f"Intervals are 95%, and take each {labelled.unit} as independent of the others."
    if any(hasattr(c.parts[0], "fit") for c in (*grid.choices("enhancer"), *grid.choices("vad"))):
        yield (
            f"A detector that learns is scored on each half of the {labelled.unit}s after seeing "
            "only the other half and any background speech, clean and without labels."
        )
    if labelled.corpus.credit:
        yield labelled.corpus.credit
    yield from credits_of(grid.methods())
