"""Makes one probe's scores comparable with another's, without changing its ranking of models."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from speakerbench.contracts.arrays import Float64, Indices
from speakerbench.contracts.features import Features
from speakerbench.contracts.training import Example
from speakerbench.errors import ContractError
from speakerbench.registry import calls
from speakerbench.results.record import ScoreNorm

POOLED = "(pooled speech)"

_POOLED_VECTORS = 12_000
_LEAST_RUN = 50
_LARGEST_COHORT = 100


def normalisation(scores: str, has_background: bool) -> ScoreNorm:
    independent: ScoreNorm = "background" if has_background else "pooled"
    norms: dict[str, ScoreNorm] = {
        "raw": "cohort", "independent": independent, "comparable": "none", "llr": "none",
    }  # fmt: skip
    if scores not in norms:
        raise ContractError(f"`scores` is {scores!r}: make it one of {', '.join(norms)}")
    return norms[scores]


def pooled_speech(examples: tuple[Example, ...]) -> tuple[Example, ...]:
    """Enrolment for one more model: an equal run from the middle of each utterance."""
    run = max(_LEAST_RUN, _POOLED_VECTORS // len(examples))
    rows = sum(min(run, len(example.features)) for example in examples)
    pooled = []
    for example in examples[:: max(1, round(rows / _POOLED_VECTORS))]:
        first = max(0, len(example.features) - run) // 2
        middle = slice(first, first + run)
        features = Features(example.features.vectors[middle], example.features.times[middle])
        pooled.append(replace(example, model=POOLED, features=features))
    return tuple(pooled)


@dataclass(frozen=True, eq=False)
class Scorer:
    model: Any
    positions: Indices
    """Of each enrolled model among those that were trained, or -1 if it had no speech."""
    width: int
    norm: ScoreNorm
    is_whole: bool
    """False if a fault cost it some of its training audio. Its scores are then not cached."""

    def score(self, probe: Features, listed: Indices | None) -> Float64:
        """A score for each listed model, or for all."""
        positions = self.positions if listed is None else self.positions[listed]
        if len(probe) and positions.min() >= 0:
            return self._normalised(probe, positions, listed is None)
        scores, heard = np.full(len(positions), -np.inf), positions >= 0
        if len(probe) and heard.any():
            scores[heard] = self._normalised(probe, positions[heard], listed is None)
        return scores

    def _normalised(self, probe: Features, models: Indices, is_all: bool) -> Float64:
        if self.norm == "none":
            return calls.score(self.model, probe, models)
        trained = int(self.positions.max()) + 1
        if self.norm != "cohort":
            scores = calls.score(self.model, probe, np.concatenate((models, [trained])))
            return np.asarray(scores[:-1] - scores[-1])
        cohort = models if is_all else np.arange(0, trained, -(-trained // _LARGEST_COHORT))
        asked = models if is_all else np.union1d(models, cohort)
        scores = calls.score(self.model, probe, asked)
        reference = scores[asked.searchsorted(cohort)]
        centred = scores[asked.searchsorted(models)] - reference.mean()
        return np.asarray(centred / (reference.std() or 1.0))
