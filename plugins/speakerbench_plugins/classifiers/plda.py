"""Probabilistic linear discriminant analysis.

Ioffe, "Probabilistic Linear Discriminant Analysis", 2006, doi:10.1007/11744085_41. Garcia-Romero
and Espy-Wilson, "Analysis of I-vector Length Normalization in Speaker Recognition Systems", 2011,
doi:10.21437/Interspeech.2011-53.
"""

from dataclasses import dataclass, replace
from typing import Annotated, ClassVar

import numpy as np

import speakerbench as sb
from speakerbench_plugins.classifiers.background import required_background
from speakerbench_plugins.classifiers.cosine import OptionalLda
from speakerbench_plugins.limits import Within
from speakerbench_plugins.models.plda import TwoCovariance, fit_two_covariance
from speakerbench_plugins.models.pooling import Pooling
from speakerbench_plugins.models.projection import Projection, centring, labels_of, standardising


@dataclass(frozen=True, eq=False)
class PldaModels:
    """A log-likelihood ratio is quadratic in the probe's coordinates `x`.

    Its factors are `x`, the quadratic term for each number of enrolment utterances, and 1.
    """

    projection: Projection
    plda: TwoCovariance
    curvatures: sb.Float64
    factors: sb.Float64

    @classmethod
    def of(
        cls, projection: Projection, plda: TwoCovariance, means: sb.Float64, counts: sb.Indices
    ) -> "PldaModels":
        distinct, which = np.unique(counts, return_inverse=True)
        uncertainty = plda.uncertainty(distinct)
        same, other = 1 + uncertainty, 1 + plda.between
        speakers = plda.coordinates(means) * (distinct[:, None] * uncertainty)[which]
        linear = speakers / same[which]
        constant = np.log(other / same).sum(axis=1)[which] - np.einsum("ij,ij->i", speakers, linear)
        factors = np.column_stack((linear, np.eye(len(distinct))[which], constant / 2))
        return cls(projection, plda, (1 / other - 1 / same) / 2, factors)

    def score(self, probe: sb.Features, models: sb.Indices) -> sb.Float64:
        return np.asarray(self.factors[models] @ self._factors_of(self.projection.of([probe]))[0])

    def factorise(self, embeddings: sb.Float32) -> sb.Float64:
        return self._factors_of(self.projection.of_vectors(embeddings))

    def _factors_of(self, points: sb.Float64) -> sb.Float64:
        x = self.plda.coordinates(points)
        return np.column_stack((x, x**2 @ self.curvatures.T, np.ones(len(x))))


@dataclass(frozen=True)
class Plda(OptionalLda):
    """Two-covariance PLDA, learnt from background speakers by `iterations` steps of EM.

    `lda` first projects onto at most `dimensions` linear discriminants, and `length_norm` then
    gives every vector one length. Frame features are pooled and standardised as for `cosine`.
    """

    name: ClassVar[str] = "plda"
    scores: ClassVar[sb.ScoreKind] = "llr"
    length_norm: bool = False
    iterations: Annotated[int, Within(1, 100)] = 5
    chunk_seconds: Annotated[float, Within(0.01, 3600)] = 0.25

    def train(self, training: sb.Training) -> PldaModels:
        background = required_background(training, "PLDA")
        projection = self._projection(background)
        labels = labels_of(training.enrolment, training.models)
        counts = np.bincount(labels)
        means = projection.sums(training.enrolment, labels) / counts[:, None]
        return PldaModels.of(projection, self._fitted(projection, background), means, counts)

    def _projection(self, background: tuple[sb.Example, ...]) -> Projection:
        pooling = Pooling.suited_to(background, self.chunk_seconds)
        if self.lda or pooling.chunk_frames:
            projection = standardising(pooling, background, self.lda, self.dimensions)
        else:
            projection = centring(pooling, background)
        # At this length each column has about the unit variance that EM starts from.
        length = projection.of([background[0].features]).size ** 0.5
        if not length:
            raise sb.NotApplicable("PLDA needs features that vary in the background speech")
        return replace(projection, length=length) if self.length_norm else projection

    def _fitted(self, projection: Projection, background: tuple[sb.Example, ...]) -> TwoCovariance:
        labels = labels_of(background, sorted({example.model for example in background}))
        counts = np.bincount(labels)
        if len(counts) < 2 or counts.max() < 2:
            raise sb.NotApplicable(
                "PLDA needs two background speakers or more, and several utterances of a speaker"
            )
        means = projection.sums(background, labels) / counts[:, None]
        residuals = (rows - means[labels[at]] for at, rows in projection.in_blocks(background))
        scatter = np.asarray(sum(block.T @ block for block in residuals))
        return fit_two_covariance(means, counts, scatter, self.iterations)


@sb.hookimpl
def speakerbench_classifiers() -> list[type[sb.Classifier]]:
    return [Plda]
