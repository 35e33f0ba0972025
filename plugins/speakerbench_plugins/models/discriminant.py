"""Linear discriminant analysis: class means under one pooled covariance."""

from dataclasses import dataclass

import numpy as np

import speakerbench as sb

# With fewer degrees of freedom a column than this, the covariance is too noisy to use as it is.
_AMPLE_FREEDOM = 5
_LEAST_SHRINKAGE = 1e-10
_LEAST_EIGENVALUE = 1e-8
_REFIT_SHARE = 500
_ROWS_AT_ONCE = 2048


@dataclass(frozen=True, eq=False)
class Discriminant:
    """`(vector − origin) @ whitening` is a point among `centres`, one a class, at unit variance."""

    origin: sb.Float64
    whitening: sb.Float64
    centres: sb.Float64

    def squared_distances(self, vector: sb.Float64, classes: sb.Indices) -> sb.Float64:
        offsets = self.centres[classes] - (vector - self.origin) @ self.whitening
        distances: sb.Float64 = np.einsum("ij,ij->i", offsets, offsets)
        return distances

    def errors(self, samples: sb.Float64, labels: sb.Indices) -> sb.Float64:
        """How much nearer another centre is than each sample's own: negative where it is right."""
        errors, norms = np.empty(len(samples)), (self.centres**2).sum(1)
        for start in range(0, len(samples), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            points = (samples[rows] - self.origin) @ self.whitening
            distances = norms - 2 * points @ self.centres.T
            own = np.arange(len(points)), labels[rows]
            errors[rows] = distances[own]
            distances[own] = np.inf
            errors[rows] -= distances.min(1)
        return errors


def fit_discriminant(
    samples: sb.Float64, labels: sb.Indices, shrinkage: float | None
) -> Discriminant:
    """`labels` rise from 0 with no gap. `shrinkage` is the weight of the covariance's diagonal.

    None keeps a regular covariance from ample samples, and shrinks another by Ledoit and Wolf.
    """
    means, scales, correlation = _pooled(samples, labels, shrinkage, _LEAST_EIGENVALUE)
    origin = means.mean(0)
    whitening = np.linalg.inv(np.linalg.cholesky(correlation)).T / scales[:, None]
    return Discriminant(origin, whitening, (means - origin) @ whitening)


def select_columns(
    samples: sb.Float64, labels: sb.Indices, shrinkage: float | None, level: float
) -> sb.Indices:
    """Backward stepwise analysis: drop the column with the least F to remove while that is under
    its `level` quantile. Needs two classes, and as many samples as classes and columns together.
    """
    from scipy.special import fdtri

    # Shrinking would distort the F tests, which drop a repeated column by themselves.
    means, scales, correlation = _pooled(samples, labels, shrinkage, -np.inf)
    count, classes = len(samples), len(means)
    between = ((means - samples.mean(0)) / scales) * np.sqrt(np.bincount(labels))[:, None]
    within = correlation * (count - classes)
    total = within + between.T @ between
    kept = np.arange(samples.shape[1])
    while len(kept) > 1:
        freedom = count - classes - len(kept) + 1
        # Inverted afresh: updating the inverses loses every digit when two columns are alike.
        block = np.ix_(kept, kept)
        wilks = np.diag(np.linalg.inv(total[block])) / np.diag(np.linalg.inv(within[block]))
        f_to_remove = (1 - wilks) / wilks * freedom / (classes - 1)
        weakest = int(f_to_remove.argmin())
        if f_to_remove[weakest] >= fdtri(classes - 1, freedom, level):
            break
        kept = np.delete(kept, weakest)
    return kept


def prune_samples(
    samples: sb.Float64, labels: sb.Indices, shrinkage: float | None, least_share: float
) -> sb.Indices:
    """The rows left by dropping the worst misclassified and refitting, until none may be dropped.

    Each class keeps `least_share` of its samples. A large set loses one in 500 at each refit, or
    the work would grow with the square of its size.
    """
    sizes = np.bincount(labels)
    spare = sizes - np.maximum(1, np.ceil(sizes * least_share).astype(np.intp))
    at_once = max(1, len(samples) // _REFIT_SHARE)
    kept = np.arange(len(samples))
    while True:
        left, classes = samples[kept], labels[kept]
        errors = fit_discriminant(left, classes, shrinkage).errors(left, classes)
        wrong = np.flatnonzero((errors >= 0) & (spare[classes] > 0))
        if not len(wrong):
            return kept
        dropped = []
        for row in wrong[np.argsort(-errors[wrong], kind="stable")[:at_once]]:
            if spare[classes[row]]:
                spare[classes[row]] -= 1
                dropped.append(row)
        kept = np.delete(kept, dropped)


def _pooled(
    samples: sb.Float64, labels: sb.Indices, shrinkage: float | None, least_eigenvalue: float
) -> tuple[sb.Float64, sb.Float64, sb.Float64]:
    """The class means, and the deviations and shrunk correlations within the classes."""
    sizes = np.bincount(labels)
    means = np.add.reduceat(samples, sizes.cumsum() - sizes) / sizes[:, None]
    residuals = samples - means[labels]
    freedom = max(1, len(samples) - len(means))
    variances, overall = (residuals**2).sum(0) / freedom, samples.var(0)
    # A column that never varies within a class, as with one sample each, borrows a scale.
    scales = np.sqrt(np.where(variances > 1e-10 * overall, variances, overall))
    scales[scales == 0] = 1
    residuals /= scales
    correlation = residuals.T @ residuals / freedom
    if shrinkage is None:
        ample = freedom >= _AMPLE_FREEDOM * len(scales)
        # Columns that are constant in each utterance, as in mfcc+ar, gain no rank from its chunks.
        sound = ample and (np.linalg.eigvalsh(correlation) > least_eigenvalue).all()
        shrinkage = 0.0 if sound else _ledoit_wolf(residuals, freedom)
    correlation *= 1 - max(shrinkage, _LEAST_SHRINKAGE)
    np.fill_diagonal(correlation, 1)
    return means, scales, correlation


def _ledoit_wolf(residuals: sb.Float64, freedom: int) -> float:
    """The estimated variance of the correlations over their squares: the best weight for 0."""
    count, squares = len(residuals), residuals**2
    moments = residuals.T @ residuals / count
    variances = (squares.T @ squares / count - moments**2) / freedom
    apart = ~np.eye(len(moments), dtype=np.bool_)
    size = float((moments[apart] ** 2).sum())
    # With two samples in one class the variances are 0, though next to nothing is known.
    return min(1.0, max(1 / freedom, float(variances[apart].sum()) / size)) if size else 1.0
