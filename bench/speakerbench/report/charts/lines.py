"""Lay out curves and scatter plots."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from speakerbench.contracts.arrays import Float64
from speakerbench.report.charts.kinds import LineChart, Plot, Series
from speakerbench.report.charts.marks import Drawing, Mark, Point, Shape, Text, fitted
from speakerbench.report.charts.palette import MUTED, PAPER, RULE, style_of
from speakerbench.report.charts.scales import Scale, fit_scale


@dataclass(frozen=True)
class _Frame:
    x: Scale
    y: Scale
    left: float
    right: float
    top: float
    bottom: float


def line_panels(chart: LineChart) -> list[Drawing]:
    series = [one for plot in chart.plots for one in plot.series]
    x = fit_scale(chart.x, (one.x for one in series))
    y = fit_scale(chart.y, (part for one in series for part in (one.y, one.low, one.high)))
    width, height = (470, 340) if len(chart.plots) == 1 else (360, 280)
    top = 30 if any(plot.title for plot in chart.plots) else 12
    frame = _Frame(x, y, 54, width - 16, top, height - 44)
    return [Drawing(width, height, list(_plot(chart, plot, frame))) for plot in chart.plots]


def legend_keys(chart: LineChart) -> dict[str, Drawing]:
    """A sample of each named series' line and marker."""
    series = [one for plot in chart.plots for one in plot.series]
    named = {one.name: one.style for one in series if one.style is not None}
    styles: dict[str, int | None] = dict(sorted(named.items(), key=lambda entry: entry[1]))
    crowd = {one.name for one in series} - set(named)
    if crowd:
        styles["1 other" if len(crowd) == 1 else f"{len(crowd):,} others"] = None
    return {name: _key(chart, number) for name, number in styles.items()}


def _key(chart: LineChart, number: int | None) -> Drawing:
    style = style_of(number)
    marks = []
    if chart.joined:
        marks.append(Shape([(0, 7), (30, 7)], style.colour, width=1.8, dash=style.dash))
    if not chart.joined or (chart.markers and number is not None):
        marks.append(Shape(style.marker(15, 7), PAPER, style.colour, width=0.6))
    return Drawing(30, 14, marks)


def _plot(chart: LineChart, plot: Plot, frame: _Frame) -> Iterator[Mark]:
    if plot.title:
        title = fitted(plot.title, frame.right - frame.left, 13)
        yield Text(frame.left, 17, title, size=13, tip=plot.title)
    yield from _axes(frame)
    # The first style is painted last, over the others.
    ordered = sorted(plot.series, key=lambda one: -np.inf if one.style is None else -one.style)
    named = sum(one.style is not None for one in ordered)
    for series in ordered:
        yield from _intervals(chart, series, frame, opacity=0.15 if named <= 3 else 0.06)
    for series in ordered:
        yield from _points(chart, series, frame)


def _axes(frame: _Frame) -> Iterator[Mark]:
    left, right, top, bottom = frame.left, frame.right, frame.top, frame.bottom
    for tick, x in zip(frame.x.ticks, frame.x.place(frame.x.ticks, left, right), strict=True):
        yield Shape([(x, top), (x, bottom)], RULE)
        yield Text(x, bottom + 17, frame.x.text(tick), "middle", 11, MUTED)
    for tick, y in zip(frame.y.ticks, frame.y.place(frame.y.ticks, bottom, top), strict=True):
        yield Shape([(left, y), (right, y)], RULE)
        yield Text(left - 8, y + 4, frame.y.text(tick), "end", 11, MUTED)
    yield Shape([(left, top), (left, bottom), (right, bottom)], MUTED, width=0.8)
    yield Text((left + right) / 2, bottom + 36, fitted(frame.x.axis.label, right - left), "middle")
    yield Text(14, (top + bottom) / 2, fitted(frame.y.axis.label, bottom), "middle", angle=90)


def _intervals(chart: LineChart, series: Series, frame: _Frame, opacity: float) -> Iterator[Mark]:
    if series.low is None or series.high is None or series.style is None:
        return
    colour = style_of(series.style).colour
    x = frame.x.place(series.x, frame.left, frame.right)
    lows = _stretches(x, frame.y.place(series.low, frame.bottom, frame.top))
    highs = _stretches(x, frame.y.place(series.high, frame.bottom, frame.top))
    for low, high in zip(lows, highs, strict=True):
        if chart.joined and len(low) > 1:
            yield Shape([*low, *high[::-1]], fill=colour, opacity=opacity, series=series.name)
        else:
            for bar in zip(low, high, strict=True):
                yield Shape(bar, colour, width=1.4, opacity=0.6, series=series.name)


def _points(chart: LineChart, series: Series, frame: _Frame) -> Iterator[Mark]:
    style, name, named = style_of(series.style), series.name, series.style is not None
    x = frame.x.place(series.x, frame.left, frame.right)
    y = frame.y.place(series.y, frame.bottom, frame.top)
    if chart.joined:
        # A curve that leaves the frame stops at its edge, and does not run along it.
        inside = np.pad(frame.x.holds(series.x) & frame.y.holds(series.y), 1)
        for line in _stretches(x, np.where(inside[:-2] | inside[1:-1] | inside[2:], y, np.nan)):
            width, opacity = (1.8, 1.0) if named else (0.9, 0.6)
            yield Shape(line, style.colour, None, width, style.dash, opacity, name, tip=name)
    if not chart.joined or (chart.markers and named):
        for at in np.flatnonzero(np.isfinite(x + y)):
            tip = (
                f"{name}: {frame.y.axis.label} {frame.y.text(np.ravel(series.y)[at])}, "
                f"{frame.x.axis.label} {frame.x.text(np.ravel(series.x)[at])}"
            )
            marker = style.marker(x[at], y[at], 4.6 if named and not chart.joined else 3.6)
            yield Shape(marker, PAPER, style.colour, width=0.6, series=name, tip=tip)


def _stretches(x: Float64, y: Float64) -> list[list[Point]]:
    """The runs of points between gaps."""
    present = np.flatnonzero(np.isfinite(x + y))
    runs = np.split(present, np.flatnonzero(np.diff(present) > 1) + 1)
    return [list(zip(x[run].tolist(), y[run].tolist(), strict=True)) for run in runs if len(run)]
