"""Cosine scoring, the usual back end for speaker embeddings.

Dehak, Kenny, Dehak, Dumouchel and Ouellet, "Front-End Factor Analysis for Speaker Verification",
IEEE Transactions on Audio, Speech, and Language Processing, 2011, doi:10.1109/TASL.2010.2064307.
"""

from dataclasses import dataclass, replace
from typing import Annotated, ClassVar

import numpy as np

import speakerbench as sb
from speakerbench_plugins.classifiers.background import background_examples, required_background
from speakerbench_plugins.limits import Bounded, Within
from speakerbench_plugins.models.pooling import Pooling
from speakerbench_plugins.models.projection import Projection, centring, standardising


@dataclass(frozen=True, eq=False)
class Directions:
    projection: Projection
    factors: sb.Float32
    """Each model's direction."""
    learnt_from_enrolment: bool

    def score(self, probe: sb.Features, models: sb.Indices) -> sb.Float64:
        listed = self.factors if len(models) == len(self.factors) else self.factors[models]
        direction: sb.Float64 = self.projection.of([probe])[0]
        return np.asarray(listed @ direction)

    def factorise(self, embeddings: sb.Float32) -> sb.Float64:
        return self.projection.of_vectors(embeddings)


@dataclass(frozen=True)
class OptionalLda(Bounded):
    lda: bool = False
    dimensions: Annotated[int | None, Within(1, 100_000)] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.dimensions is not None and not self.lda:
            raise ValueError("dimensions counts linear discriminants: set lda=true too")


@dataclass(frozen=True)
class Cosine(OptionalLda):
    """The cosine between a probe's vector and the mean direction of a speaker's.

    Embeddings get the plain cosine, or with `center` the background speakers' mean is subtracted
    first. Frame features are pooled to means and deviations over `chunk_seconds`, and by default
    are `standardise`d: each column is centred and scaled. `lda` instead projects onto at most
    `dimensions` linear discriminants. Both learn from background speakers, or else from pooled
    enrolment.
    """

    name: ClassVar[str] = "cosine"
    scores: ClassVar[sb.ScoreKind] = "comparable"
    standardise: bool | None = None
    chunk_seconds: Annotated[float, Within(0.01, 3600)] = 0.25
    center: bool = False

    def train(self, training: sb.Training) -> Directions:
        pooling = Pooling.suited_to(training.enrolment, self.chunk_seconds)
        standardise = bool(pooling.chunk_frames) if self.standardise is None else self.standardise
        learns = self.lda or standardise
        projection = replace(self._projection(training, pooling, learns), length=1.0)
        directions = projection.directions(training.enrolment, training.models)
        return Directions(projection, directions, learns and not training.background)

    def _projection(self, training: sb.Training, pooling: Pooling, learns: bool) -> Projection:
        source = required_background if self.center else background_examples
        if learns:
            learner = "The LDA projection" if self.lda else "The centring and scaling"
            return standardising(pooling, source(training, learner), self.lda, self.dimensions)
        if self.center:
            return centring(pooling, source(training, "The mean"))
        return Projection(pooling)


@sb.hookimpl
def speakerbench_classifiers() -> list[type[sb.Classifier]]:
    return [Cosine]
