"""A trained classifier, whose scores for one probe are comparable with those for another."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from speakerbench.cache.keys import generator
from speakerbench.contracts.arrays import Float32, Float64, Indices
from speakerbench.contracts.audio import Audio
from speakerbench.contracts.features import Features
from speakerbench.contracts.training import Example, Training
from speakerbench.errors import ContractError, some_of
from speakerbench.registry import calls
from speakerbench.results.record import ScoreNorm

POOLED = "(pooled speech)"

_POOLED_VECTORS = 12_000
_LEAST_RUN = 50
_MOST_REFERENCE_MODELS = 100
_LARGEST_SCORE = float(np.finfo(np.float32).max)


@dataclass(frozen=True, eq=False)
class Scorer:
    model: Any
    positions: Indices
    """Of each enrolled model among those that were trained, or -1 if it had no speech."""
    width: int
    norm: ScoreNorm
    is_whole: bool = True
    """False if a fault cost it some of its training audio. Its scores are then not cached."""

    def score(self, probe: Features, listed: Indices | None) -> Float64:
        """A score for each listed model, or for all."""
        positions = self.positions if listed is None else self.positions[listed]
        if len(probe) and self._trained == len(self.positions):
            return self._normalised(probe, positions, listed is None)
        scores, heard = np.full(len(positions), -np.inf), positions >= 0
        if len(probe) and heard.any():
            scores[heard] = self._normalised(probe, positions[heard], listed is None)
        return scores

    @cached_property
    def _trained(self) -> int:
        """How many models had speech. The model of pooled speech comes after them."""
        return int(self.positions.max()) + 1

    def _normalised(self, probe: Features, models: Indices, is_all: bool) -> Float64:
        if self.norm == "none":
            return calls.score(self.model, probe, models)
        if self.norm != "cohort":
            scores = calls.score(self.model, probe, np.concatenate((models, [self._trained])))
            return np.subtract(scores[:-1], scores[-1:])
        if is_all:
            scores = calls.score(self.model, probe, models)
            return _t_norm(scores, scores)
        reference = np.arange(0, self._trained, -(-self._trained // _MOST_REFERENCE_MODELS))
        asked = np.union1d(models, reference)
        scores = calls.score(self.model, probe, asked)
        return _t_norm(scores[asked.searchsorted(models)], scores[asked.searchsorted(reference)])


def as_stored(scores: Float64) -> Float32:
    """A finite score stays finite, since minus infinity marks a failed trial."""
    held = scores.clip(-_LARGEST_SCORE, _LARGEST_SCORE).astype(np.float32)
    held[scores == -np.inf] = -np.inf
    return held


def _t_norm(scores: Float64, reference: Float64) -> Float64:
    # Spelt out: this runs for every probe, and `std` is slow on a few scores.
    mean = float(reference.sum()) / len(reference)
    deviation = math.sqrt(np.square(reference - mean).sum() / len(reference))
    return (scores - mean) / (deviation or 1.0)


class Trained(NamedTuple):
    scorer: Scorer
    score_norm: ScoreNorm
    llr: bool
    notes: tuple[str, ...]
    diagnostics: dict[str, float]


def train(
    classifier: Any,
    enrolled: tuple[str, ...],
    enrolment: tuple[Example, ...],
    background: tuple[Example, ...],
    front_end: Callable[[Audio], Features],
    seed: int,
    repeat: int = 0,
) -> Trained:
    """Train the `enrolled` models. Those with no example in `enrolment` stay, and match nothing."""
    heard = {example.model for example in enrolment}
    models = tuple(model for model in enrolled if model in heard)
    notes: list[object] = []
    if mute := [model for model in enrolled if model not in heard]:
        notes.append(f"These stay enrolled, but their enrolment has no speech: {some_of(mute)}.")
    kind = getattr(classifier, "scores", "raw")
    norm = _own_normalisation(kind, bool(background))
    pooled: tuple[Example, ...] = ()
    if norm in ("background", "pooled") and models:
        pooled = _pooled_speech(background or enrolment)
    training = Training(
        models=(*models, POOLED) if pooled else models,
        enrolment=(*enrolment, *pooled),
        background=background,
        rng=generator(seed, "train", classifier.name, repeat),
        note=notes.append,
        front_end=front_end,
    )
    model = classifier.train(training) if models else None
    if models and not callable(getattr(model, "score", None)):
        raise ContractError(
            f"{classifier.name}.train returned {type(model).__name__}: return a model with "
            "the method score(probe, models)"
        )
    has_speech = np.array([model in heard for model in enrolled])
    width = enrolment[0].features.vectors.shape[1] if enrolment else 0
    scorer = Scorer(model, np.where(has_speech, has_speech.cumsum() - 1, -1), width, norm)
    if norm in ("none", "background") and getattr(model, "learnt_from_enrolment", False):
        norm = "enrolment"
    diagnostics = {str(name): float(value) for name, value in training.diagnostics.items()}
    return Trained(scorer, norm, kind == "llr", tuple(map(str, notes)), diagnostics)


def _own_normalisation(scores: str, has_background: bool) -> ScoreNorm:
    independent: ScoreNorm = "background" if has_background else "pooled"
    norms: dict[str, ScoreNorm] = {
        "raw": "cohort", "independent": independent, "comparable": "none", "llr": "none",
    }  # fmt: skip
    if scores not in norms:
        raise ContractError(f"`scores` is {scores!r}: make it one of {', '.join(norms)}")
    return norms[scores]


def _pooled_speech(examples: tuple[Example, ...]) -> tuple[Example, ...]:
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
