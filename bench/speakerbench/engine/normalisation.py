"""Takes a classifier's scores through its normalisers, whether they are of audio or of arrays."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cache, partial
from typing import Any, TypeAlias

import numpy as np
from loky import cpu_count
from threadpoolctl import threadpool_limits

from speakerbench.contracts.arrays import Float32, Float64, Indices, Mask, read_only
from speakerbench.contracts.scores import Scores
from speakerbench.engine import guard
from speakerbench.engine.guard import Inapplicable, Setback
from speakerbench.engine.scorer import as_stored
from speakerbench.errors import NotApplicable
from speakerbench.registry import calls
from speakerbench.registry.labels import label_of
from speakerbench.results.record import ScoreNorm

Measures: TypeAlias = Mapping[str, Float64]
"""By name, a value for each model or for each probe."""

NO_DEV = (
    "there are no dev trials to learn from. Give some speakers the role `dev`, or give --dev-trials"
)
ONE_KIND = "the dev trials need both targets and non-targets that can be scored"
_NO_COHORT = (
    "there is no cohort. Give two speakers or more, who are not tested, the role `background`"
)
_TRIALS_AT_ONCE = 2**20
_COHORT_SCORES_AT_ONCE = 2**21


@dataclass(frozen=True, eq=False)
class Cohort:
    """Scores against the background speakers, a column each, made a block of rows at a time."""

    size: int
    of_models: Callable[[Indices], Float32]
    of_probes: Callable[[Indices], Float32]
    among: Callable[[], Float32]
    """The cohort's models, in rows, against its probes."""
    twins: Indices | None = None
    """For each model, a probe that has the same row, or -1. Their summary is made once."""


@dataclass(frozen=True, eq=False)
class ScoredTrials:
    """For each trial its score, the positions of its model and probe, and whether it is a target.

    A failed trial has minus infinity, which it keeps.
    """

    scores: Float32
    model: Indices
    probe: Indices
    target: Mask
    model_measures: Measures = field(default_factory=dict)
    probe_measures: Measures = field(default_factory=dict)
    cohort: Cohort | None = None


@dataclass(frozen=True, eq=False)
class Normalised:
    scores: Float32
    dev: Float32 | None = None
    score_norm: ScoreNorm = "none"
    llr: bool = False
    notes: tuple[str, ...] = ()


def cohort_sides(normalisers: Sequence[Any]) -> set[str]:
    """Which of `model` and `probe` must be scored against the cohort."""
    summarising = (each for each in normalisers if hasattr(each, "summarise"))
    return {side for each in summarising for side in getattr(each, "sides", ("model", "probe"))}


def normalised(
    normalisers: Sequence[Any],
    test: ScoredTrials,
    dev: ScoredTrials | None,
    score_norm: ScoreNorm = "none",
    llr: bool = False,
) -> Normalised | Setback:
    """Apply each normaliser in turn to both sets. `score_norm` and `llr` are the classifier's."""
    notes = []
    for normaliser in normalisers:
        label = label_of(normaliser)
        if hasattr(normaliser, "summarise"):
            if not test.cohort or test.cohort.size < 2:
                return Inapplicable(f"{label}: {_NO_COHORT}")
            notes.append(f"The cohort is {test.cohort.size:,} background speakers.")
            score_norm = "background" if score_norm == "none" else score_norm
        outcome = guard.attempt(
            label, partial(apply_normaliser, normaliser, test, dev, notes.append)
        )
        if isinstance(outcome, Setback):
            return outcome
        test, dev = outcome
        llr = getattr(normaliser, "scores", "comparable") == "llr"
    dev_scores = dev.scores if dev else None
    return Normalised(test.scores, dev_scores, score_norm, llr, tuple(dict.fromkeys(notes)))


def apply_normaliser(
    normaliser: Any, test: ScoredTrials, dev: ScoredTrials | None, note: Callable[[str], None]
) -> tuple[ScoredTrials, ScoredTrials | None]:
    """Both sets after one normaliser. Raises whatever that does."""
    if hasattr(normaliser, "learn") and not dev:
        raise NotApplicable(NO_DEV)
    test, dev = _summarised(normaliser, test), dev and _summarised(normaliser, dev)
    ready = normaliser
    if dev and hasattr(normaliser, "learn"):
        scored = np.flatnonzero(np.isfinite(dev.scores))
        scores, target = _scores(dev, scored), read_only(dev.target[scored], np.bool_)
        if target.all() or not target.any():
            raise NotApplicable(ONE_KIND)
        ready = calls.learn(normaliser, scores, target)
        note(f"{normaliser.name} learnt from {len(target):,} dev trials, {target.sum():,} targets.")
        if scores.values[target].min() > scores.values[~target].max():
            note("No dev trial is in error, so they say little of how sure a score should be.")
    apply = partial(_applied, normaliser, ready)
    return apply(test), dev and apply(dev)


def _scores(trials: ScoredTrials, chosen: Indices) -> Scores:
    model, probe = trials.model[chosen], trials.probe[chosen]
    return Scores(
        read_only(trials.scores[chosen], np.float64),
        {name: values[model] for name, values in trials.model_measures.items()},
        {name: values[probe] for name, values in trials.probe_measures.items()},
    )


def _summarised(normaliser: Any, trials: ScoredTrials) -> ScoredTrials:
    """With each side's summary among its measures. A side that failed on the cohort fails."""
    sides, cohort = cohort_sides([normaliser]), trials.cohort
    if not sides or not cohort:
        return trials
    models, probes = np.arange(trials.model.max() + 1), np.arange(trials.probe.max() + 1)
    summary = partial(_summary, normaliser, cohort.size)
    of_probes = summary(cohort.of_probes, probes, len(probes)) if "probe" in sides else {}
    of_models: dict[str, Float64] = {}
    if "model" in sides and of_probes and cohort.twins is not None:
        own = summary(cohort.of_models, models[cohort.twins < 0], len(models))
        of_models = {
            name: np.where(cohort.twins < 0, own.get(name, np.nan), values[cohort.twins])
            for name, values in of_probes.items()
        }
    elif "model" in sides:
        of_models = summary(cohort.of_models, models, len(models))
    failed = np.zeros(len(trials.scores), np.bool_)
    for found, positions in ((of_models, trials.model), (of_probes, trials.probe)):
        for values in found.values():
            failed |= np.isnan(values)[positions]
    return replace(
        trials,
        scores=np.where(failed, np.float32(-np.inf), trials.scores),
        model_measures={**trials.model_measures, **of_models},
        probe_measures={**trials.probe_measures, **of_probes},
    )


def _summary(
    normaliser: Any, size: int, scored: Callable[[Indices], Float32], rows: Indices, count: int
) -> dict[str, Float64]:
    """`count` values by name. They are NaN except at the `rows` whose scores are finite."""

    def of_block(block: Indices) -> tuple[Indices, Measures]:
        scores = scored(block)
        if not (sound := scores.min(axis=1) > -np.inf).all():
            block, scores = block[sound], scores[sound]
        return block, calls.summarise(normaliser, scores) if len(block) else {}

    summary: dict[str, Float64] = {}
    # Sorting takes as long as multiplying, and only threads of our own share both.
    with threadpool_limits(1), ThreadPoolExecutor(cpu_count()) as threads:
        for block, found in threads.map(of_block, blocks(rows, _COHORT_SCORES_AT_ONCE // size)):
            for name, values in found.items():
                if name not in summary:
                    summary[name] = np.full(count, np.nan)
                summary[name][block] = values
    return summary


def _applied(normaliser: Any, ready: Any, trials: ScoredTrials) -> ScoredTrials:
    """`ready` is the normaliser, or what it has learnt."""
    scores = np.full(len(trials.scores), -np.inf, np.float32)
    for block in blocks(np.flatnonzero(np.isfinite(trials.scores)), _TRIALS_AT_ONCE):
        scores[block] = as_stored(calls.normalise(ready, _scores(trials, block), normaliser.name))
    cohort = trials.cohort and _cohort_after(normaliser, ready, trials, trials.cohort)
    return replace(trials, scores=scores, cohort=cohort)


def _cohort_after(normaliser: Any, ready: Any, trials: ScoredTrials, cohort: Cohort) -> Cohort:
    """A later normaliser needs cohort scores that have passed through this one, as in ZT-norm."""

    @cache
    def own_measures(side: str) -> Measures:
        """Of each cohort speaker, against the others."""
        if side not in cohort_sides([normaliser]):
            return {}
        among = cohort.among() if side == "model" else cohort.among().T
        others = among[~np.eye(cohort.size, dtype=np.bool_)].reshape(cohort.size, -1)
        return calls.summarise(normaliser, others)

    def passed(scores: Float32, models: Measures, probes: Measures) -> Float32:
        model, probe = np.indices(scores.shape).reshape(2, -1)
        pairs = ScoredTrials(scores.ravel(), model, probe, np.zeros(0, np.bool_), models, probes)
        return _applied(normaliser, ready, pairs).scores.reshape(scores.shape)

    def of_models(rows: Indices) -> Float32:
        own = {name: values[rows] for name, values in trials.model_measures.items()}
        return passed(cohort.of_models(rows), own, own_measures("probe"))

    def of_probes(rows: Indices) -> Float32:
        own = {name: values[rows] for name, values in trials.probe_measures.items()}
        return passed(cohort.of_probes(rows).T, own_measures("model"), own).T

    def among() -> Float32:
        return passed(cohort.among(), own_measures("model"), own_measures("probe"))

    return Cohort(cohort.size, of_models, of_probes, cache(among))


def blocks(positions: Indices, size: int) -> Iterator[Indices]:
    return (positions[start : start + size] for start in range(0, len(positions), size))
