"""Who ranks first for each probe. A tie for first place is wrong."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from speakerbench.contracts.arrays import Float32, Float64, Indices, Mask
from speakerbench.results.trials import Trials
from speakerbench.stats.estimates import (
    Estimate,
    degrees_of_freedom,
    effective_count,
    speaker_deviations,
)

OPEN_SET_FALSE_ALARMS = {"dir_0.01": 0.01, "dir_0.1": 0.1}


@dataclass(frozen=True, eq=False)
class ProbeOutcomes:
    """For each probe."""

    own: Float32
    """Its true speaker's score."""
    best: Float32
    correct: Mask
    in_top5: Mask


@dataclass(frozen=True, eq=False)
class Identifier:
    """What the cells of one protocol share."""

    trials: Trials
    starts: Indices
    """For each probe, its first pair."""
    candidates: Indices
    """For each probe, how many pairs it has."""
    enrolled: Mask
    """For each probe, whether its speaker is among its candidates."""
    target_pairs: Indices
    probes: Float64
    """For each speaker, how many of the `enrolled` probes are theirs."""
    degrees: float
    effective_probes: float

    @classmethod
    def of(cls, trials: Trials) -> "Identifier | None":
        """None for a trial list, or where nobody who speaks is enrolled."""
        if not (trials.identification and trials.target.any()):
            return None
        edges = trials.probe.searchsorted(np.arange(len(trials.probes) + 1, dtype=np.int32))
        enrolled = np.logical_or.reduceat(trials.target, edges[:-1])
        probes = _by_speaker(trials, enrolled)
        pairs, degrees = np.flatnonzero(trials.target), degrees_of_freedom(probes)
        effective = effective_count(trials.originals[enrolled])
        return cls(trials, edges[:-1], np.diff(edges), enrolled, pairs, probes, degrees, effective)

    def measure(self, scores: Float32) -> tuple[Estimate, dict[str, float]]:
        outcomes, tested, total = self.outcomes(scores), self.probes > 0, self.probes.sum()
        hits = _by_speaker(self.trials, outcomes.correct)
        columns = {
            "trials": self.trials.distinct(self.enrolled),
            "unknown": self.trials.distinct(~self.enrolled),
            "failed": self.failures(outcomes.best == -np.inf),
            "top5": float(outcomes.in_top5.sum() / total),
            "speaker_accuracy": float(np.mean(hits[tested] / self.probes[tested])),
        }
        for name, rate in OPEN_SET_FALSE_ALARMS.items():
            columns[name] = self.open_set_rate(outcomes, rate)
        accuracy, deviations = float(hits.sum() / total), speaker_deviations(hits, self.probes)
        return Estimate(accuracy, deviations, self.degrees, self.effective_probes), columns

    def outcomes(self, scores: Float32) -> ProbeOutcomes:
        own = np.full(len(self.starts), -np.inf, np.float32)
        np.maximum.at(own, self.trials.probe[self.target_pairs], scores[self.target_pairs])
        ahead = scores >= np.repeat(own, self.candidates)
        ahead[self.target_pairs] = False
        rivals = np.add.reduceat(ahead, self.starts, dtype=np.int32)
        scored = own > -np.inf
        best = np.maximum.reduceat(scores, self.starts)
        return ProbeOutcomes(own, best, scored & (rivals == 0), scored & (rivals < 5))

    def wrong_winners(self, scores: Float32, best: Float32) -> Indices:
        """For each enrolled probe that another speaker wins or ties for, that speaker's pair."""
        probe = self.trials.probe
        winning = (scores == best[probe]) & (scores > -np.inf) & ~self.trials.target
        pairs = np.flatnonzero(winning & self.enrolled[probe])
        return pairs[np.unique(probe[pairs], return_index=True)[1]]

    def failures(self, failed: Mask) -> float:
        """In distinct probes, at the rate of all rounds together, which accuracy is taken over."""
        return sum(
            int((failed & group).sum()) * self.trials.distinct(group) / int(group.sum())
            for group in (self.enrolled, ~self.enrolled)
            if group.any()
        )

    def open_set_rate(self, outcomes: ProbeOutcomes, false_alarm_rate: float) -> float:
        """At the lowest threshold that at most this share of out-of-set probes pass."""
        unknown = np.sort(outcomes.best[~self.enrolled])[::-1]
        if not len(unknown):
            return np.nan
        threshold = unknown[int(round(false_alarm_rate * len(unknown), 6))]
        return float((outcomes.correct & (outcomes.best > threshold)).sum() / self.probes.sum())


def count_confusions(trials: Trials, cells: Iterable[Float32]) -> list[tuple[str, str, int, float]]:
    """Speaker, whom they were taken for, how often, and in what share of their probes."""
    identifier = Identifier.of(trials)
    if identifier is None:
        return []
    counts: Counter[tuple[int, int]] = Counter()
    probes = np.zeros_like(identifier.probes)
    for scores in cells:
        pairs = identifier.wrong_winners(scores, identifier.outcomes(scores).best)
        who = trials.probe_speaker[trials.probe[pairs]].tolist()
        counts.update(zip(who, trials.model_speaker[trials.model[pairs]].tolist(), strict=True))
        probes += identifier.probes
    return [
        (str(trials.speakers[who]), str(trials.speakers[whom]), count, float(count / probes[who]))
        for (who, whom), count in sorted(counts.items(), key=lambda item: (-item[1], item[0]))
    ]


def _by_speaker(trials: Trials, probes: Mask) -> Float64:
    counts = np.bincount(trials.probe_speaker[probes], minlength=len(trials.speakers))
    return counts.astype(np.float64)
