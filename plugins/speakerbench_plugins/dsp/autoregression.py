"""Autoregressive coefficients: x[n] ≈ a1·x[n−1] + … + ap·x[n−p], in float64.

Every estimator starts from the p + 1 lagged products, and none passes over the samples again. For
Burg's that is the recursion of Vos, "A Fast Implementation of Burg's Method", 2013.
"""

from typing import Literal, TypeAlias

import numpy as np

import speakerbench as sb
from speakerbench_plugins.kernels.jit import fast_kernel, inner_kernel, kernel, read_only

Estimator: TypeAlias = Literal["least_squares", "burg", "yule_walker"]

# A prediction error this far below the energy is rounding: higher orders have nothing to fit.
_NEGLIGIBLE = 1e-13
_NO_WINDOW = np.empty(0)


def fit_frames(
    samples: sb.Float32,
    length: int,
    hop: int,
    order: int,
    estimator: Estimator,
    window: sb.Float64 = _NO_WINDOW,
) -> sb.Float64:
    """A row for each whole frame, minus its mean and then windowed. Silence gives zeros."""
    if length <= order:
        raise ValueError(f"order {order} needs more than {length} samples")
    if len(window) not in (0, length):
        raise ValueError(f"a window of {len(window)} does not fit frames of {length} samples")
    count = max(0, (len(samples) - length) // hop + 1)
    products, ends = np.empty((count, order + 1)), np.empty((count, 2 * order + 2))
    _measure_frames(read_only(samples), hop, window, np.empty(length), products, ends)
    rows = np.zeros((count, order))
    if estimator == "yule_walker":
        _levinson(products, rows)
    else:
        solve = {"burg": _burg, "least_squares": _least_squares}[estimator]
        solve(ends, products, np.empty((order + 1, order + 2)), rows)
    return rows


@fast_kernel
def _measure_frames(
    samples: sb.Float32,
    hop: int,
    window: sb.Float64,
    frame: sb.Float64,
    products: sb.Float64,
    ends: sb.Float64,
) -> None:
    """All that an estimator needs of a frame: its lagged products, and the samples at its ends."""
    length, lags = len(frame), products.shape[1]
    for index in range(len(products)):
        part, total = samples[index * hop :], 0.0
        for i in range(length):
            total += part[i]
        # Rounded to the samples' precision, the mean of a constant is that constant.
        mean = np.float64(np.float32(total / length))
        for i in range(length):
            frame[i] = part[i] - mean
        for i in range(len(window)):
            frame[i] *= window[i]
        for lag in range(lags):
            later, total = frame[lag:], 0.0
            for i in range(len(later)):
                total += frame[i] * later[i]
            products[index, lag] = total
            ends[index, lag], ends[index, lags + lag] = frame[lag], frame[length - lags + lag]


@kernel
def _levinson(all_products: sb.Float64, rows: sb.Float64) -> None:
    for row in range(len(rows)):
        products, a = all_products[row], rows[row]
        error = products[0]
        for m in range(len(a)):
            if error <= _NEGLIGIBLE * products[0]:
                break
            unexplained = products[m + 1]
            for i in range(m):
                unexplained -= a[i] * products[m - i]
            reflection = unexplained / error
            _raise_order(a, m, reflection)
            error *= 1 - reflection * reflection


@inner_kernel
def _raise_order(a: sb.Float64, order: int, reflection: float) -> None:
    for i in range((order + 1) // 2):
        low, high = a[i], a[order - 1 - i]
        a[i], a[order - 1 - i] = low - reflection * high, high - reflection * low
    a[order] = reflection


@kernel
def _burg(ends: sb.Float64, all_products: sb.Float64, work: sb.Float64, rows: sb.Float64) -> None:
    """`g` is the forward-and-backward covariance matrix times [1, −a]; `r` is its newest row."""
    for row in range(len(rows)):
        x, products, a = ends[row], all_products[row], rows[row]
        g, r, last = work[0], work[1], len(x) - 1
        g[0], g[1] = 2 * products[0] - x[0] ** 2 - x[last] ** 2, 2 * products[1]
        r[0] = g[1]
        for m in range(len(a)):
            cross, error = g[m + 1], g[0]
            for i in range(m):
                cross -= a[i] * g[m - i]
                error -= a[i] * g[i + 1]
            if error <= _NEGLIGIBLE * products[0]:
                break
            reflection = min(1.0, max(-1.0, cross / error))
            _raise_order(a, m, reflection)
            order = m + 1
            if order == len(a):
                break
            for i in range(m, -1, -1):
                r[i + 1] = r[i] - x[i] * x[order] - x[last - i] * x[last - order]
            r[0] = newest = 2 * products[order + 1]
            head, tail = x[order], x[last - order]
            for i in range(order):
                head -= a[i] * x[m - i]
                tail -= a[i] * x[last - m + i]
                newest -= a[i] * r[i + 1]
            for i in range(order // 2 + 1):
                low, high = g[i], g[order - i]
                g[i], g[order - i] = low - reflection * high, high - reflection * low
            for i in range(order + 1):
                g[i] -= head * x[order - i] + tail * x[last - order + i]
            g[order + 1] = newest


@kernel
def _least_squares(
    ends: sb.Float64, all_products: sb.Float64, sums: sb.Float64, rows: sb.Float64
) -> None:
    """The covariance method: `sums[i, j]` is Σ x[n−i]·x[n−j] from n = p on, for i ≤ j."""
    for row in range(len(rows)):
        x, products, a = ends[row], all_products[row], rows[row]
        order, count = len(a), len(x)
        for lag in range(order + 1):
            total = products[lag]
            for n in range(lag, order):
                total -= x[n] * x[n - lag]
            for i in range(order + 1 - lag):
                sums[i, i + lag] = total
                if i + lag < order:
                    total += x[order - 1 - i] * x[order - 1 - i - lag]
                    total -= x[count - 1 - i] * x[count - 1 - i - lag]
        # Symmetric elimination. A lag that the earlier ones explain keeps a coefficient of 0.
        floor = _NEGLIGIBLE * products[0]
        for i in range(1, order + 1):
            if sums[i, i] > floor:
                for j in range(i + 1, order + 1):
                    factor = sums[i, j] / sums[i, i]
                    sums[0, j] -= factor * sums[0, i]
                    for k in range(j, order + 1):
                        sums[j, k] -= factor * sums[i, k]
        for i in range(order, 0, -1):
            if sums[i, i] > floor:
                total = sums[0, i]
                for j in range(i + 1, order + 1):
                    total -= sums[i, j] * a[j - 1]
                a[i - 1] = total / sums[i, i]


def model_cepstra(coefficients: sb.Float64, count: int) -> sb.Float32:
    """c1..c`count` of the all-pole filter of each row."""
    lags = np.zeros((count, len(coefficients)))
    lags[: coefficients.shape[1]] = coefficients.T[:count]
    orders = np.arange(1, count + 1)[:, None]
    weighted = lags * orders
    for n in range(1, count):
        weighted[n] += np.einsum("kf,kf->f", weighted[:n], lags[n - 1 :: -1])
    return np.ascontiguousarray((weighted / orders).T, np.float32)
