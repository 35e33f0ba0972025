"""A chart's numbers, from which the page reads values out and draws the reader's selection."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from speakerbench.report.charts.kinds import (
    Chart,
    IntervalChart,
    IntervalRow,
    LineChart,
    Series,
)


def readings(chart: Chart) -> dict[str, Any]:
    """What `templates/charts.js` reads. A heat map has no panel to read."""
    match chart:
        case LineChart():
            return {
                "x": vars(chart.x),
                "y": vars(chart.y),
                "joined": chart.joined,
                "markers": chart.markers,
                "marks": chart.marks,
                "panels": [[*map(_series, plot.series)] for plot in chart.plots],
            }
        case IntervalChart():
            panels = [[_row(row, at) for at, row in enumerate(rows)] for _, rows in chart.groups]
            return {"x": vars(chart.axis), "marks": [], "panels": panels}
    return {"panels": []}


def _series(series: Series) -> dict[str, Any]:
    parts = {"x": series.x, "y": series.y, "low": series.low, "high": series.high}
    numbers = {name: _rounded(part) for name, part in parts.items() if part is not None}
    return {"name": series.name, "style": series.style, "marked": series.marked} | numbers


def _row(row: IntervalRow, level: int) -> dict[str, Any]:
    series = Series(row.name, row.value, level, row.low, row.high)
    return _series(series) | {"subject": row.subject or row.name}


def _rounded(values: ArrayLike) -> list[float | None]:
    return [float(f"{v:.4g}") if math.isfinite(v) else None for v in np.ravel(values).tolist()]
