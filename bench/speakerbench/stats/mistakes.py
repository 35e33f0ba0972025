"""The trials that a cell gets wrong, and whose they are."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from speakerbench.contracts.arrays import Float32, Float64, Indices, Mask
from speakerbench.results.trials import Trials
from speakerbench.stats.detection import Roc
from speakerbench.stats.identification import Identifier

WRONG_SPEAKER, MISS, FALSE_MATCH, NO_SCORE = KINDS = (
    "wrong speaker", "miss", "false match", "no score",
)  # fmt: skip


@dataclass(frozen=True, eq=False)
class Mistakes:
    """Those of one kind, in one cell."""

    kind: str
    pairs: Indices
    needed: Float64
    """For each, what its score is held against: the threshold, or the true speaker's score."""

    def by_speaker(self, trials: Trials) -> Float64:
        """A false match is half the probe's speaker's, and half the model's."""
        count = len(trials.speakers)
        own = np.bincount(trials.probe_speaker[trials.probe[self.pairs]], minlength=count)
        other = np.bincount(trials.model_speaker[trials.model[self.pairs]], minlength=count)
        return np.asarray((own + other) / 2 if self.kind == FALSE_MATCH else own, np.float64)


def eer_threshold(scores: Float32, target: Mask) -> float:
    """Where misses and false matches are nearest to equal rates. A score that reaches it passes."""
    if target.all() or not target.any():
        return np.nan
    roc = Roc.of(scores, target)
    targets, nontargets = roc.targets, roc.nontargets
    steps = np.arange(-1, 2)
    near = np.append(
        targets.take(int(roc.eer() * len(targets)) + steps, mode="clip"),
        nontargets.take(int((1 - roc.eer()) * len(nontargets)) + steps, mode="clip"),
    )
    # Just above a score too, for where many are tied at it.
    near = np.unique(np.append(near, np.nextafter(near, np.float32(np.inf))))
    near = near[near > -np.inf][::-1]
    misses = targets.searchsorted(near) / len(targets)
    false_matches = 1 - nontargets.searchsorted(near) / len(nontargets)
    return float(near[np.abs(misses - false_matches).argmin()])


def mistakes_of(trials: Trials, scores: Float32) -> Iterator[Mistakes]:
    """A probe taken for another speaker is given as its pair with that speaker's model."""
    scored, threshold = scores > -np.inf, eer_threshold(scores, trials.target)
    if identifier := Identifier.of(trials):
        outcomes = identifier.outcomes(scores)
        pairs = identifier.wrong_winners(scores, outcomes.best)
        own = outcomes.own[trials.probe[pairs]].astype(np.float64)
        yield Mistakes(WRONG_SPEAKER, pairs[own > -np.inf], own[own > -np.inf])
    for kind, chosen in (
        (MISS, trials.target & scored & (scores < threshold)),
        (FALSE_MATCH, ~trials.target & (scores >= threshold)),
        (NO_SCORE, trials.target & ~scored),
    ):
        yield Mistakes(kind, np.flatnonzero(chosen), np.full(int(chosen.sum()), threshold))
