"""Errors that span several corpora, paired tests between them, and the ranks that those allow.

Mogstad, Romano, Shaikh and Wilhelm (2024), "Inference for ranks with applications to mobility
across neighbourhoods and academic achievement across countries", call these marginal confidence
sets. Holm's correction stands in for their bootstrap: it needs no random numbers, and holds with a
handful of speakers.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from speakerbench.contracts.arrays import Float64
from speakerbench.stats.estimates import ALPHA, Estimate, holm, paired_error


@dataclass(frozen=True, eq=False)
class MeanError:
    """A weighted mean of independent estimates, one for each corpus. Lower is better."""

    parts: Sequence[Estimate]
    weights: Sequence[float]
    """They sum to one."""

    @property
    def value(self) -> float:
        return math.fsum(w * part.value for w, part in zip(self.weights, self.parts, strict=True))

    def estimate(self) -> Estimate:
        if len(self.parts) == 1:
            return self.parts[0]
        weighted = list(zip(self.weights, self.parts, strict=True))
        deviations = [weight * part.deviations for weight, part in weighted]
        variances = np.array([own @ own for own in deviations])
        return Estimate(
            self.value,
            np.concatenate(deviations),
            float(satterthwaite(variances, np.array([part.degrees for part in self.parts]))),
            trials=1 / sum(weight**2 / part.trials for weight, part in weighted),
            cells=min(part.cells for part in self.parts),
            limits=(0.0, math.fsum(weight * part.limits[1] for weight, part in weighted)),
            is_rate=all(part.is_rate for part in self.parts),
            unit=max(part.unit for part in self.parts),
            optimism=sum(weight * part.optimism for weight, part in weighted),
            is_minimum=any(part.is_minimum for part in self.parts),
        )


@dataclass(frozen=True)
class Rank:
    """A rank, and its 95% interval. Equal errors share a rank."""

    value: int
    best: int
    worst: int


def satterthwaite(variances: Float64, degrees: Float64) -> Float64:
    """The degrees of freedom of a sum along the first axis. It has none if any term has none."""
    total, fewest = variances.sum(axis=0), degrees.min(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        pooled = 1 / ((variances / total) ** 2 / degrees).sum(axis=0)
    return np.asarray(np.where((total > 0) & (fewest > 0), pooled, fewest))


def paired_p_values(errors: Sequence[MeanError]) -> Float64:
    """Two-sided, of every row against every column. With one corpus, those of `difference`."""
    variances, degrees = [], []
    for at, weight in enumerate(errors[0].weights):
        parts = [error.parts[at] for error in errors]
        variances.append((weight * _standard_errors(parts)) ** 2)
        own = [part.degrees for part in parts]
        degrees.append(np.minimum.outer(own, own))
    freedom = satterthwaite(np.array(variances), np.array(degrees))
    values = np.array([error.value for error in errors])
    t = np.abs(values[:, None] - values) / np.sqrt(np.sum(variances, axis=0))
    return np.where(freedom > 0, 2 * special.stdtr(freedom, -t), 1.0)


def ranks(errors: Sequence[MeanError]) -> list[Rank]:
    """Each may be as high or as low as its own tests against all the others allow."""
    values, found = np.array([error.value for error in errors]), []
    for at, p_values in enumerate(paired_p_values(errors)):
        others, differs = np.delete(values, at), holm(np.delete(p_values, at)) < ALPHA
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
