"""Intervals and paired tests with speakers as the unit.

A rate's error is, to first order, a sum of one independent term for each speaker. Keeping those
terms lets any mean or difference of cells have a standard error without going back to the scores.
Unequal numbers of trials are handled as in Bell and McCaffrey (2002), "Bias reduction in standard
errors for linear regression with multi-stage samples".
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from speakerbench.contracts.arrays import Float64

ALPHA = 0.05

_NORMAL = float(special.ndtri(1 - ALPHA / 2))
# Between two trials of one speaker. It matters only until the sample has errors of its own to show.
_USUAL_CORRELATION = 0.15
# A count of n equal clumps has a skewness near 1/sqrt(n). More shows a heavy tail, whose worst
# speakers a sample usually lacks. These figures were chosen on the simulations in the manual.
_CHANCE_SKEWNESS = 0.75
_QUANTILE_PER_SKEWNESS = 12.0
_HEAVY_TAIL_QUANTILE = 3.5
_ERRORS_PER_SQUARED_SKEWNESS = 16.0
# The bias of a minimum over thresholds falls as n^(-2/3), so as n^(-1/6) in standard errors.
_MINIMUM_SHIFT = 1.25


@dataclass(frozen=True, eq=False)
class Estimate:
    value: float
    deviations: Float64
    """Each speaker's part in the error. Their squares sum to the variance."""
    degrees: float
    """Of freedom: the speakers minus one, or fewer where some have most of the trials."""
    trials: float
    """How many distinct, independent trials it would rest on, if speakers did not differ."""
    cells: int = 1
    limits: tuple[float, float] = (0.0, 1.0)
    """Of the values that it can take. Either may be infinite."""
    is_rate: bool = True
    """It counts errors among trials, so it varies at least as a binomial share does."""
    unit: float = 1.0
    """About how far it would move if every trial changed."""
    optimism: float = 0.0
    """How much too low it may be, for what the sample lacks. The upper bound allows for it."""
    is_minimum: bool = False
    """It is the least over thresholds, so the sample's own luck biases it downwards."""


@dataclass(frozen=True)
class Interval:
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Difference(Interval):
    p_value: float
    standard_error: float
    degrees: float


def speaker_deviations(hits: Float64, trials: Float64) -> Float64:
    """The deviations of the rate `hits.sum() / trials.sum()`, from each speaker's counts."""
    total = trials.sum()
    others = np.maximum(1 - trials / total, 1 / total)
    return np.asarray((hits - hits.sum() / total * trials) / (total * np.sqrt(others)))


def effective_count(identities: ArrayLike) -> float:
    """Kish's: what these trials are worth, where those of one identity are one trial repeated."""
    repeats = np.unique(identities, return_counts=True)[1]
    return float(repeats.sum() ** 2 / (repeats**2).sum())


def degrees_of_freedom(trials: Float64) -> float:
    """Satterthwaite's, for speakers with these numbers of independent trials."""
    share = trials[trials > 0] / trials.sum()
    if len(share) < 2:
        return 0.0
    odds = share**2 / (1 - share)
    return float(1 / ((share**2).sum() + odds.sum() ** 2 - (odds**2).sum()))


def mean_of(estimates: Sequence[Estimate]) -> Estimate:
    if len(estimates) == 1:
        return estimates[0]
    return replace(
        estimates[0],
        # An exact sum, so that equal systems tie whatever the order of their cells.
        value=math.fsum(e.value for e in estimates) / len(estimates),
        deviations=np.mean([e.deviations for e in estimates], axis=0),
        degrees=min(e.degrees for e in estimates),
        trials=min(e.trials for e in estimates),
        cells=sum(e.cells for e in estimates),
        unit=max(e.unit for e in estimates),
        optimism=math.fsum(e.optimism for e in estimates) / len(estimates),
    )


def usual_clump(trials: float) -> float:
    """How many errors come together, among this many trials of one speaker or pair of speakers."""
    return 1 + _USUAL_CORRELATION * max(trials - 1, 0.0)


def t_quantile(degrees: float, probability: float) -> float:
    return float(special.stdtrit(degrees, probability))


def interval(estimate: Estimate) -> Interval:
    """The 95% interval. With one speaker it is all that the metric can be."""
    if not estimate.degrees:
        return Interval(estimate.value, *estimate.limits)
    return _rate_interval(estimate) if estimate.is_rate else _student_interval(estimate)


def _student_interval(estimate: Estimate) -> Interval:
    """Student's, on a scale that has no limits: the logarithm for one limit, the logit for two.

    As for a rate, the bound on the side of a heavy tail is widened.
    """
    value, (lowest, highest) = estimate.value, estimate.limits
    error = math.hypot(*estimate.deviations)
    skewness = float(((estimate.deviations / error) ** 3).sum()) if error else 0.0
    speakers = estimate.degrees + 1
    shift = _MINIMUM_SHIFT * speakers ** (-1 / 6) if estimate.is_minimum else 0.0
    # A perfect score shows no variance, yet the next few clumps of trials might be wrong.
    clump = 1.0 if error else usual_clump(estimate.trials / speakers)
    least = _NORMAL**2 * clump * estimate.unit / (estimate.trials * estimate.cells)

    def reach(ahead: float, behind: float, skew: float, more: float, bias: float = 0.0) -> float:
        """Towards a limit that is `ahead` away, from one that is `behind`, by `more` errors too."""
        # Where a cost has no ceiling, a sample that looks bad also looks uncertain enough.
        is_mild = math.isinf(behind) and not math.isinf(ahead)
        step = error * (t_quantile(estimate.degrees * (4 if is_mild else 1), 1 - ALPHA / 2) + more)
        if ahead and behind and (slope := 1 / ahead + 1 / behind):
            growth = math.expm1(min(step * slope, 50.0))
            step = growth / (slope + growth / ahead)
        step += bias + _ERRORS_PER_SQUARED_SKEWNESS * max(skew, 0.0) ** 2 * error
        return max(step, least) if ahead >= behind or not error else step

    below, above = max(value - lowest, 0.0), max(highest - value, 0.0)
    low = value - reach(below, above, -skewness, -shift)
    high = value + reach(above, below, skewness, shift, estimate.optimism)
    return Interval(value, max(low, lowest), min(high, highest))


def _rate_interval(estimate: Estimate) -> Interval:
    """Wilson's interval, widened by the design effect: how far speakers inflate the variance.

    Near 0 or 1 the rarer outcome comes in clumps, from a few speakers. A sample that lacks them
    looks both too good and too certain, and one that has them looks uncertain enough already. So
    the bound towards one half is widened as if one more such speaker had been tested, and further
    where the speakers' errors are skewed. The other bound has less of Student's allowance.
    """
    rate, trials = estimate.value, estimate.trials
    rare = min(rate, 1 - rate)
    variance = float(estimate.deviations @ estimate.deviations)
    effect = variance * trials / (rare * (1 - rare)) if rare else 0.0
    clumps = rare * trials / max(effect, 1.0)
    usual = usual_clump(trials / (estimate.degrees + 1))
    feared = max(effect, (clumps * effect + usual) / (clumps + 1))

    student = t_quantile(estimate.degrees, 1 - ALPHA / 2)
    milder = _NORMAL + (student - _NORMAL) * 4 * rare * (1 - rare)
    independent = _NORMAL**2 / estimate.cells
    near = _wilson(rare, max(milder**2 * effect, independent) / trials)[0]
    wary = t_quantile(min(estimate.degrees, 2 * clumps + 4), 1 - ALPHA / 2)
    far = _wilson(rare, max(wary**2 * feared, independent) / trials)[1]
    if clumps and variance:
        skewness = float((estimate.deviations**3).sum()) / variance**1.5
        excess = (skewness if rate < 0.5 else -skewness) - _CHANCE_SKEWNESS / math.sqrt(clumps)
        skewed = min(_NORMAL + _QUANTILE_PER_SKEWNESS * max(excess, 0.0), _HEAVY_TAIL_QUANTILE)
        # No tail is heavier than that of speakers who are each all right or all wrong.
        spread = min(skewed**2 * feared / trials, _NORMAL**2 / (estimate.degrees + 1))
        far = max(far, _wilson(rare, spread)[1])
    low, high = (near, far) if rate < 0.5 else (1 - far, 1 - near)
    return Interval(rate, max(0.0, min(rate, low)), min(1.0, max(rate, high)))


def _wilson(rate: float, spread: float) -> tuple[float, float]:
    """`spread` is the squared quantile over the number of independent trials."""
    reach = math.sqrt(spread * rate * (1 - rate) + spread**2 / 4)
    return (rate + spread / 2 - reach) / (1 + spread), (rate + spread / 2 + reach) / (1 + spread)


def difference(first: Estimate, second: Estimate) -> Difference:
    """A two-sided paired t test over speakers."""
    value = first.value - second.value
    degrees = min(first.degrees, second.degrees)
    span = first.limits[1] - first.limits[0]
    if not degrees:
        return Difference(value, -span, span, 1.0, math.inf, degrees)
    apart = first.deviations - second.deviations
    trials = min(first.trials, second.trials) * max(first.cells, second.cells)
    error = float(paired_error(value, apart, trials / max(first.unit, second.unit)))
    p_value = 2 * float(special.stdtr(degrees, -abs(value) / error))
    reach = t_quantile(degrees, 1 - ALPHA / 2) * error
    return Difference(
        value, max(-span, value - reach), min(span, value + reach), p_value, error, degrees
    )


def paired_error(value: float | Float64, deviations: Float64, trials: float | Float64) -> Float64:
    """The standard error of a difference, or of one for each row of `deviations`."""
    # If each of a few speakers loses one trial they agree perfectly, yet that proves little. So the
    # variance is at least that of the fewest changed trials which could make this difference, and
    # of one changed trial.
    least = np.maximum(np.abs(value) / trials, trials**-2)
    return np.asarray(np.sqrt(np.maximum((deviations**2).sum(axis=-1), least)))


def holm(p_values: ArrayLike) -> Float64:
    """Holm's (1979) step-down correction, in the order given."""
    raw = np.asarray(p_values, np.float64)
    order = np.argsort(raw, kind="stable")
    corrected = np.empty_like(raw)
    corrected[order] = np.maximum.accumulate(raw[order] * np.arange(len(raw), 0, -1))
    return np.minimum(corrected, 1.0)


def model_confidence_set(leader: Estimate, rivals: Sequence[Estimate]) -> Float64:
    """Each rival's p-value against a leader that the same data chose. None is below Holm's.

    As in Hansen, Lunde and Nason (2011), "The model confidence set", systems leave the set one by
    one, by either of two tests. That against the leader is corrected for every pair that remains,
    as any system might have led. That against the mean of the others involves no choice, so it
    keeps its power with few speakers. Bonferroni's bound stands in for their bootstrap: it needs no
    random numbers, and holds with a handful of speakers.
    """
    field = [*rivals, leader]
    p_values = np.array([difference(rival, leader).p_value for rival in rivals])
    gaps = np.array([abs(each.value - leader.value) for each in field])
    deviations = np.array([each.deviations for each in field])
    overall = mean_of(field)
    adjusted, least, left = np.ones(len(rivals)), 0.0, list(range(len(field)))
    while (count := len(left)) > 1 and least < 1 and overall.degrees:
        behind, apart = (
            (own - own.mean(axis=0))[:-1] * count / (count - 1)
            for own in (gaps[left], deviations[left])
        )
        error = paired_error(behind, apart, overall.trials * leader.cells / overall.unit)
        by_mean = 2 * special.stdtr(overall.degrees, -behind / error) * count
        corrected = np.minimum(p_values[left[:-1]] * math.comb(count, 2), by_mean)
        least = max(least, float(corrected.min()))
        adjusted[left.pop(int(corrected.argmin()))] = min(least, 1.0)
    return np.maximum(adjusted, holm(p_values))
