"""Checks for classifiers."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from speakerbench.commands.check_plugin.check import (
    Check,
    Checklist,
    Outputs,
    Subject,
    after_pickling,
    determinism,
    identical,
    require,
    require_unchanged,
    trying,
)
from speakerbench.contracts.arrays import Float64
from speakerbench.contracts.audio import Audio
from speakerbench.contracts.features import Features
from speakerbench.contracts.training import Training
from speakerbench.engine import specimens
from speakerbench.engine.specimens import RATE, SPEAKERS, UNHEARD_TAKE, front_end, voice
from speakerbench.errors import NotApplicable
from speakerbench.registry import calls

FrontEnd = Callable[[Audio], Features]


def _model(subject: Subject, training: Training | None = None) -> Any:
    model = subject.fresh().train(training or specimens.training())
    require(
        callable(getattr(model, "score", None)),
        f"train returned {type(model).__name__}: return an object with score(probe, models).",
    )
    return model


def _probes(extract: FrontEnd = front_end, rate: int = RATE) -> list[Features]:
    return [extract(voice(speaker, UNHEARD_TAKE, rate)) for speaker in SPEAKERS]


def _scores(model: Any, probes: list[Features]) -> list[Float64]:
    return [calls.score(model, probe, np.array(SPEAKERS)) for probe in probes]


def _shapes(subject: Subject) -> None:
    model = _model(subject)
    _scores(model, _probes())
    calls.score(model, _probes()[0], np.array([2]))


def _listed_models(subject: Subject) -> None:
    probe, listed = _probes()[0], np.array([1, 3])
    model = _model(subject)
    [every] = _scores(model, [probe])
    some = calls.score(model, probe, listed)
    if not identical([every], _scores(model, [probe])):
        return  # it changes from call to call, which other checks explain better
    require(
        np.allclose(some, every[listed], rtol=1e-4, atol=1e-4 * np.abs(every).max()),
        "a model's score changed with which others were asked for. Return the scores at the "
        "positions in `models`, and normalise over all models or over none.",
    )


def _factors(subject: Subject) -> None:
    with suppress(NotApplicable):
        model, probes = _model(subject, specimens.training(_one_row)), _probes(_one_row)
        if hasattr(model, "factorise"):
            factors = calls.factorise(model, np.concatenate([each.vectors for each in probes]))
            scores = np.array(_scores(model, probes))
            require(
                np.allclose(factors @ model.factors.T, scores, atol=1e-4 * np.abs(scores).max()),
                "`factorise(embeddings) @ factors.T` differs from what `score` gives. Make them "
                "agree, or remove `factorise`.",
            )


def _direction(subject: Subject) -> None:
    scores = np.array(_scores(_model(subject), _probes()))
    own_is_lowest = (scores > scores.diagonal()[:, None]).sum(axis=1) == len(SPEAKERS) - 1
    require(
        not own_is_lowest.all(),
        "every probe's own speaker got the lowest score. Higher must mean more alike: return "
        "minus a distance.",
    )


def _inputs_unchanged(subject: Subject) -> None:
    training, probes = specimens.training(), _probes()
    given = [*probes, *(e.features for e in (*training.enrolment, *training.background))]
    require_unchanged(
        (array for features in given for array in (features.vectors, features.times)),
        lambda: _scores(_model(subject, training), probes),
    )


def _independence(subject: Subject) -> None:
    model, probes = _model(subject), _probes()
    forwards = _scores(model, probes)
    require(
        identical(forwards, _scores(model, probes[::-1])[::-1])
        and identical(forwards[-1:], _scores(_model(subject), probes[-1:])),
        "a probe's scores depend on the probes before it. Change nothing in `score`: learn any "
        "normalisation in `train`.",
    )


def _other_speakers(subject: Subject) -> None:
    if getattr(subject.fresh(), "scores", "raw") == "raw":
        return  # always ranked apart
    kept, probes = np.arange(len(SPEAKERS) - 1), _probes()
    for background in (True, False):
        with suppress(NotApplicable):
            everyone, repeat, fewer = (specimens.training(background=background) for _ in range(3))
            enrolment = tuple(e for e in fewer.enrolment if e.model != fewer.models[-1])
            fewer = replace(fewer, models=fewer.models[:-1], enrolment=enrolment)
            models = [_model(subject, training) for training in (everyone, repeat)]
            if getattr(models[0], "learnt_from_enrolment", False):
                continue
            before, again, after = (
                [calls.score(model, probe, kept) for probe in probes]
                for model in (*models, _model(subject, fewer))
            )
            if not identical(before, again):
                return  # it changes from one training to the next, which `determinism` explains
            require(
                np.allclose(before, after, rtol=1e-4, atol=1e-4 * np.abs(before).max()),
                f"with{'' if background else 'out'} background speakers, a model's scores changed "
                "when another speaker was left out of enrolment. Learn what the models share from "
                "`training.background`, or give the trained model `learnt_from_enrolment = True`.",
            )


def _silence(subject: Subject) -> None:
    def with_constant_column(audio: Audio) -> Features:
        features = front_end(audio)
        return Features(np.insert(features.vectors, 0, 1e4, axis=1), features.times)

    def constant(audio: Audio) -> Features:
        return front_end(audio.with_samples(np.zeros_like(audio.samples)))

    model = _model(subject)
    for case, audio in specimens.silences().items():
        with trying(f"a probe of {case}"):
            _scores(model, [front_end(audio)])
    _learns_from(subject, "features with a constant column", with_constant_column)
    _learns_from(subject, "features that never vary", constant)


def _one_row(audio: Audio) -> Features:
    return Features(front_end(audio).vectors.mean(axis=0, keepdims=True), [audio.seconds / 2])


def _short(subject: Subject) -> None:
    probe = _probes()[0]
    with trying("a probe of one row"):
        _scores(_model(subject), [Features(probe.vectors[:1], probe.times[:1])])
    _learns_from(subject, "one row for each utterance", _one_row)


def _learns_from(subject: Subject, case: str, extract: FrontEnd, rate: int = RATE) -> None:
    with trying(case), suppress(NotApplicable):
        _scores(_model(subject, specimens.training(extract, rate)), _probes(extract, rate))


def _sample_rates(subject: Subject) -> None:
    rate = specimens.OTHER_RATES[0]
    _learns_from(subject, f"audio at {rate} Hz", front_end, rate)


def _no_background(subject: Subject) -> None:
    with suppress(NotApplicable):
        _scores(_model(subject, specimens.training(background=False)), _probes())


def _sample(subject: Subject) -> Outputs:
    return _scores(after_pickling(_model(subject)), _probes())


CHECKLIST = Checklist(
    Check("shapes and finite values", _shapes, "It must learn 4 speakers from 3 utterances each."),
    (
        Check("listed models", _listed_models, "Score the models at the positions in `models`."),
        Check("higher is more alike", _direction, "It must score a probe of each speaker."),
        Check("inputs left unchanged", _inputs_unchanged, "Work on a .copy() of the vectors."),
        determinism(
            lambda subject: _scores(_model(subject), _probes()),
            "training twice gave two sets of scores. Draw every random number from `training.rng`; "
            "for scikit-learn, pass random_state=int(training.rng.integers(2**31)).",
        ),
        Check("probe independence", _independence, "Change nothing in `score`."),
        Check("other enrolled speakers", _other_speakers, "It must also learn 3 speakers."),
        Check("silence", _silence, "Put a floor under each variance and norm."),
        Check(
            "very short audio",
            _short,
            "Score a probe of any length. With too few vectors to train on, fit a smaller model "
            "or raise sb.NotApplicable.",
        ),
        Check("factors", _factors, "It must learn from one row for each utterance."),
        Check("other sample rates", _sample_rates, "Take the rate from `audio.sample_rate`."),
        Check(
            "no background speakers",
            _no_background,
            "Many corpora have none: learn from the enrolment, or raise sb.NotApplicable.",
        ),
    ),
    _sample,
)
