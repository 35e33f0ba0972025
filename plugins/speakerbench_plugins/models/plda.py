"""The two-covariance model: a speaker is Gaussian about the mean, and their speech about them.

Sizov, Lee and Kinnunen, "Unifying Probabilistic Linear Discriminant Analysis Variants in Biometric
Authentication", 2014, doi:10.1007/978-3-662-44415-3_47.
"""

from dataclasses import dataclass

import numpy as np

import speakerbench as sb

# Where no speaker's speech varies, EM would take the variance to zero and the scores to infinity.
_LEAST_VARIANCE_RATIO = 1e-10


@dataclass(frozen=True, eq=False)
class TwoCovariance:
    """`(vector − mean) @ basis` varies by 1 within a speaker, and by `between` among speakers."""

    mean: sb.Float64
    basis: sb.Float64
    between: sb.Float64

    def coordinates(self, vectors: sb.Float64) -> sb.Float64:
        return (vectors - self.mean) @ self.basis

    def uncertainty(self, counts: sb.Indices) -> sb.Float64:
        """The posterior variances of a speaker who was heard so many times, a row for each."""
        return np.asarray(self.between / (counts[:, None] * self.between + 1))


def fit_two_covariance(
    means: sb.Float64, counts: sb.Indices, scatter: sb.Float64, iterations: int
) -> TwoCovariance:
    """EM from identity matrices, given each speaker's mean and count, and the scatter about those.

    Each step works in the last one's basis, where every posterior covariance is diagonal.
    """
    width = means.shape[1]
    model = TwoCovariance(means.mean(axis=0), np.eye(width), np.ones(width))
    for _ in range(iterations):
        observed, uncertainty = model.coordinates(means), model.uncertainty(counts)
        speakers = counts[:, None] * uncertainty * observed
        residuals = observed - speakers
        between = speakers.T @ speakers + np.diag(uncertainty.sum(axis=0))
        within = (counts * residuals.T) @ residuals + np.diag(counts @ uncertainty)
        within += model.basis.T @ scatter @ model.basis
        rotation, variances = _diagonalised(within / counts.sum(), between / len(counts))
        model = TwoCovariance(model.mean, model.basis @ rotation, variances)
    return model


def _diagonalised(within: sb.Float64, between: sb.Float64) -> tuple[sb.Float64, sb.Float64]:
    """The basis that makes `within` the identity and `between` diagonal, and that diagonal."""
    variances, axes = np.linalg.eigh(within)
    whitening = axes / np.sqrt(variances.clip(_LEAST_VARIANCE_RATIO * variances[-1]))
    variances, axes = np.linalg.eigh(whitening.T @ between @ whitening)
    return whitening @ axes, variances.clip(0)
