"""Cosine scoring, the usual back end for speaker embeddings.

Dehak, Kenny, Dehak, Dumouchel and Ouellet, "Front-End Factor Analysis for Speaker Verification",
IEEE Transactions on Audio, Speech, and Language Processing, 2011, doi:10.1109/TASL.2010.2064307.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
from typing import Annotated, ClassVar

import numpy as np

import speakerbench as sb
from speakerbench_plugins.classifiers.background import background_examples
from speakerbench_plugins.limits import Bounded, Within
from speakerbench_plugins.models.discriminant import fit_discriminant
from speakerbench_plugins.models.pooling import Pooling


@dataclass(frozen=True, eq=False)
class Embedding:
    """An utterance's mean chunk, minus `origin`, times `projection`, at unit length."""

    pooling: Pooling
    origin: sb.Float64
    projection: sb.Float64

    def of(self, features: sb.Features) -> sb.Float64:
        return _unit((self.pooling.chunks(features).mean(axis=0) - self.origin) @ self.projection)


@dataclass(frozen=True, eq=False)
class Directions:
    embedding: Embedding
    speakers: sb.Float64
    learnt_from_enrolment: bool

    def score(self, probe: sb.Features, models: sb.Indices) -> sb.Float64:
        listed = self.speakers if len(models) == len(self.speakers) else self.speakers[models]
        return listed @ self.embedding.of(probe)


@dataclass(frozen=True)
class Cosine(Bounded):
    """The cosine between a probe's vector and the mean direction of a speaker's.

    Embeddings get the plain cosine. Frame features are pooled to means and deviations over
    `chunk_seconds`, and by default are `standardise`d: each column is centred and scaled. `lda`
    instead projects onto at most `dimensions` linear discriminants. Both learn from background
    speakers, or else from pooled enrolment.
    """

    name: ClassVar[str] = "cosine"
    scores: ClassVar[sb.ScoreKind] = "comparable"
    lda: bool = False
    dimensions: Annotated[int | None, Within(1, 100_000)] = None
    standardise: bool | None = None
    chunk_seconds: Annotated[float, Within(0.01, 3600)] = 0.25

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.dimensions is not None and not self.lda:
            raise ValueError("dimensions counts linear discriminants: set lda=true too")

    def train(self, training: sb.Training) -> Directions:
        pooling = Pooling.suited_to(training.enrolment, self.chunk_seconds)
        standardise = bool(pooling.chunk_frames) if self.standardise is None else self.standardise
        learns = self.lda or standardise
        embedding = self._embedding(training, pooling, learns)
        speakers = [
            _unit(np.sum([embedding.of(example.features) for example in examples], axis=0))
            for examples in training.by_model()
        ]
        return Directions(embedding, np.array(speakers), learns and not training.background)

    def _embedding(self, training: sb.Training, pooling: Pooling, learns: bool) -> Embedding:
        identity = np.eye(pooling.chunks(training.enrolment[0].features).shape[1])
        if not learns:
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
