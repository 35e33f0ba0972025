"""Paints columns of rows on one time axis."""

import io
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from speakerbench.commands.show.columns import Decisions, Message, PictureRow, Waveform
from speakerbench.commands.show.thinning import MOST_STEPS, thinned
from speakerbench.contracts.arrays import Float64, Seconds
from speakerbench.contracts.panels import Curves, Heatmap, Spans
from speakerbench.report.charts.palette import CROWD, MUTED
from speakerbench.report.charts.style import styled, user_settings
from speakerbench.report.charts.text import em, fitted, spelt
from speakerbench.report.escape import printable

SIGNATURE = "speakerbench show"
"""In every picture's metadata, which tells it from a user's own file."""

_PLAIN, _MARKED = "C0", "C1"
_DOTS_PER_INCH = 130
_LEFT_INCHES, _RIGHT_INCHES, _TOP_INCHES, _BOTTOM_INCHES, _GAP_INCHES = 1.35, 0.7, 0.7, 0.5, 0.32
_LONGEST_TICK = 85
_STYLE = {
    "axes.grid": False, "axes.titlesize": "medium", "axes.titlepad": 3, "axes.edgecolor": CROWD,
    "axes.spines.top": True, "axes.spines.right": True, "axes.formatter.useoffset": False,
    "xtick.bottom": True, "ytick.left": True, "xtick.major.pad": 3, "ytick.major.pad": 3,
}  # fmt: skip


def picture(
    title: str,
    columns: Sequence[tuple[str, Sequence[Sequence[PictureRow]]]],
    start: Seconds,
    seconds: Seconds,
    format_: str,
) -> bytes:
    """Each column is a heading and groups of rows, whose times count from `start`."""
    groups = zip_longest(*(groups for _, groups in columns), fillvalue=())
    lines = [line for group in groups for line in zip_longest(*group)]
    heights = [max(_inches(row) for row in line if row) for line in lines]
    plot_width = (9.0, 5.6, 4.6)[min(len(columns), 3) - 1]
    pitch = _LEFT_INCHES + plot_width + _RIGHT_INCHES
    width = pitch * len(columns)
    height = _TOP_INCHES + sum(heights) + _GAP_INCHES * len(lines) + _BOTTOM_INCHES
    points = 72 * plot_width
    peak = max(
        (float(np.abs(r.audio.samples).max()) for r in lines[0] if isinstance(r, Waveform)),
        default=0.0,
    )
    with styled(_STYLE | user_settings()):
        figure = Figure((width, height))
        heading: dict[str, Any] = {"weight": "bold", "transform": figure.dpi_scale_trans}
        figure.text(
            _LEFT_INCHES, height - 0.3, _text(title, 0.6 * points), size="x-large", **heading
        )
        for position, (name, _) in enumerate(columns):
            left, top = position * pitch + _LEFT_INCHES, height - _TOP_INCHES
            figure.text(left, top + 0.05, _text(name, 0.7 * points), size="large", **heading)
            drawn = []
            for line, inches in zip(lines, heights, strict=True):
                top -= _GAP_INCHES + inches
                if line[position]:
                    box = left / width, top / height, plot_width / width, inches / height
                    drawn.append(figure.add_axes(box))
                    _Painter(drawn[-1], start, seconds, points, peak).paint(line[position])
            drawn[-1].set_xlabel("Time (s)")
            drawn[-1].tick_params(labelbottom=True)
        content = io.BytesIO()
        metadata = {"Creator": SIGNATURE, "CreationDate": None} if format_ == "pdf" else None
        metadata = metadata or {"Software": SIGNATURE}
        figure.savefig(content, format=format_, dpi=_DOTS_PER_INCH, metadata=metadata)
    return content.getvalue()


def _inches(row: PictureRow) -> float:
    match row:
        case Decisions():
            return 0.1 + 0.22 * len(row.speech)
        case Curves():
            return max(0.8, 0.3 * len(np.asarray(row.values)))
        case Heatmap():
            return 1.3
        case Waveform():
            return 0.9
    return 0.4


def _text(text: str, points: float) -> str:
    return fitted(spelt(printable(text)), points)


@dataclass(frozen=True)
class _Painter:
    axes: Axes
    start: Seconds
    seconds: Seconds
    points: float
    """The width of the axes."""
    peak: float
    """Of the loudest waveform, so that all share one scale."""

    def paint(self, row: PictureRow) -> None:
        self.axes.set_yticks([])
        match row:
            case Waveform():
                self._waveform(row)
            case Decisions():
                self._decisions(row)
            case Curves():
                self._curves(row)
            case Heatmap():
                self._heatmap(row)
            case Spans():
                self._spans(row)
            case Message():
                self._message(row)
        self.axes.set_title(_text(row.title, self.points))
        self.axes.set_xlim(self.start, self.start + self.seconds)
        self.axes.tick_params(axis="x", labelbottom=False, length=2)

    def _line(self, times: Any, values: Any, colour: str) -> None:
        self.axes.plot(self.start + times, values, color=colour, linewidth=0.6)

    def _waveform(self, row: Waveform) -> None:
        samples = row.audio.samples
        outline: Any = thinned(Curves("", np.arange(len(samples)) / row.audio.sample_rate, samples))
        self._line(outline.times, outline.values[0], rcParams["text.color"])
        reach = 1.05 * (self.peak or 1.0)
        self.axes.set_ylim(-reach, reach)
        self.axes.yaxis.set_major_locator(MaxNLocator(3, symmetric=True))

    def _decisions(self, row: Decisions) -> None:
        for level, (_, speech) in enumerate(row.speech):
            if speech is not None and len(speech):
                self._bars(speech.bounds, level, facecolor=_PLAIN)
            else:
                words = "no answer" if speech is None else "no speech"
                middle = self.start + self.seconds / 2
                self.axes.text(middle, level, words, color=MUTED, va="center", ha="center")
        self._name_levels([label for label, _ in row.speech])

    def _spans(self, row: Spans) -> None:
        bounds = np.reshape(row.spans, (-1, 2))
        # Neighbours may touch, so they differ in shade.
        self._bars(bounds[::2], 0, facecolor=CROWD)
        self._bars(bounds[1::2], 0, facecolor=MUTED)
        if row.marked is not None:
            self._bars(bounds[[row.marked]], 0, facecolor=_MARKED, edgecolor="k", hatch="////")
        self._name_levels([""])

    def _curves(self, row: Curves) -> None:
        values = np.asarray(row.values)
        for level, curve in enumerate(values):
            known = curve[np.isfinite(curve)]
            low, high = (known.min(), known.max()) if len(known) else (0.0, 0.0)
            shape = (curve - (low + high) / 2) / ((high - low) or 1.0)
            self._line(row.times, level - 0.92 * shape, _MARKED if level == row.marked else _PLAIN)
        names = list(row.labels or [""] * len(values))
        if row.marked is not None:
            names[row.marked] = f"▶ {names[row.marked]}"
        self._name_levels(names)

    def _heatmap(self, row: Heatmap) -> None:
        times, rows, values = (np.asarray(each) for each in (row.times, row.rows, row.values))
        if not np.isfinite(values).any():
            self._message(Message(row.title, "Nothing to draw."))
            return
        cells = _edges(self.start + times, self.seconds / 40), _edges(rows, 1.0), values.T
        # One click would otherwise take the brightest colours, and leave the speech dark.
        low, high = np.nanmin(values), np.nanquantile(values, 0.999, method="higher")
        high = high if high > low else np.nanmax(values)
        mesh = self.axes.pcolormesh(*cells, vmin=low, vmax=high, rasterized=True)
        self.axes.set_ylabel(_text(row.unit, _LONGEST_TICK))
        self.axes.yaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
        scale = self.axes.inset_axes((1 + 6 / self.points, 0, 6 / self.points, 1))
        self.axes.figure.colorbar(mesh, cax=scale, ticks=MaxNLocator(4))

    def _message(self, row: Message) -> None:
        lines = textwrap.wrap(row.text, int(1.5 * self.points / em()), max_lines=2, placeholder="…")
        text = "\n".join(_text(line, self.points) for line in lines)
        self.axes.text(0.01, 0.5, text, color=MUTED, va="center", transform=self.axes.transAxes)

    def _bars(self, bounds: Float64, level: int, **style: Any) -> None:
        spans = [(self.start + first, last - first) for first, last in bounds]
        # Thousands of shapes would make a PDF slow to open.
        is_dense = len(spans) > MOST_STEPS
        self.axes.broken_barh(spans, (level - 0.35, 0.7), rasterized=is_dense, **style)

    def _name_levels(self, names: Sequence[str]) -> None:
        self.axes.set_yticks(range(len(names)), [_text(name, _LONGEST_TICK) for name in names])
        self.axes.set_ylim(len(names) - 0.4, -0.6)
        self.axes.tick_params(axis="y", length=0, labelcolor=rcParams["text.color"])


def _edges(centres: Float64, lone_width: float) -> Float64:
    if len(centres) == 1:
        return np.array([centres[0] - lone_width / 2, centres[0] + lone_width / 2])
    middles = (centres[1:] + centres[:-1]) / 2
    first, last = 2 * centres[0] - middles[0], 2 * centres[-1] - middles[-1]
    return np.asarray(np.concatenate(([first], middles, [last])), np.float64)
