"""Checks for normalisers."""

from dataclasses import replace

import numpy as np

from speakerbench.commands.check_plugin.check import (
    Check,
    Checklist,
    Outputs,
    Subject,
    determinism,
    require,
)
from speakerbench.contracts.arrays import Float32
from speakerbench.engine.normalisation import Cohort, ScoredTrials, apply_normaliser

_SPEAKERS, _COHORT = 12, 30


def _trials(seed: int, spread: float = 1.0) -> ScoredTrials:
    """Each speaker is a model and a probe, and every pair is tried."""
    rng = np.random.default_rng(seed)
    probe, model = np.indices((_SPEAKERS, _SPEAKERS)).reshape(2, -1)

    def scores(*shape: int) -> Float32:
        return (spread * rng.normal(size=shape)).astype(np.float32)

    def measures() -> dict[str, np.ndarray]:
        return {name: rng.uniform(1, 9, _SPEAKERS) for name in ("duration", "magnitude")}

    of_models, of_probes = scores(2, _SPEAKERS, _COHORT)
    among = scores(_COHORT, _COHORT)
    cohort = Cohort(_COHORT, of_models.__getitem__, of_probes.__getitem__, lambda: among)
    values = scores(len(model)) + np.float32(3 * spread) * (model == probe)
    return ScoredTrials(values, model, probe, model == probe, measures(), measures(), cohort)


def _normalised(subject: Subject, test: ScoredTrials, spread: float = 1.0) -> Float32:
    return apply_normaliser(subject.fresh(), test, _trials(1, spread), lambda _: None)[0].scores


def _sample(subject: Subject) -> Outputs:
    return [_normalised(subject, _trials(0))]


def _declarations(subject: Subject) -> None:
    sides = getattr(subject.fresh(), "sides", ("probe",))
    require(
        sides and set(sides) <= {"model", "probe"},
        'set `sides` to ("model",) or ("probe",), or remove it to summarise both.',
    )
    _sample(subject)


def _direction(subject: Subject) -> None:
    (scores,), target = _sample(subject), _trials(0).target
    require(
        scores[target].mean() > scores[~target].mean(),
        "target trials came out lower than the others. Higher must still mean more alike.",
    )


def _independence(subject: Subject) -> None:
    every = _trials(0)
    kept = (every.probe < 3) & (every.model < 5)
    arrays = {name: getattr(every, name)[kept] for name in ("scores", "model", "probe", "target")}
    require(
        np.allclose(
            _normalised(subject, replace(every, **arrays)),
            _normalised(subject, every)[kept],
            rtol=1e-4,
            atol=1e-5,
        ),
        "a trial's score changed when other trials were left out. Work on each row of the cohort "
        "and each trial by itself, and learn anything else from the dev trials, in `learn`.",
    )


def _constant(subject: Subject) -> None:
    _normalised(subject, _trials(0, spread=0), spread=0)


CHECKLIST = Checklist(
    Check("shapes and finite values", _declarations, "Return one finite score for each trial."),
    (
        Check("higher is more alike", _direction, "It must keep targets above the others."),
        determinism(_sample, "the same scores gave two results. Seed any random generator."),
        Check("probe independence", _independence, "It must work on any number of trials."),
        Check("scores that never vary", _constant, "Put a floor under each deviation."),
    ),
    _sample,
)
