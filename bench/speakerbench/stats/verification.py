"""The EER with each speaker's part in its error."""

from dataclasses import dataclass

import numpy as np

from speakerbench.contracts.arrays import Float32, Float64, Indices, Mask
from speakerbench.results.trials import Trials
from speakerbench.stats.detection import Roc
from speakerbench.stats.estimates import (
    Estimate,
    degrees_of_freedom,
    effective_count,
    speaker_deviations,
)

DCF_PRIORS = {"min_dcf_0.01": 0.01, "min_dcf_0.05": 0.05}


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

    def measure(self, scores: Float32, llr: bool) -> tuple[Estimate, dict[str, float]]:
        roc = Roc.of(scores, self.trials.target)
        columns = {name: roc.min_dcf(prior) for name, prior in DCF_PRIORS.items()}
        columns["min_cllr"] = roc.min_cllr()
        if llr:
            columns["cllr"] = roc.cllr()
        return self.eer(scores, roc), columns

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

        deviations = weight * speaker_deviations(misses.astype(np.float64), self.targets)
        # Each of these trials is in two speakers' counts. That halves the deviations, and doubles
        # each speaker's pull on the overall rate.
        share = np.minimum(self.nontargets / self.nontargets.sum(), 1 / 3)
        scale = 2 * np.sqrt((1 - share) / (1 - 2 * share))
        deviations += (1 - weight) * scale * speaker_deviations(alarms, self.nontargets)
        trials = 4 / sum(1 / count for count in self.effective)
        return Estimate(eer, deviations, self.degrees, trials)

    def all_wrong(self) -> Estimate:
        return Estimate(1.0, np.zeros_like(self.targets), self.degrees, self.effective[0])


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


def _by_speaker(trials: Trials, chosen: Mask) -> Float64:
    pairs, count = np.flatnonzero(chosen), len(trials.speakers)
    as_probe = np.bincount(trials.probe_speaker[trials.probe[pairs]], minlength=count)
    as_model = np.bincount(trials.model_speaker[trials.model[pairs]], minlength=count)
    return (as_probe + as_model).astype(np.float64)
