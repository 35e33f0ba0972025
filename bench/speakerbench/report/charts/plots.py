"""Each kind of chart, drawn on the axes that it is given, in matplotlib's current style."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import rcParams, ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PolyCollection
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike
from scipy import special

from speakerbench.report.charts.kinds import (
    Axis,
    HeatChart,
    IntervalChart,
    IntervalRow,
    LineChart,
    Plot,
)
from speakerbench.report.charts.palette import CROWD, DASHES, INK, MARKERS, MARKS, MUTED, shade
from speakerbench.report.charts.text import LITERAL, em, fitted, folded, spelt, text_width
from speakerbench.report.escape import printable

LONGEST_NAME_EMS = 32

_PROBIT_TICKS = 0.0001, 0.001, 0.01, 0.05, 0.2, 0.5, 0.8, 0.95, 0.99
_PROBIT = lambda rate: special.ndtri(np.clip(rate, 1e-9, 1 - 1e-9)), special.ndtr


def draw_lines(ax: Axes, chart: LineChart, plot: Plot) -> dict[Artist, str]:
    """Draw one of `chart.plots`, with axes that fit them all. Returns each mark's series name."""
    every = [series for each in chart.plots for series in each.series]
    _scale(ax, "x", chart.x, [series.x for series in every])
    _scale(ax, "y", chart.y, [part for s in every for part in (s.y, s.low, s.high)])
    _title(ax, plot.title)
    few = sum(series.style is not None for series in plot.series) <= 3
    marks: dict[Artist, str] = {}
    # The first style is drawn last, over the others.
    for series in sorted(plot.series, key=lambda s: -math.inf if s.style is None else -s.style):
        x, y = np.ravel(series.x), np.ravel(series.y)
        (line,) = ax.plot(x, y, **_line_style(chart, series.style))
        marks[line] = series.name
        for name, at in series.marked.items():
            # A rate of zero is infinitely far along a probit axis.
            place = np.clip(x[at], *ax.get_xlim()), np.clip(y[at], *ax.get_ylim())
            style = _mark_style(chart.marks.index(name), line.get_color())
            marks[ax.plot(*place, clip_on=False, zorder=3, **style)[0]] = series.name
        if series.low is None or series.high is None or series.style is None:
            continue
        low, high, colour = np.ravel(series.low), np.ravel(series.high), line.get_color()
        known = np.pad(np.isfinite(low + high), 1)
        lone = known[1:-1] & ~((known[:-2] | known[2:]) & chart.joined)
        if chart.joined:
            band = ax.fill_between(x, low, high, color=colour, alpha=0.15 if few else 0.06, lw=0)
            marks[band] = series.name
        if lone.any():
            marks[ax.vlines(x[lone], low[lone], high[lone], [colour], alpha=0.6)] = series.name
    return marks


def draw_legend(
    on: Axes | Figure, chart: LineChart, width: float = math.inf, **placement: Any
) -> Legend:
    """Name the series and marks of `chart`, on lines of `width` points.

    `placement` is passed to matplotlib's `legend`.
    """
    styles = [_line_style(chart, style) for style in chart.legend.values()]
    styles += [_mark_style(at, INK) for at in range(len(chart.marks))]
    keys = [Line2D([], [], **style) for style in styles]
    # Named afterwards, since matplotlib may drop a label that starts with an underscore.
    legend = on.legend(keys, ["name"] * len(keys), **placement)
    for label, name in zip(legend.get_texts(), [*chart.legend, *chart.marks], strict=True):
        label.set(text=folded(name, width, label.get_fontsize()), **LITERAL)
    return legend


def draw_intervals(ax: Axes, chart: IntervalChart, title: str, rows: Sequence[IntervalRow]) -> None:
    """Draw one of `chart.groups` as dots on their intervals, on an axis that fits them all."""
    ends = [(row.value, row.low, row.high) for _, group in chart.groups for row in group]
    _scale(ax, "x", chart.axis, [*ends, chart.reference])
    _title(ax, title)
    ax.set_ylim(len(rows) - 0.6, -0.6)
    ax.yaxis.set_visible(False)
    ax.spines["left"].set_visible(False)
    ax.grid(False)
    ax.tick_params(bottom=True, length=2, pad=2)
    levels, across = np.arange(len(rows)), ax.get_yaxis_transform()
    ax.hlines(levels, 0, 1, rcParams["grid.color"], transform=across, linewidth=0.6)
    if chart.reference is not None:
        ax.vlines([chart.reference] * len(rows), levels - 0.17, levels + 0.17, MUTED, linewidth=0.7)
    values, lows, highs = np.transpose([(row.value, row.low, row.high) for row in rows])
    ax.hlines(levels, lows, highs, "C0", linewidth=2.8, alpha=0.45)
    ax.plot(values, levels, color="C0", marker="o", linestyle="none")
    for level, row in enumerate(rows):
        room = _size(ax)[0] - text_width(row.text, "small") - em()
        # A long name takes two smaller lines, since cutting it may make two names alike.
        size = "medium" if text_width(name := printable(row.name)) <= room else "small"
        name = folded(fitted(name, 1.6 * room, size), room, size)
        ax.text(0, level - 0.27, name, transform=across, size=size, linespacing=1, **LITERAL)
        ax.text(1, level - 0.27, row.text, transform=across, ha="right", size="small", color=MUTED)


def draw_ranking(
    ax: Axes, chart: IntervalChart, title: str, rows: Sequence[IntervalRow], left: float
) -> None:
    """As `draw_intervals`, with names in the `left` points beside the axes, and values opposite."""
    ends = [(row.value, row.low, row.high) for _, group in chart.groups for row in group]
    _scale(ax, "x", chart.axis, [*ends, chart.reference])
    width, across = _size(ax)[0], ax.get_yaxis_transform()
    title = fitted(title, width + left)
    ax.set_title(title, x=-left / width, weight="bold", size="medium", **LITERAL)
    ax.set(ylim=(len(rows) - 0.4, -0.6), yticks=[])
    ax.spines["left"].set_visible(False)
    levels = np.arange(len(rows))
    values, lows, highs = np.transpose([(row.value, row.low, row.high) for row in rows])
    ax.hlines(levels, 0, 1, rcParams["grid.color"], transform=across, linewidth=0.5, zorder=1)
    ax.hlines(levels, lows, highs, "C0", linewidth=5.5, alpha=0.35)
    ax.plot(values, levels, color="C0", marker="o", markersize=4.4, linestyle="none")
    beside: dict[str, Any] = {"transform": across, "va": "center_baseline", **LITERAL}
    for level, row in enumerate(rows):
        ax.text(-left / width, level, fitted(row.name, left - em()), **beside)
        ax.text(1 + em() / width, level, row.text, color=MUTED, **beside)


def draw_heat_map(ax: Axes, chart: HeatChart) -> None:
    """Draw shaded cells, with their values if there is room, and otherwise with a colour bar."""
    values = np.asarray(chart.values, dtype=np.float64)
    height, width = np.divide(_size(ax)[::-1], values.shape) / em()
    ax.set(xlim=(0, values.shape[1]), ylim=(values.shape[0], 0), xticks=[], yticks=[])
    ax.spines[:].set(visible=chart.blank_zeros, color=rcParams["grid.color"])
    places = np.argwhere((values != 0) | (not chart.blank_zeros))
    shown = values[tuple(places.T)]
    colours = [("none", MUTED) if math.isnan(v) else shade(v, chart.limits) for v in shown]
    corners: Any = places[:, None, ::-1] + [(0, 0), (1, 0), (1, 1), (0, 1)]
    fills = [fill for fill, _ in colours]
    ax.add_collection(PolyCollection(corners, fc=fills, ec="white", lw=min(0.7, height / 2)))
    if width >= 1.5 and height >= 1:
        font: dict[str, Any] = {
            "ha": "center",
            "va": "center",
            "size": em() * min(0.9, width / 2.2),
        }
        for (row, column), value, (_, ink) in zip(places, shown, colours, strict=True):
            text = "–" if math.isnan(value) else f"{100 * value:.{int(width >= 3)}f}"
            ax.text(column + 0.5, row + 0.5, text, color=ink, **font)
        ax.set_xlabel(fitted(chart.label, max(_size(ax)[0], 20 * em())), **LITERAL)
    else:
        _colour_bar(ax, chart)
    left, top, slanted = heat_margins(chart, width * em())
    rows, columns = _heat_names(chart)
    for at in range(0, len(rows), math.ceil(1 / height)):
        ax.text(-0.4 / width, at + 0.5, rows[at], ha="right", va="center", **LITERAL)
    turn = {"rotation": 45, "rotation_mode": "anchor"} if slanted else {"ha": "center"}
    for at in range(0, len(columns), math.ceil(1.4 / width)):
        ax.text(at + 0.5, -0.5 / height, columns[at], **turn, **LITERAL)
    ax.set_ylabel(chart.row_title, labelpad=left)
    ax.set_title(chart.column_title, loc="center", pad=top + em())


def heat_margins(chart: HeatChart, cell_width: float) -> tuple[float, float, bool]:
    """The points that names need to the left and above, and whether those above are slanted."""
    left, longest = (max(map(text_width, map(spelt, names))) for names in _heat_names(chart))
    slanted = longest > cell_width - 0.3 * em()
    return left + em(), longest * math.sqrt(0.5) * slanted + em(), slanted


def _heat_names(chart: HeatChart) -> list[list[str]]:
    longest = LONGEST_NAME_EMS * em()
    return [[fitted(name, longest) for name in names] for names in (chart.rows, chart.columns)]


def _colour_bar(ax: Axes, chart: HeatChart) -> None:
    low, high = sorted(chart.limits)
    ramp = ListedColormap([shade(value, chart.limits)[0] for value in np.linspace(low, high, 25)])
    width, height = np.divide(_size(ax), em())
    bar = ax.inset_axes((0, -1.5 / height, 18 / width, 0.7 / height))
    shades = ScalarMappable(Normalize(100 * low, 100 * high), ramp)
    ax.figure.colorbar(shades, bar, orientation="horizontal").set_label(chart.label, **LITERAL)


def _line_style(chart: LineChart, number: int | None) -> dict[str, Any]:
    """The user's property cycle goes first, and ours supplies what it lacks."""
    if number is None:
        style: dict[str, Any] = {"color": CROWD, "lw": 0.6, "marker": "" if chart.joined else "."}
    else:
        cycle, at = list(rcParams["axes.prop_cycle"]), number % len(DASHES)
        style = {"linestyle": (0, DASHES[at]), "marker": MARKERS[at]} | cycle[number % len(cycle)]
    if not chart.joined:
        style["linestyle"] = "none"
    return style if chart.markers else style | {"marker": ""}


def _mark_style(number: int, colour: Any) -> dict[str, Any]:
    face = "none" if number else colour
    return {"linestyle": "none", "marker": MARKS[number], "color": colour, "mfc": face}


def _scale(ax: Axes, side: str, axis: Axis, data: Sequence[ArrayLike | None]) -> None:
    ruler = getattr(ax, f"{side}axis")
    if axis.scale == "probit":
        getattr(ax, f"set_{side}scale")("function", functions=_PROBIT)
    elif axis.scale == "log":
        ax.set(**{f"{side}scale": "log"})
        ruler.set_minor_locator(ticker.NullLocator())
    low, high = axis.limits or _limits(axis, data)
    ax.set(**{f"{side}lim": (low, high)})
    if axis.scale == "probit":
        ruler.set_major_locator(ticker.FixedLocator([t for t in _PROBIT_TICKS if low <= t <= high]))
    elif axis.scale == "log" and high >= 5 * low:  # A narrower one may have only one such tick.
        ruler.set_major_locator(ticker.LogLocator(subs=(1, 2, 5) if high < 150 * low else (1,)))
    else:
        ruler.set_major_locator(ticker.MaxNLocator(6, steps=[1, 2, 5, 10]))
    ruler.set_major_formatter(lambda value, _: axis.text(value))
    ruler.set_label_text(axis.label, **LITERAL)


def _limits(axis: Axis, data: Sequence[ArrayLike | None]) -> tuple[float, float]:
    if axis.scale == "probit":
        return 0.001, 0.8
    values = np.concatenate([[], *(np.ravel(part) for part in data if part is not None)])
    values = values[np.isfinite(values) & ((values > 0) | (axis.scale != "log"))]
    low, high = (values.min(), values.max()) if len(values) else (1, 1)
    if axis.scale == "log":
        return low / 1.2, high * 1.2
    if high - low < 1e-9:
        # Away from 0% and 100%, which no rate passes.
        step = 0.01 if axis.scale == "percent" else 1.0
        low, high = (low - step, high) if high > 0 else (low, high + step)
    return low - 0.04 * (high - low), high + 0.04 * (high - low)


def _title(ax: Axes, title: str) -> None:
    ax.set_title(fitted(title, _size(ax)[0], rcParams["axes.titlesize"]), **LITERAL)


def _size(ax: Axes) -> tuple[float, float]:
    """In points."""
    return 72 * ax.bbox.width / ax.figure.dpi, 72 * ax.bbox.height / ax.figure.dpi
