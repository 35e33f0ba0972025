"""Holds a panel to its contract, and cuts it down to what a picture can show."""

import numpy as np
from numpy.typing import ArrayLike

from speakerbench.contracts.arrays import Float64
from speakerbench.contracts.panels import Curves, Heatmap, Panel, Spans
from speakerbench.errors import ContractError

MOST_STEPS = 1500
MOST_CURVES = 24


def thinned(panel: object) -> Panel:
    """A copy made of float arrays, whose size does not grow with the audio's length."""
    match panel:
        case Curves():
            return _curves(panel)
        case Heatmap():
            return _heatmap(panel)
        case Spans():
            spans = np.asarray(panel.spans, np.float64).reshape(len(panel.spans), 2)
            _require(np.isfinite(spans).all(), panel, "finite times")
            _require(panel.marked in (None, *range(len(spans))), panel, "`marked` among its spans")
            return Spans(str(panel.title), tuple((a, b) for a, b in spans.tolist()), panel.marked)
    raise ContractError(f"a panel is sb.Curves, sb.Heatmap or sb.Spans, not {type(panel).__name__}")


def _curves(panel: Curves) -> Curves:
    """Each step keeps its lowest and its highest value, so no peak is lost."""
    times, values = _rising(panel.times, panel), np.atleast_2d(np.asarray(panel.values))
    _require(values.shape[1:] == times.shape, panel, "a value for each time in every curve")
    _require(0 < len(values) <= MOST_CURVES, panel, f"1 to {MOST_CURVES} curves")
    _require(len(panel.labels) in (0, len(values)), panel, "a label for each curve, or none")
    _require(panel.marked in (None, *range(len(values))), panel, "`marked` among its curves")
    if len(times) > 2 * MOST_STEPS:
        firsts = np.arange(MOST_STEPS) * len(times) // MOST_STEPS
        extremes = [bound.reduceat(values, firsts, axis=1) for bound in (np.fmin, np.fmax)]
        times, values = times[firsts].repeat(2), np.stack(extremes, 2).reshape(len(values), -1)
    labels = tuple(map(str, panel.labels))
    return Curves(str(panel.title), times, _finite_or_nan(values), labels, panel.marked)


def _heatmap(panel: Heatmap) -> Heatmap:
    times, rows = _rising(panel.times, panel), _rising(panel.rows, panel)
    values = np.asarray(panel.values)
    _require(values.shape == (len(times), len(rows)), panel, "values[time, row]")
    if len(times) > MOST_STEPS:
        times, values = _step_means(times, values)
    return Heatmap(str(panel.title), times, rows, _finite_or_nan(values), str(panel.unit))


def _step_means(times: Float64, values: Float64) -> tuple[Float64, Float64]:
    """Over equal steps of time. A step with no value is NaN, so a pause stays a pause."""
    edges = np.linspace(times[0], times[-1], MOST_STEPS + 1)
    steps, firsts = np.unique(edges[:-1].searchsorted(times, "right") - 1, return_index=True)
    known = np.isfinite(values)
    sums = np.add.reduceat(np.where(known, values, 0), firsts, dtype=np.float64)
    counts = np.add.reduceat(known, firsts, dtype=np.intp)
    means = np.full((MOST_STEPS, values.shape[1]), np.nan)
    means[steps] = sums / np.where(counts, counts, np.nan)
    return (edges[1:] + edges[:-1]) / 2, means


def _finite_or_nan(values: ArrayLike) -> Float64:
    numbers = np.asarray(values, np.float64)
    return np.where(np.isfinite(numbers), numbers, np.nan)


def _rising(coordinates: ArrayLike, panel: Panel) -> Float64:
    values = np.asarray(coordinates, np.float64)
    is_sound = values.ndim == 1 and np.isfinite(values).all() and (np.diff(values) >= 0).all()
    _require(is_sound, panel, "coordinates that are finite and rise")
    return values


def _require(holds: object, panel: Panel, what: str) -> None:
    if not holds:
        raise ContractError(f"the panel '{panel.title}' needs {what}")
