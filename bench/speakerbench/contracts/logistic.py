"""Logistic regression from scores to log-likelihood ratios, for calibration and for fusion.

Brümmer and others, "Fusion of Heterogeneous Speaker Recognition Systems in the STBU Submission
for the NIST Speaker Recognition Evaluation 2006", 2007, doi:10.1109/TASL.2007.902870.
"""

import numpy as np

from speakerbench.contracts.arrays import Float64, Mask

_MOST_STEPS = 100
_LEAST_GAIN = 1e-12
# The odds of a weight this large, for an input of unit variance, rest on no observed error.
_RUNAWAY_WEIGHT = 100


def fit_logistic(inputs: Float64, target: Mask, prior: float = 0.5) -> tuple[Float64, float]:
    """Fit the logistic regression that turns scores into log-likelihood ratios.

    There is no penalty. Where the inputs separate the classes the weights would be infinite, so the
    labels are then softened as by Platt (1999), as if one more trial were wrong.

    Args:
        inputs: A row for each trial, and a column for each score or quality measure.
        target: Whether each trial is a target trial.
        prior: The weight of all target trials together. Non-target trials have the rest.

    Returns:
        `weights` and `offset`, such that `inputs @ weights + offset` is a log-likelihood ratio.
    """
    mean, scale = inputs.mean(axis=0), inputs.std(axis=0)
    scale[np.ptp(inputs, axis=0) == 0] = np.inf
    design = np.column_stack(((inputs - mean) / scale, np.ones(len(inputs))))
    counts = np.where(target, target.sum(), (~target).sum())
    shares = np.where(target, prior, 1 - prior) / counts
    fitted = _newton(design, target.astype(np.float64), shares)
    odds = design @ fitted
    if odds[target].min() > odds[~target].max() or abs(fitted).max() > _RUNAWAY_WEIGHT:
        fitted = _newton(design, np.where(target, counts + 1, 1) / (counts + 2), shares)
    weights = fitted[:-1] / scale
    return weights, float(fitted[-1] - mean @ weights - np.log(prior / (1 - prior)))


def _newton(design: Float64, labels: Float64, shares: Float64) -> Float64:
    def cross_entropy(weights: Float64) -> float:
        odds = design @ weights
        return float(shares @ (np.logaddexp(0, odds) - labels * odds))

    weights = np.zeros(design.shape[1])
    loss = cross_entropy(weights)
    for _ in range(_MOST_STEPS):
        chances = (1 + np.tanh(design @ weights / 2)) / 2
        curvature = (design.T * (shares * chances * (1 - chances))) @ design
        # By least squares, since two fused systems may be one and the same.
        step = np.linalg.lstsq(curvature, (shares * (labels - chances)) @ design, rcond=1e-12)[0]
        while (lower := cross_entropy(weights + step)) > loss:
            step /= 2
        weights, gain, loss = weights + step, loss - lower, lower
        if gain < _LEAST_GAIN:
            break
    return weights
