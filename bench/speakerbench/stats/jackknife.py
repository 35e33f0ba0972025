"""Each speaker's part in the error of any function of scores and targets."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from speakerbench.contracts.arrays import Float32, Float64, Indices, Mask
from speakerbench.results.trials import Trials
from speakerbench.stats.estimates import degrees_of_freedom

MOST_GROUPS = 50
"""More speakers are left out in groups, so that a metric is called at most this often again."""

Statistic: TypeAlias = Callable[[Float32, Mask], float]


def speakers_by_appearance(trials: Trials) -> Indices:
    """The speakers in an order that does not depend on what they are called."""
    seen = np.concatenate((trials.probe_speaker, trials.model_speaker))
    speakers, first = np.unique(seen, return_index=True)
    return speakers[first.argsort()].astype(np.intp)


def by_speaker(trials: Trials, of_groups: Float64) -> Float64:
    """Deviations of groups as those of speakers: each group's first speaker stands for it."""
    deviations = np.zeros(len(trials.speakers))
    deviations[speakers_by_appearance(trials)[: len(of_groups)]] = of_groups
    return deviations


@dataclass(frozen=True, eq=False)
class Jackknife:
    """Leaves out one group of speakers at a time, with every trial that has one on either side.

    For identification a row is a probe, and only the group's probes go: the task keeps its size.
    """

    targets: Mask
    pairs: tuple[Indices, Indices] | None
    """For identification, each pair's row and column."""
    sides: NDArray[np.uint8]
    """For each side of a trial and each row, its speaker's group."""
    groups: int
    degrees: float
    """Zero where some group cannot be spared."""

    @classmethod
    def of(cls, trials: Trials, identification: bool = False) -> "Jackknife":
        order, group = speakers_by_appearance(trials), np.zeros(len(trials.speakers), np.uint8)
        group[order] = np.arange(len(order)) % MOST_GROUPS
        of_probe, count = group[trials.probe_speaker], min(len(order), MOST_GROUPS)
        tested = np.bincount(of_probe[trials.probe[trials.target]]).astype(np.float64)
        degrees = degrees_of_freedom(tested)
        if identification:
            rows = trials.probe.astype(np.intp)
            columns = np.arange(len(rows)) - rows.searchsorted(rows)
            targets = np.zeros((len(trials.probes), columns.max() + 1), np.bool_)
            targets[rows, columns] = trials.target
            return cls(targets, (rows, columns), of_probe[None], count, degrees)
        sides = np.stack((of_probe[trials.probe], group[trials.model_speaker][trials.model]))
        others = sides[:, ~trials.target]
        is_needed = any((others == own).any(0).all() for own in others[:, 0])
        return cls(trials.target, None, sides, count, 0.0 if is_needed else degrees)

    def in_order(self, scores: Float32) -> tuple["Jackknife", Float32]:
        """Of the same pairs sorted by kind and score, so that a formula need not sort each part."""
        order = scores.argsort()
        order = order[self.targets[order].argsort(kind="stable")]
        sides = self.sides.take(order, axis=1)
        return replace(self, targets=self.targets[order], sides=sides), scores[order]

    def estimate(self, statistic: Statistic, scores: Float32) -> tuple[float, Float64]:
        """The value, and each group's deviation. Every call gets arrays of its own."""
        if self.pairs is not None:
            listed, scores = scores, np.full(self.targets.shape, -np.inf, np.float32)
            scores[self.pairs] = listed
        value, without = statistic(scores.copy(), self.targets.copy()), np.zeros(self.groups)
        for group in range(self.groups if self.degrees else 0):
            kept = (self.sides != group).all(0)
            without[group] = statistic(scores[kept], self.targets[kept])
        return value, (without.mean() - without) * math.sqrt(1 - 1 / self.groups)
