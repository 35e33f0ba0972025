"""Every built-in method: called from Python on a whole corpus, and in one cell of the CLI."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import speakerbench as sb
from speakerbench.registry import calls
from speakerbench.registry.plugins import Offer, Registry
from speakerbench.registry.spec import choices
from speakerbench_plugins.features.mfcc import Mfcc
from tests.speed.inputs import Input
from tests.speed.speech import SPLITS, split
from tests.speed.table import duration
from tests.speed.timing import command_seconds, once

HEADINGS = "Kind", "Method", "Input", "Its calls from Python", "One cell by the CLI"
_FLAGS = {
    "dataset": "--dataset",
    "vad": "--vad",
    "features": "--features",
    "classifier": "--classifier",
    "corruptor": "--condition",
}
_PLAIN_CELL = {"vad": "none", "features": "mfcc", "classifier": "gmm", "corruptor": "clean"}
# Their models are the user's to supply or to download.
_ON_REQUEST = {
    ("features", "onnx"): 'onnx("model.onnx")',
    ("features", "pretrained"): 'pretrained("campplus")',
    ("features", "speechbrain"): 'speechbrain("folder")',
    ("features", "torch"): 'torch("model.pt")',
    ("vad", "silero"): "silero",
}


def rows(inputs: Sequence[Input], specs: Sequence[str], names: Sequence[str]) -> Iterator[tuple]:
    """`specs` stand in for the defaults of the methods they name. `names` narrow the table."""
    registry = Registry.load()
    given = {spec.partition("(")[0].strip(): spec for spec in specs}
    for entry in registry.entries():
        if entry.package != "speakerbench" or (names and entry.name not in names):
            continue
        title = entry.kind, f"`{entry.name}`"
        if (example := _ON_REQUEST.get((entry.kind, entry.name))) and entry.name not in given:
            yield *title, f"not timed without `--spec '{example}'`", "", ""
            continue
        for corpus in inputs:
            spec = given.get(entry.name) or _spec(entry, corpus)
            (method,) = choices(spec, entry.kind, registry, Path.cwd())[0].parts
            work = _python_work(entry.kind, method, corpus)
            if corpus is inputs[0]:
                work()
            seconds = once(work), _cli_seconds(entry.kind, spec, corpus)
            yield *title, corpus.size, *map(duration, seconds)


def _spec(entry: Offer, corpus: Input) -> str:
    if entry.kind == "dataset":
        return corpus.as_dataset(entry.name)
    if entry.name == "noise":
        return f"noise({str(split(SPLITS[0]).parent.with_name('noise'))!r})"
    return "mix(babble,awgn)" if entry.name == "mix" else entry.name


def _cli_seconds(kind: str, spec: str, corpus: Input) -> float:
    cell = {"dataset": corpus.spec} | _PLAIN_CELL | {kind: spec}
    flags = (part for stage, choice in cell.items() for part in (_FLAGS[stage], choice))
    out = corpus.folder / "cell"
    return command_seconds("run", *flags, "--jobs", 2, "--no-cache", "--overwrite", "--out", out)


def _python_work(kind: str, method: Any, corpus: Input) -> Callable[[], object]:
    if kind == "dataset":
        return method.load
    if kind == "classifier":
        return _training_and_scoring(method, corpus)
    if hasattr(method, "fit"):
        rate, rng = corpus.audio[0].sample_rate, np.random.default_rng(0)
        enrolment = tuple(_recordings(corpus))
        method = method.fit(
            sb.Material(enrolment=enrolment, background=(), sample_rate=rate, rng=rng, note=_drop)
        )
    call = {
        "vad": partial(calls.detect, method),
        "features": partial(_features, method),
        "corruptor": partial(calls.corrupt, method, seed=0),
    }[kind]

    def over_the_corpus() -> None:
        for audio in corpus.audio:
            call(_unanalysed(audio))

    return over_the_corpus


def _training_and_scoring(classifier: sb.Classifier, corpus: Input) -> Callable[[], object]:
    """Every second utterance enrols, and the others are scored against every model."""
    front_end = partial(_features, Mfcc())
    examples = [
        sb.Example(**vars(recording), features=front_end(recording.audio()))
        for recording in _recordings(corpus)
    ]
    models = tuple(sorted({example.model for example in examples}))
    training = sb.Training(
        models=models,
        enrolment=tuple(examples[::2]),
        background=(),
        rng=np.random.default_rng(0),
        note=_drop,
        front_end=front_end,
    )

    def work() -> None:
        model = classifier.train(replace(training, rng=np.random.default_rng(0)))
        for example in examples[1::2]:
            calls.score(model, example.features, np.arange(len(models)))

    return work


def _recordings(corpus: Input) -> Iterator[sb.Recording]:
    for each, audio in zip(corpus.utterances, corpus.audio, strict=True):
        yield sb.Recording(
            model=each.speaker, session=each.session, audio=partial(_unanalysed, audio)
        )


def _features(extractor: sb.FeatureExtractor, audio: sb.Audio) -> sb.Features:
    return calls.extract(extractor, audio, sb.Segments([(0, audio.seconds)]))


def _unanalysed(audio: sb.Audio) -> sb.Audio:
    """The same samples with an empty memo."""
    return audio.with_samples(audio.samples)


def _drop(note: str) -> None:
    """There is no report to take a method's notes."""
