"""Every command: as a process, and from Python with the libraries already loaded."""

import contextlib
import io
import shutil
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np
import soundfile

import speakerbench as sb
from speakerbench.cli.app import main
from tests.speed.inputs import Input
from tests.speed.table import against_limits, timed
from tests.speed.timing import command_seconds, once, side_by_side

HEADINGS = "Command", "Input", "CLI", "Python"
_BACK_END = "cosine+asnorm+calibrate"
_WITHOUT_INPUT = "list", "new-plugin", "check-plugin"
# The run that `_prepare` makes has loaded what these need, or their work is all in new processes.
_WARM_ALREADY = "run", "check-plugin"
_SPEAKERS_FOR_EACH_UTTERANCE_SHOWN = 3
_EXPERIMENT = """
dataset = "{dataset}"
vads = ["none", "energy"]
features = ["mfcc", "mfcc+sc"]
classifiers = ["gmm"]
conditions = ["clean", "awgn(snr=10)"]
"""


def startup_rows(folder: Path) -> Iterator[tuple[str, ...]]:
    for argument in ("--help", "list"):
        (seconds,) = side_by_side([partial(command_seconds, argument)])
        yield against_limits(f"`{argument}`", seconds, 0.7, 0.3)
    places = "NUMBA_CACHE_DIR", "SPEAKERBENCH_CACHE", "SPEAKERBENCH_DATA"
    empty = {name: str(folder / name.lower()) for name in places}
    seconds = command_seconds("run", "--out", folder / "demo", **empty)
    yield against_limits("`make demo`'s run, with no kernel compiled", seconds, 29, 20)


def rows(inputs: Sequence[Input], names: Sequence[str]) -> Iterator[tuple[str, ...]]:
    for corpus in inputs:
        experiment, finished = _prepare(corpus)
        folder, out = corpus.folder, corpus.folder / "out"
        # The rest have no function of their own, and are called through `main`.
        functions = {
            "run": partial(sb.run, experiment, out=out, jobs=2, cache=False, progress=False),
            "score --embeddings": partial(
                sb.score, folder / "pairs.txt", embeddings=folder / "net.npz",
                utterances=corpus.with_roles, classifier=_BACK_END, out=out,
            ),
            "compare": partial(sb.assert_no_regression, finished, finished),
            "check-plugin": partial(sb.check_plugin, "gmm"),
        }  # fmt: skip
        for title, arguments in arguments_of(corpus, experiment, finished, out).items():
            name = title.split()[0]
            sized = name not in _WITHOUT_INPUT
            if (names and name not in names) or not (sized or corpus is inputs[0]):
                continue
            typed = [name, *map(str, arguments)]
            in_python = functions.get(title) or partial(_in_this_process, typed)
            if corpus is inputs[0] and name not in _WARM_ALREADY:
                timed(partial(_into_empty, out, in_python))
            works = partial(command_seconds, *typed), in_python
            times = (timed(partial(_into_empty, out, work)) for work in works)
            yield f"`{title}`", corpus.size if sized else "", *times


def board_rows(folder: Path) -> Iterator[tuple[str, ...]]:
    """One task of `open-1`, and then all. Python's time for all would be the command's again."""
    for size, tasks in (("one task", ("--task", "fsdd-identification")), ("all its tasks", ())):
        for title, arguments in board_arguments(folder / size, tasks).items():
            typed = [title, *map(str, arguments)]
            works = [partial(command_seconds, *typed), partial(_in_this_process, typed)]
            if title == "submit" and not tasks:
                del works[1]
            times = (timed(partial(_into_empty, arguments[-1], work)) for work in works)
            yield f"`{title}`", f"`mfcc` on `open-1`, {size}", *times


def board_arguments(folder: Path, tasks: Sequence[str]) -> dict[str, tuple]:
    """Each ends with the folder that it writes."""
    entry = "open-1", "--name", "timed", "--features", "mfcc", "--training-data", "none"
    return {
        "submit": (*entry, *tasks, "--jobs", 2, "--no-cache", "--out", folder / "board"),
        "leaderboard": (folder / "board", "--out", folder / "site"),
    }


def _prepare(corpus: Input) -> tuple[Path, Path]:
    """Write what the commands read. Returns an experiment of 8 cells, and its finished run."""
    folder, utterances = corpus.folder, corpus.utterances
    folder.mkdir(parents=True, exist_ok=True)
    shown = corpus.audio[: corpus.speakers // _SPEAKERS_FOR_EACH_UTTERANCE_SHOWN]
    samples = np.concatenate([audio.samples for audio in shown])
    soundfile.write(folder / "shown.wav", samples, shown[0].sample_rate)
    speakers, rng = sorted({each.speaker for each in utterances}), np.random.default_rng(0)
    with (folder / "trials.txt").open("w") as trials, (folder / "scores.txt").open("w") as scores:
        for number, utterance in enumerate(utterances):
            for speaker in speakers:
                same, pair = speaker == utterance.speaker, f"{speaker} {utterance.speaker}-{number}"
                print(pair, "target" if same else "nontarget", file=trials)
                print(pair, rng.normal(2 * same), file=scores)
    _write_embeddings(corpus)
    experiment = folder / "experiment.toml"
    experiment.write_text(_EXPERIMENT.format(dataset=corpus.spec))
    finished = sb.run(experiment, out=folder / "finished", cache=folder / "cache", progress=False)
    return experiment, finished.folder


def _write_embeddings(corpus: Input) -> None:
    """Made-up vectors under the ids of `with_roles`, and every pair of the tested utterances."""
    rng, speakers = np.random.default_rng(0), [each.speaker for each in corpus.utterances]
    voices = {speaker: rng.normal(size=192) for speaker in corpus.roles}
    vectors = {f"u{n}": rng.normal(voices[who], 2) for n, who in enumerate(speakers)}
    np.savez(corpus.folder / "net.npz", ids=list(vectors), embeddings=list(vectors.values()))
    tested = [f"u{n}" for n, who in enumerate(speakers) if corpus.roles[who] == "test"]
    pairs = (f"{one} {other}\n" for one, other in combinations(tested, 2))
    (corpus.folder / "pairs.txt").write_text("".join(pairs))


def arguments_of(corpus: Input, experiment: Path, finished: Path, out: Path) -> dict[str, tuple]:
    """By a title that starts with the command."""
    folder = corpus.folder
    return {
        "run": (experiment, "--jobs", 2, "--no-cache", "--out", out),
        "list": (),
        "inspect": (corpus.spec, "--jobs", 2),
        "show": (folder / "shown.wav", "--vad", "emd_zffpr", "--out", out / "shown.png"),
        "vad": ("--dataset", corpus.spec, "--vad", "energy", "--out", out),
        "export": (experiment, "--out", out),
        "score": (folder / "trials.txt", folder / "scores.txt"),
        "score --embeddings": (
            *(folder / "pairs.txt", "--embeddings", folder / "net.npz", "--out", out),
            *("--utterances", corpus.with_roles, "--classifier", _BACK_END),
        ),
        "study": ("study-c", "--dataset", corpus.spec, "--out", out, "--runs", out / "runs"),
        "report": (finished, "--out", out),
        "compare": (finished, finished),
        "versus": (finished, "none / mfcc / gmm", "energy / mfcc / gmm", "--difference", 0.02),
        "listen": (finished, "--cache", folder / "cache", "--out", out / "listen.html"),
        "new-plugin": ("timed", "--kind", "vad", "--out", out),
        "check-plugin": ("gmm",),
        "cache": ("--cache", folder / "cache"),
    }


def _into_empty(out: Path, work) -> float:
    shutil.rmtree(out, ignore_errors=True)
    return once(work)


def _in_this_process(arguments: list[str]) -> None:
    said = io.StringIO()
    try:
        with contextlib.redirect_stdout(said), contextlib.redirect_stderr(said):
            main(arguments)
    except SystemExit as ending:
        if ending.code:
            raise RuntimeError(f"{arguments} failed:\n{said.getvalue()[-2000:]}") from ending
