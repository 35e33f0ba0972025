"""Errors that span several corpora, paired tests between them, and the ranks that those allow.

These are the marginal confidence sets of the R package csranks, which credits Mogstad, Romano,
Shaikh and Wilhelm, doi:10.1093/restud/rdad006. Holm's correction stands in for its bootstrap: it
needs no random numbers, and holds with a handful of speakers.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from speakerbench.contracts.arrays import Float64
from speakerbench.stats.estimates import ALPHA, Estimate, Interval, holm, interval, paired_error

# Where a few speakers make most of one system's errors, a sample often lacks them, and a t test
# then errs too often. At ALPHA itself, such a system's range held its rank only 88 to 92% of the
# time in simulation. Half of it widens ranges by about a tenth.
_RANK_ALPHA = ALPHA / 2


@dataclass(frozen=True, eq=False)
class MeanError:
    """A weighted mean of independent estimates, one for each corpus. Lower is better."""

    parts: Sequence[Estimate]
    weights: Sequence[float]
    """They sum to one."""

    @property
    def value(self) -> float:
        """Rounded, so that equal numbers of errors tie, whichever cells they fall in."""
        terms = (w * part.value for w, part in zip(self.weights, self.parts, strict=True))
        return round(math.fsum(terms), 12)

    @property
    def highest(self) -> float:
        return float(np.dot(self.weights, [part.limits[1] for part in self.parts]))

    def interval(self) -> Interval:
        """Each corpus's weighted distances to its own 95% bounds add as standard errors do.

        This is MOVER, the method of variance estimates recovery. One interval from a pooled
        variance would trust a corpus of a few speakers whenever they happened to agree.
        """
        own = [interval(part) for part in self.parts]
        reaches = [(each.value - each.low, each.high - each.value) for each in own]
        below, above = (math.hypot(*self.weights * side) for side in np.transpose(reaches))
        return Interval(self.value, max(self.value - below, 0.0), self.value + above)


@dataclass(frozen=True)
class Rank:
    """A rank, and its 95% interval. Equal errors share a rank."""

    value: int
    best: int
    worst: int


def paired_p_values(errors: Sequence[MeanError]) -> Float64:
    """Two-sided, of every row against every column. With one corpus, those of `difference`."""
    variances, degrees = [], []
    for at, weight in enumerate(errors[0].weights):
        parts = [error.parts[at] for error in errors]
        variances.append((weight * _standard_errors(parts)) ** 2)
        own = [part.degrees for part in parts]
        degrees.append(np.minimum.outer(own, own))
    freedom = _satterthwaite(np.array(variances), np.array(degrees))
    values = np.array([error.value for error in errors])
    t = np.abs(values[:, None] - values) / np.sqrt(np.sum(variances, axis=0))
    return np.where(freedom > 0, 2 * special.stdtr(freedom, -t), 1.0)


def ranks(errors: Sequence[MeanError]) -> list[Rank]:
    """Each may be as high or as low as its own tests against all the others allow."""
    values, found = np.array([error.value for error in errors]), []
    for at, p_values in enumerate(paired_p_values(errors)):
        others, differs = np.delete(values, at), holm(np.delete(p_values, at)) < _RANK_ALPHA
        ahead, behind = others < values[at], others > values[at]
        best, worst = 1 + (ahead & differs).sum(), len(errors) - (behind & differs).sum()
        found.append(Rank(1 + int(ahead.sum()), int(best), int(worst)))
    return found


def _standard_errors(estimates: Sequence[Estimate]) -> Float64:
    """Of the difference of each pair."""
    values, trials, cells, units = np.array(
        [(e.value, e.trials, e.cells, e.unit) for e in estimates]
    ).T
    deviations = np.array([e.deviations for e in estimates])
    counts = np.minimum.outer(trials, trials) * np.maximum.outer(cells, cells)
    counts /= np.maximum.outer(units, units)
    rows = zip(values, deviations, counts, strict=True)
    return np.array([paired_error(values - v, deviations - own, n) for v, own, n in rows])


def _satterthwaite(variances: Float64, degrees: Float64) -> Float64:
    """The degrees of freedom of a sum along the first axis. It has none if any term has none."""
    with np.errstate(divide="ignore"):
        return np.asarray(1 / ((variances / variances.sum(axis=0)) ** 2 / degrees).sum(axis=0))
