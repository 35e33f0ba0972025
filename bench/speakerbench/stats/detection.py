"""Verification metrics from one sort of the scores.

minCllr follows Brümmer and du Preez (2006), "Application-independent evaluation of speaker
detection": the best monotonic calibration is given by the slopes of the ROC's convex hull.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from speakerbench.contracts.arrays import Float32, Float64, Indices, Mask


def cost_weights(prior: float) -> tuple[float, float]:
    """Of the miss rate and the false-alarm rate, so that the better fixed decision costs 1."""
    return prior / min(prior, 1 - prior), (1 - prior) / min(prior, 1 - prior)


def bayes_threshold(prior: float) -> np.float32:
    return np.float32(-special.logit(prior))


def log_loss(support: Float32) -> Float64:
    """In bits, of log-likelihood ratios in favour of the right answer."""
    return np.asarray(np.logaddexp(0, -support, dtype=np.float64) / math.log(2))


@dataclass(frozen=True, eq=False)
class DetCurve:
    """Rates as the threshold rises: false alarms fall and misses rise. Either may be 0 or 1."""

    false_alarm: Float64
    miss: Float64


@dataclass(frozen=True, eq=False)
class Roc:
    """The curve's corners as the threshold rises. Tied scores make one straight segment.

    The first corner accepts every trial that has a score: minus infinity is never accepted.
    """

    targets: Float32
    """Sorted, as are `nontargets`. There is at least one of each."""
    nontargets: Float32

    @classmethod
    def of(cls, scores: Float32, target: Mask) -> "Roc":
        targets, nontargets = scores[target], scores[~target]
        for own in (targets, nontargets):
            # The jackknife gives them in order, and numpy's sort gains nothing from that.
            if (own[1:] < own[:-1]).any():
                own.sort()
        return cls(targets, nontargets)

    @property
    def misses(self) -> Indices:
        return self._corners[0]

    @property
    def false_alarms(self) -> Indices:
        return self._corners[1]

    @cached_property
    def _corners(self) -> tuple[Indices, Indices]:
        targets, nontargets = self.targets, self.nontargets
        # The curve turns only at a target's score, so there are two corners for each.
        starts = np.flatnonzero(targets > np.append(np.float32(-np.inf), targets[:-1]))
        edges = np.append(starts, len(targets))
        rejected = np.empty(2 * len(edges), np.intp)
        rejected[0] = nontargets.searchsorted(np.float32(-np.inf), "right")
        rejected[1:-1:2] = nontargets.searchsorted(targets[starts], "left")
        rejected[2:-1:2] = nontargets.searchsorted(targets[starts], "right")
        rejected[-1] = len(nontargets)
        misses = np.repeat(edges, 2)
        moved = np.append(True, (misses[1:] > misses[:-1]) | (rejected[1:] > rejected[:-1]))
        return misses[moved], len(nontargets) - rejected[moved]

    @cached_property
    def _miss_rates(self) -> Float64:
        return self.misses / len(self.targets)

    @cached_property
    def _gaps(self) -> Float64:
        return self._miss_rates - self.false_alarms / len(self.nontargets)

    def _miss_rate_at(self, gap: float) -> float:
        """Where the miss rate is `gap` above the false-alarm rate."""
        return float(np.interp(gap, self._gaps, self._miss_rates))

    def eer(self) -> float:
        """Where so many trials failed that the rates never meet, it is the lowest miss rate."""
        return self._miss_rate_at(0.0)

    def miss_weight(self, trials: float) -> float:
        """How far the EER moves with the miss rate. The rest is the false-alarm rate's part.

        `trials` is how many distinct ones there are of the rarer kind.
        """
        eer = self.eer()
        span = min(0.5, max(min(eer, 1 - eer), 4 / trials))
        return 1 - (self._miss_rate_at(span) - self._miss_rate_at(-span)) / (2 * span)

    def _costs(self, prior: float) -> Float64:
        miss, alarm = cost_weights(prior)
        return miss * self._miss_rates + alarm / len(self.nontargets) * self.false_alarms

    def min_dcf(self, prior: float) -> float:
        return float(self._costs(prior).min())

    def best_threshold(self, prior: float) -> float:
        """The lowest score that is accepted where the detection cost is least."""
        missed = self.misses[self._costs(prior).argmin()]
        return float(self.targets[missed]) if missed < len(self.targets) else math.inf

    def act_dcf(self, prior: float) -> float:
        """The cost of accepting the log-likelihood ratios that reach the Bayes threshold."""
        (miss, alarm), threshold = cost_weights(prior), bayes_threshold(prior)
        missed = self.targets.searchsorted(threshold) / len(self.targets)
        rejected = self.nontargets.searchsorted(threshold) / len(self.nontargets)
        return float(miss * missed + alarm * (1 - rejected))

    def fnmr(self, fmr: float) -> float:
        """The miss rate at the lowest threshold that at most this share of non-targets pass."""
        passed = min(int(round(fmr * len(self.nontargets), 6)), len(self.nontargets) - 1)
        missed = self.targets.searchsorted(self.nontargets[-1 - passed], "right")
        return float(missed / len(self.targets))

    def cllr(self) -> float:
        return float(log_loss(self.targets).mean() + log_loss(-self.nontargets).mean()) / 2

    def min_cllr(self) -> float:
        misses, alarms = self.misses, self.false_alarms
        if misses[0] or alarms[0] < len(self.nontargets):
            misses, alarms = np.append(0, misses), np.append(len(self.nontargets), alarms)
        while True:
            targets, nontargets = misses[1:] - misses[:-1], alarms[:-1] - alarms[1:]
            convex = targets[:-1] * nontargets[1:] < targets[1:] * nontargets[:-1]
            if convex.all():
                break
            kept = np.concatenate(([True], convex, [True]))
            misses, alarms = misses[kept], alarms[kept]
        shares = np.stack((targets / len(self.targets), nontargets / len(self.nontargets)))
        return abs(float(special.xlogy(shares, shares / shares.sum(0)).sum())) / (2 * math.log(2))

    def det_curve(self, points: int) -> DetCurve:
        rates = np.stack((self.false_alarms / len(self.nontargets), self._miss_rates))
        if rates.shape[1] > points:
            edge = 0.5 / max(len(self.targets), len(self.nontargets))
            false_alarm, miss = special.ndtri(rates.clip(edge, 1 - edge))
            along = miss - false_alarm
            kept = along.searchsorted(np.linspace(along[0], along[-1], points))
            rates = rates[:, np.unique(kept)]
        return DetCurve(*rates)
