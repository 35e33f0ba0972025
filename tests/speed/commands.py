"""Every command: as a process, and from Python with the libraries already loaded."""

import contextlib
import io
import shutil
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import soundfile

import speakerbench as sb
from speakerbench.cli.app import COMMANDS, main
from tests.speed.inputs import Input
from tests.speed.table import duration, verdict
from tests.speed.timing import command_seconds, once, side_by_side

STARTUP_HEADINGS = "Command", "Time", "At most", "Aim", ""
HEADINGS = "Command", "Input", "CLI", "Python"
_STARTUP_LIMIT_SECONDS, _STARTUP_AIM_SECONDS = 0.7, 0.3
_WITHOUT_INPUT = "list", "new-plugin", "check-plugin"
_SPEAKERS_FOR_EACH_UTTERANCE_SHOWN = 3
_EXPERIMENT = """
dataset = "{dataset}"
vads = ["none", "energy"]
features = ["mfcc", "mfcc+sc"]
classifiers = ["gmm"]
conditions = ["clean", "awgn(snr=10)"]
"""


def startup_rows() -> Iterator[tuple[str, ...]]:
    for argument in ("--help", "list"):
        (seconds,) = side_by_side([partial(command_seconds, argument)])
        limits = _STARTUP_LIMIT_SECONDS, _STARTUP_AIM_SECONDS
        judged = verdict(-seconds, *(-limit for limit in limits))
        yield f"`{argument}`", *map(duration, (seconds, *limits)), judged


def rows(inputs: Sequence[Input], names: Sequence[str]) -> Iterator[tuple[str, ...]]:
    for corpus in inputs:
        experiment, finished = _prepare(corpus)
        out = corpus.folder / "out"
        arguments = arguments_of(corpus, experiment, finished, out)
        # The rest have no function of their own, and are called through `main`.
        functions = {
            "run": partial(sb.run, experiment, out=out, jobs=2, cache=False, progress=False),
            "compare": partial(sb.assert_no_regression, finished, finished),
            "check-plugin": partial(sb.check_plugin, "gmm"),
        }
        for name in COMMANDS:
            sized = name not in _WITHOUT_INPUT
            if (names and name not in names) or not (sized or corpus is inputs[0]):
                continue
            typed = [name, *map(str, arguments[name])]
            in_python = functions.get(name) or partial(_in_this_process, typed)
            warm_up = [in_python] if corpus is inputs[0] else []
            seconds = [
                _into_empty(out, work)
                for work in (*warm_up, partial(command_seconds, *typed), in_python)
            ]
            yield f"`{name}`", corpus.size if sized else "", *map(duration, seconds[-2:])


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
    experiment = folder / "experiment.toml"
    experiment.write_text(_EXPERIMENT.format(dataset=corpus.spec))
    finished = sb.run(experiment, out=folder / "finished", cache=folder / "cache", progress=False)
    return experiment, finished.folder


def arguments_of(corpus: Input, experiment: Path, finished: Path, out: Path) -> dict[str, tuple]:
    folder = corpus.folder
    return {
        "run": (experiment, "--jobs", 2, "--no-cache", "--out", out),
        "list": (),
        "inspect": (corpus.spec, "--jobs", 2),
        "show": (folder / "shown.wav", "--vad", "emd_zffpr", "--out", out / "shown.png"),
        "vad": ("--dataset", corpus.spec, "--vad", "energy", "--out", out),
        "export": (experiment, "--out", out),
        "score": (folder / "trials.txt", folder / "scores.txt"),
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
