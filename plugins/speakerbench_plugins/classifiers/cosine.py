"""Cosine scoring, the usual back end for speaker embeddings.

Dehak, Kenny, Dehak, Dumouchel and Ouellet, "Front-End Factor Analysis for Speaker Verification",
IEEE Transactions on Audio, Speech, and Language Processing, 2011, doi:10.1109/TASL.2010.2064307.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
from typing import TYPE_CHECKING, ClassVar

import numpy as np

import speakerbench as sb
from speakerbench_plugins.classifiers.background import background_examples
from speakerbench_plugins.limits import require_within

if TYPE_CHECKING:
    from speakerbench_plugins.models.pooling import Pooling


@dataclass(frozen=True, eq=False)
class Embedding:
    """An utterance's mean chunk, less `origin`, times `projection`, at unit length."""

    pooling: "Pooling"
    origin: sb.Float64
    projection: sb.Float64

    def of(self, features: sb.Features) -> sb.Float64:
        return _unit((self.pooling.chunks(features).mean(axis=0) - self.origin) @ self.projection)


@dataclass(frozen=True, eq=False)
class Directions:
    embedding: Embedding
    speakers: sb.Float64

    def score(self, probe: sb.Features, models: sb.Indices) -> sb.Float64:
        listed = self.speakers if len(models) == len(self.speakers) else self.speakers[models]
        return listed @ self.embedding.of(probe)


@dataclass(frozen=True)
class Cosine:
    """The cosine between a probe's vector and the mean direction of a speaker's.

    Frame features are first pooled to means and deviations over `chunk_seconds`. `standardise`
    centres and scales each column; `lda` instead projects onto at most `dimensions` linear
    discriminants. Both learn from background speakers, or else from pooled enrolment.
    """

    name: ClassVar[str] = "cosine"
    lda: bool = False
    dimensions: int | None = None
    standardise: bool = True
    chunk_seconds: float = 0.25

    def __post_init__(self) -> None:
        require_within(self, 0.01, 3600, "chunk_seconds")
        if self.dimensions is not None:
            require_within(self, 1, 100_000, "dimensions")
            if not self.lda:
                raise ValueError("dimensions counts linear discriminants: set lda=true too")

    @property
    def scores(self) -> sb.ScoreKind:
        # Without background speakers, LDA is fitted to tell the enrolled ones apart.
        return "raw" if self.lda else "comparable"

    def train(self, training: sb.Training) -> Directions:
        embedding = self._embedding(training)
        speakers = [
            _unit(np.sum([embedding.of(example.features) for example in examples], axis=0))
            for examples in training.by_model()
        ]
        return Directions(embedding, np.array(speakers))

    def _embedding(self, training: sb.Training) -> Embedding:
        from speakerbench_plugins.models.pooling import Pooling

        pooling = Pooling.suited_to(training.enrolment, self.chunk_seconds)
        identity = np.eye(pooling.chunks(training.enrolment[0].features).shape[1])
        if not (self.lda or self.standardise):
            return Embedding(pooling, np.zeros(len(identity)), identity)
        learner = "The LDA projection" if self.lda else "The centring and scaling"
        samples, labels = pooling.labelled(_by_speaker(background_examples(training, learner)))
        columns = pooling.varying_columns(samples)
        if self.lda:
            projection = identity[:, columns] @ self._discriminants(samples[:, columns], labels)
        else:
            projection = identity[:, columns] / samples[:, columns].std(axis=0)
        return Embedding(pooling, samples.mean(axis=0), projection)

    def _discriminants(self, samples: sb.Float64, labels: sb.Indices) -> sb.Float64:
        from speakerbench_plugins.models.discriminant import fit_discriminant

        most = int(labels[-1])
        if not most:
            raise sb.NotApplicable("LDA needs at least two speakers to learn from")
        fitted = fit_discriminant(samples, labels, None)
        _, _, axes = np.linalg.svd(fitted.centres, full_matrices=False)
        kept: sb.Float64 = axes[: min(most, self.dimensions or most)]
        return fitted.whitening @ kept.T


def _by_speaker(examples: Sequence[sb.Example]) -> list[list[sb.Example]]:
    speaker = attrgetter("model")
    return [list(own) for _, own in groupby(sorted(examples, key=speaker), speaker)]


def _unit(vector: sb.Float64) -> sb.Float64:
    return vector / (float(np.sqrt(vector @ vector)) or 1.0)


@sb.hookimpl
def speakerbench_classifiers() -> list[type[sb.Classifier]]:
    return [Cosine]
