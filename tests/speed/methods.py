"""Every built-in method: called from Python on a whole corpus, and in a run of the CLI.

One run takes all the methods of a kind, since a run for each would time little but its start.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import speakerbench as sb
from speakerbench.engine.normalisation import Cohort, ScoredTrials, apply_normaliser
from speakerbench.registry import calls
from speakerbench.registry.plugins import Offer, Registry
from speakerbench.registry.spec import choices
from speakerbench_plugins.features.mfcc import Mfcc
from tests.speed.inputs import Input
from tests.speed.speech import SPLITS, split
from tests.speed.table import Table, timed
from tests.speed.timing import command_seconds, once

FLAGS = {
    **{kind: f"--{kind}" for kind in ("dataset", "enhancer", "vad", "features", "metric")},
    "classifier": "--classifier",
    "normaliser": "--classifier",
    "corruptor": "--condition",
}
_PLAIN_CELL = {
    "--vad": ["none"], "--features": ["mfcc"], "--classifier": ["gmm"], "--condition": ["clean"],
}  # fmt: skip
_CLASSIFIER_UNDER = {"normaliser": "gmm_ubm", "metric": "gmm_ubm+calibrate"}
_COHORT = 2000
# The default bandwidth is all that the synthetic voices have, and would leave them as they are.
_WITH_PARAMETERS = {"mix": "mix(babble,awgn)", "bandwidth": "bandwidth(hz=2000)"}
# Their models are the user's to supply or to download.
_ON_REQUEST = {
    ("features", "onnx"): 'onnx("model.onnx")',
    ("features", "pretrained"): 'pretrained("campplus")',
    ("features", "speechbrain"): 'speechbrain("folder")',
    ("features", "torch"): 'torch("model.pt")',
    ("vad", "silero"): "silero",
}


def tables(inputs: Sequence[Input], specs: Sequence[str], names: Sequence[str]) -> Iterator[Table]:
    """`specs` stand in for the defaults of the methods they name. `names` narrow the tables."""
    registry = Registry.load()
    given = {spec.partition("(")[0].strip(): spec for spec in specs}
    entries = [e for e in registry.entries() if e.package == "speakerbench"]
    usable: dict[str, list[Offer]] = {}

    @cache
    def spec_of(entry: Offer, corpus: Input) -> str:
        return given.get(entry.name) or _spec(entry, corpus)

    def method_of(entry: Offer, corpus: Input) -> Any:
        return choices(spec_of(entry, corpus), entry.kind, registry, Path.cwd())[0].parts[0]

    def why_not(entry: Offer) -> str:
        if (example := _ON_REQUEST.get((entry.kind, entry.name))) and entry.name not in given:
            return f"it needs `--spec '{example}'`"
        try:
            getattr(method_of(entry, inputs[0]), "check", lambda: None)()
        except sb.InputError as error:
            return str(error)
        return ""

    def in_python(entry: Offer, corpus: Input) -> float:
        work = _python_work(entry.kind, method_of(entry, corpus), corpus)
        if corpus is inputs[0]:
            work()
        return once(work)

    def python_rows() -> Iterator[tuple[str, ...]]:
        for entry in (entry for entry in entries if not names or entry.name in names):
            if why := why_not(entry):
                yield entry.kind, f"`{entry.name}`", f"not timed: {why}"
                continue
            usable.setdefault(entry.kind, []).append(entry)
            times = (timed(partial(in_python, entry, corpus)) for corpus in inputs)
            yield entry.kind, f"`{entry.name}`", *times

    def cli_rows() -> Iterator[tuple[str, ...]]:
        for kind, own in usable.items():
            runs = (partial(_cli_seconds, kind, [spec_of(e, x) for e in own], x) for x in inputs)
            yield kind, " ".join(f"`{entry.name}`" for entry in own), *map(timed, runs)

    sizes = [corpus.size for corpus in inputs]
    yield (
        "Each method's calls from Python, on one thread",
        ("Kind", "Method", *sizes),
        python_rows(),
    )
    yield "One run of the CLI for each kind", ("Kind", "Methods", *sizes), cli_rows()


def _spec(entry: Offer, corpus: Input) -> str:
    if entry.kind == "dataset":
        return corpus.as_dataset(entry.name)
    if entry.name == "noise":
        return f"noise({str(split(SPLITS[0]).parent.with_name('noise'))!r})"
    return _WITH_PARAMETERS.get(entry.name, entry.name)


def _cli_seconds(kind: str, specs: Sequence[str], corpus: Input) -> float:
    """Readers only plan their runs, which would all be alike."""
    cell = {"--dataset": [corpus.with_roles]} | _PLAIN_CELL
    if classifier := _CLASSIFIER_UNDER.get(kind):
        cell["--classifier"] = [classifier]
    cell[FLAGS[kind]] = [f"{classifier}+{x}" for x in specs] if kind == "normaliser" else specs
    flags = [word for flag, own in cell.items() for each in own for word in (flag, each)]
    if kind == "dataset":
        return command_seconds("run", *flags, "--jobs", 2, "--dry-run")
    out = corpus.folder / kind
    seconds = command_seconds("run", *flags, "--jobs", 2, "--no-cache", "--out", out)
    if len(idle := pd.read_csv(out / "results.csv").query("status != 'ok'")):
        raise RuntimeError(f"{idle.system.iloc[0]} did no work: {idle.reason.iloc[0]}")
    return seconds


def _python_work(kind: str, method: Any, corpus: Input) -> Callable[[], object]:
    if kind == "dataset":
        return method.load
    if kind == "classifier":
        return _training_and_scoring(method, corpus)
    if kind == "normaliser":
        return partial(apply_normaliser, method, _scored(corpus), _scored(corpus), _drop)
    if kind == "metric":
        trials = _scored(corpus)
        shape = (-1, corpus.speakers) if getattr(method, "identification", False) else -1
        return partial(method.measure, trials.scores.reshape(shape), trials.target.reshape(shape))
    if hasattr(method, "fit"):
        enrolment, background = _by_role(list(_recordings(corpus)), corpus)
        rate, rng = corpus.audio[0].sample_rate, np.random.default_rng(0)
        method = method.fit(
            sb.Material(
                enrolment=enrolment, background=background, sample_rate=rate, rng=rng, note=_drop
            )
        )
    call = {
        "enhancer": partial(calls.enhance, method),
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
    tested, background = _by_role(examples, corpus)
    models = tuple(sorted({example.model for example in tested}))
    training = sb.Training(
        models=models,
        enrolment=tested[::2],
        background=background,
        rng=np.random.default_rng(0),
        note=_drop,
        front_end=front_end,
    )

    def work() -> None:
        model = classifier.train(replace(training, rng=np.random.default_rng(0)))
        for example in tested[1::2]:
            calls.score(model, example.features, np.arange(len(models)))

    return work


def _scored(corpus: Input) -> ScoredTrials:
    """Made-up scores of every utterance against every speaker, and against a cohort."""
    rng, count = np.random.default_rng(0), len(corpus.utterances)
    probe, model = np.indices((count, corpus.speakers)).reshape(2, -1)
    target = probe % corpus.speakers == model
    others = rng.standard_normal((max(count, _COHORT), _COHORT), np.float32)
    cohort = Cohort(_COHORT, others.__getitem__, others.__getitem__, lambda: others[:_COHORT])
    scores = rng.normal(2 * target).astype(np.float32)
    return ScoredTrials(scores, model, probe, target, cohort=cohort)


def _recordings(corpus: Input) -> Iterator[sb.Recording]:
    for each, audio in zip(corpus.utterances, corpus.audio, strict=True):
        yield sb.Recording(
            model=each.speaker, session=each.session, audio=partial(_unanalysed, audio)
        )


def _by_role(recordings: Sequence[Any], corpus: Input) -> tuple[tuple, tuple]:
    """Those of the speakers who enrol, and those of the background speakers."""
    background = tuple(each for each in recordings if corpus.roles[each.model] == "background")
    return tuple(each for each in recordings if each not in background), background


def _features(extractor: sb.FeatureExtractor, audio: sb.Audio) -> sb.Features:
    return calls.extract(extractor, audio, sb.Segments([(0, audio.seconds)]))


def _unanalysed(audio: sb.Audio) -> sb.Audio:
    """The same samples with an empty memo."""
    return audio.with_samples(audio.samples)


def _drop(note: str) -> None:
    """There is no report to take a method's notes."""
