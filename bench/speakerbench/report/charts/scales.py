"""From values to positions along an axis, and the ticks that label it."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from speakerbench.contracts.arrays import Float64, Mask
from speakerbench.report.charts.kinds import Axis

_PROBIT_TICKS = (0.0001, 0.001, 0.01, 0.05, 0.2, 0.5, 0.8, 0.95, 0.99)
_probit = np.vectorize(NormalDist().inv_cdf, otypes=[np.float64])


@dataclass(frozen=True)
class Scale:
    axis: Axis
    limits: tuple[float, float]
    ticks: tuple[float, ...]

    def place(self, values: ArrayLike, start: float, end: float) -> Float64:
        """Positions from `start` to `end`. What lies beyond the limits is drawn at the edge."""
        inside = np.clip(np.array(values, np.float64, ndmin=1), min(self.limits), max(self.limits))
        first, last = self._warp(np.array(self.limits, dtype=np.float64))
        positions: Float64 = start + (self._warp(inside) - first) / (last - first) * (end - start)
        return positions

    def holds(self, values: ArrayLike) -> Mask:
        numbers = np.array(values, np.float64, ndmin=1)
        return (numbers >= min(self.limits) - 1e-6) & (numbers <= max(self.limits) + 1e-6)

    def text(self, value: float) -> str:
        shown = 100 * value if self.axis.scale in ("percent", "probit") else value
        return f"{float(f'{shown:.4g}') + 0.0:g}".replace("-", "−")

    def _warp(self, values: Float64) -> Float64:
        if self.axis.scale == "probit":
            return np.where(np.isnan(values), np.nan, _probit(np.nan_to_num(values, nan=0.5)))
        return np.log(values) if self.axis.scale == "log" else values


def fit_scale(axis: Axis, data: Iterable[ArrayLike | None]) -> Scale:
    values = np.concatenate([[], *(np.ravel(part) for part in data if part is not None)])
    values = values[np.isfinite(values)]
    if axis.scale == "probit":
        limits = axis.limits or (0.001, 0.8)
        return Scale(axis, limits, _within(_PROBIT_TICKS, limits))
    if axis.scale == "log":
        return _logarithmic(axis, values[values > 0])
    low, high = sorted(axis.limits or ((values.min(), values.max()) if len(values) else (0, 1)))
    if high - low < 1e-9:
        margin = 0.01 if axis.scale == "percent" else 1.0
        low, high = (low - margin, high) if high > 0 else (low, high + margin)
    decade = 10.0 ** math.floor(math.log10((high - low) / 6))
    step = next(decade * n for n in (1, 2, 5, 10, 20) if (high - low) / (decade * n) <= 6.001)
    first, last = math.floor(low / step + 1e-6), math.ceil(high / step - 1e-6)
    limits = axis.limits or (first * step, last * step)
    return Scale(axis, limits, _within((n * step for n in range(first, last + 1)), limits))


def _logarithmic(axis: Axis, values: Float64) -> Scale:
    low, high = axis.limits or ((values.min() / 1.2, values.max() * 1.2) if len(values) else (1, 9))
    decades = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    steps = (1, 1.5, 2, 3, 5, 7) if high / low < 6 else (1, 2, 5) if high / low < 150 else (1,)
    ticks = [step * 10.0**decade for decade in decades for step in steps]
    limits = axis.limits or (
        max((tick for tick in ticks if tick <= low), default=low),
        min((tick for tick in ticks if tick >= high), default=high),
    )
    return Scale(axis, limits, _within(ticks, limits))


def _within(ticks: Iterable[float], limits: tuple[float, float]) -> tuple[float, ...]:
    return tuple(tick for tick in ticks if min(limits) - 1e-12 <= tick <= max(limits) + 1e-12)
