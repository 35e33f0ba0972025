"""Cuts audio into stretches of steady variance."""

import numpy as np

import speakerbench as sb
from speakerbench_plugins.kernels.jit import inner_kernel, kernel


@kernel
def steady_runs(variances: sb.Float64, usable: sb.Mask, block: int, z: float) -> sb.Indices:
    """Half-open runs of the usable blocks, each `block` samples long.

    A block joins a run while the chi-square intervals of their variances overlap. `z` is the normal
    quantile of the intervals' upper end.
    """
    runs = np.empty((len(variances), 2), np.intp)
    own_low, own_high = _interval(block - 1, z)
    found, total = 0, 0.0
    for index in range(len(variances)):
        if not usable[index]:
            continue
        variance, joins = variances[index], False
        if found and runs[found - 1, 1] == index:
            size = index - runs[found - 1, 0]
            low, high = _interval(size * block - 1, z)
            pooled = total / size
            joins = variance * own_low <= pooled * high and pooled * low <= variance * own_high
        if not joins:
            runs[found, 0], total = index, 0.0
            found += 1
        runs[found - 1, 1] = index + 1
        total += variance
    return runs[:found]


@inner_kernel
def _interval(freedom: int, z: float) -> tuple[float, float]:
    """The ends as multiples of the estimate, by Wilson and Hilferty's chi-square quantiles."""
    spread = 2 / (9 * freedom)
    reach = z * spread**0.5
    return (1 - spread + reach) ** -3.0, max(1e-3, 1 - spread - reach) ** -3.0
