"""The EER, detection costs and Cllr, with each speaker's part in their errors."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from speakerbench.contracts.arrays import Float32, Float64, Indices, Mask
from speakerbench.results.trials import Trials
from speakerbench.stats.detection import Roc, bayes_threshold, cost_weights, log_loss
from speakerbench.stats.estimates import (
    Estimate,
    degrees_of_freedom,
    effective_count,
    speaker_deviations,
    usual_clump,
)

DCF_PRIORS = {"min_dcf_0.01": 0.01, "min_dcf_0.05": 0.05}
# Chosen on the simulations in the manual.
_HARD_SPEAKER_BITS = 0.75


@dataclass(frozen=True, eq=False)
class Verifier:
    """What the cells of one protocol share. A non-target trial belongs to both its speakers."""

    trials: Trials
    target_pairs: Indices
    target_speaker: Indices
    targets: Float64
    """For each speaker, as is `nontargets`."""
    nontargets: Float64
    degrees: float
    effective: tuple[float, float]
    """The numbers of target and non-target trials, where a repeated one counts once."""

    @classmethod
    def of(cls, trials: Trials) -> "Verifier | None":
        """None unless there are trials of both kinds."""
        pairs = np.flatnonzero(trials.target)
        if len(pairs) in (0, len(trials.target)):
            return None
        speaker = trials.probe_speaker[trials.probe[pairs]].astype(np.intp)
        targets = np.bincount(speaker, minlength=len(trials.speakers)).astype(np.float64)
        nontargets = _by_speaker(trials, ~trials.target)
        return cls(
            trials,
            pairs,
            speaker,
            targets,
            nontargets,
            degrees_of_freedom(targets),
            _effective(trials),
        )

    @property
    def balanced_trials(self) -> float:
        """What the trials are worth to a metric that weights the two kinds equally."""
        return 4 / sum(1 / count for count in self.effective)

    def eer(self, scores: Float32, roc: Roc) -> Estimate:
        eer, weight = roc.eer(), roc.miss_weight(min(self.effective))
        count = len(self.trials.speakers)

        edge, part = _edge(roc.targets, eer)
        own = scores[self.target_pairs]
        misses = np.bincount(self.target_speaker, (own < edge) + part * (own == edge), count)

        edge, part = _edge(roc.nontargets, 1 - eer)
        other = ~self.trials.target
        alarms = _by_speaker(self.trials, other & (scores > edge))
        alarms += (1 - part) * _by_speaker(self.trials, other & (scores == edge))

        deviations = self._deviations(misses, alarms, weight, 1 - weight)
        return Estimate(eer, deviations, self.degrees, self.balanced_trials)

    def detection_cost(self, scores: Float32, prior: float, best: Roc | None = None) -> Estimate:
        """At the Bayes threshold, or at the best one on the curve `best`.

        There the cost is flat, so to first order the threshold may be taken as fixed. A few pairs
        of like voices make most false alarms, so the upper bound allows for one more such pair.
        """
        threshold = best.best_threshold(prior) if best else bayes_threshold(prior)
        accepted, weights = scores >= threshold, np.array(cost_weights(prior))
        missed = ~accepted[self.target_pairs]
        misses = np.bincount(self.target_speaker, missed, len(self.trials.speakers))
        alarmed = accepted & ~self.trials.target
        alarms = _by_speaker(self.trials, alarmed)
        rates = np.array([misses.sum() / self.targets.sum(), alarms.sum() / self.nontargets.sum()])
        # One error of each kind moves the cost by its own step. Their mean, by share of the cost.
        steps = weights / self.effective
        trials = max(1.0, 1 / float(np.average(steps, weights=weights * rates + steps)))
        deviations = self._deviations(misses, alarms, *weights)
        clump = (alarmed.sum() + self._usual_clump) / (_speaker_pairs(self.trials, alarmed) + 1)
        optimism = float(steps[1] * clump)
        return Estimate(float(weights @ rates), deviations, self.degrees, trials, optimism=optimism)

    @cached_property
    def _usual_clump(self) -> float:
        return usual_clump(self.effective[1] / _speaker_pairs(self.trials, ~self.trials.target))

    def cllr(self, scores: Float32, value: float) -> Estimate:
        other, own = ~self.trials.target, log_loss(scores[self.target_pairs])
        misses = np.bincount(self.target_speaker, own, len(self.trials.speakers))
        alarms = _by_speaker(self.trials, other, log_loss(-scores[other]))
        deviations, trials = self._deviations(misses, alarms, 0.5, 0.5), self.balanced_trials
        return Estimate(value, deviations, self.degrees, trials, optimism=self.unseen_bits)

    @property
    def unseen_bits(self) -> float:
        """What one hard speaker would add to Cllr. A small sample usually lacks them."""
        return _HARD_SPEAKER_BITS / max(1, int(np.count_nonzero(self.targets)))

    def _deviations(
        self, misses: ArrayLike, alarms: Float64, miss_weight: float, alarm_weight: float
    ) -> Float64:
        """Of a weighted sum of the mean losses of the two kinds, from each speaker's sums."""
        deviations = miss_weight * speaker_deviations(np.asarray(misses, np.float64), self.targets)
        # Each non-target trial is in two speakers' counts. That halves the deviations, and doubles
        # each speaker's pull on the overall rate.
        share = np.minimum(self.nontargets / self.nontargets.sum(), 1 / 3)
        scale = 2 * np.sqrt((1 - share) / (1 - 2 * share))
        return np.asarray(
            deviations + alarm_weight * scale * speaker_deviations(alarms, self.nontargets)
        )


def _effective(trials: Trials) -> tuple[float, float]:
    """A trial is repeated where the same speech meets a model of the same speaker again."""
    if trials.original is None or trials.distinct() == len(trials.probes):
        targets = int(np.count_nonzero(trials.target))
        return targets, len(trials.target) - targets
    probe = trials.original[trials.probe].astype(np.int64)
    pair = probe * len(trials.speakers) + trials.model_speaker[trials.model]
    return effective_count(pair[trials.target]), effective_count(pair[~trials.target])


def _edge(ordered: Float32, share: float) -> tuple[np.float32, float]:
    """The score at which the lowest `share` ends, and the part of its ties that lies within."""
    count = share * len(ordered)
    edge = ordered[min(int(count), len(ordered) - 1)]
    below, through = ordered.searchsorted(edge, "left"), ordered.searchsorted(edge, "right")
    return edge, float((count - below) / (through - below))


def _speaker_pairs(trials: Trials, chosen: Mask) -> int:
    one = trials.probe_speaker[trials.probe[chosen]].astype(np.int64)
    other = trials.model_speaker[trials.model[chosen]]
    return len(np.unique(np.minimum(one, other) * len(trials.speakers) + np.maximum(one, other)))


def _by_speaker(trials: Trials, chosen: Mask, losses: Float64 | None = None) -> Float64:
    pairs, count = np.flatnonzero(chosen), len(trials.speakers)
    as_probe = np.bincount(trials.probe_speaker[trials.probe[pairs]], losses, count)
    as_model = np.bincount(trials.model_speaker[trials.model[pairs]], losses, count)
    return (as_probe + as_model).astype(np.float64)
