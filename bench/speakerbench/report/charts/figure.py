"""A whole chart as a matplotlib figure, and as files. Lengths are in points.

The layout is worked out from the font's size, since matplotlib's own would draw everything twice.
"""

import io
import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.text import Text

from speakerbench.report.charts import plots
from speakerbench.report.charts.kinds import (
    Chart,
    HeatChart,
    IntervalChart,
    LineChart,
    RankingChart,
)
from speakerbench.report.charts.style import styled
from speakerbench.report.charts.svg import Annotation, annotated
from speakerbench.report.charts.text import em, folded, spelt, text_width, use_quickest_font
from speakerbench.report.escape import printable

# At 8 points, a panel fills an 80 mm column.
_PANEL_EMS = 28.3, 22
# At this size, a ranking fills a README's column.
_SCREEN_POINTS = 10
_ROW_EMS, _LONGEST_SIDE_EMS = 3, 120


def render(name: str, chart: Chart, settings: Mapping[str, Any]) -> tuple[bytes, bytes]:
    """The chart as SVG and as PDF, in the user's `settings`. Equal input gives equal bytes."""
    if isinstance(chart, RankingChart):
        settings = {"font.size": _SCREEN_POINTS, **settings}
    # Each figure of a page needs ids of its own.
    with styled({**settings, "svg.hashsalt": name}):
        sheet = Sheet(chart, settings.get("figure.figsize"))
        labels = [label for label in sheet.figure.findobj(Text) if label.get_visible()]
        for label in labels:
            use_quickest_font(label.get_fontproperties(), label.get_text())
        svg, pdf = io.BytesIO(), io.BytesIO()
        no_metadata = dict.fromkeys(("Creator", "Date", "Format", "Type"))
        sheet.figure.savefig(svg, format="svg", metadata=no_metadata)
        marked = annotated(svg.getvalue(), sheet.annotations())
        for label in labels:
            label.set_text(spelt(label.get_text()))
        sheet.figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return marked, pdf.getvalue()


class Sheet:
    """A chart's panels side by side, over their legend."""

    def __init__(
        self, chart: Chart, panel_inches: Sequence[float] | None = None, on: Figure | None = None
    ) -> None:
        self.figure = on or Figure(dpi=72)
        self.figure.set_layout_engine("none")
        self._notes: dict[str, Annotation] = {}
        self._keys: dict[Line2D, str] = {}
        width, height = np.multiply(*(panel_inches, 72) if panel_inches else (_PANEL_EMS, em()))
        match chart:
            case LineChart():
                self._lines(chart, width, height)
            case RankingChart():
                self._ranking(chart, 2 * width)
            case IntervalChart():
                self._intervals(chart, width)
            case HeatChart():
                self._heat_map(chart)

    def annotations(self) -> dict[str, Annotation]:
        """By each artist's id in the SVG. A legend knows its place only once it has been saved."""
        for key, name in self._keys.items():
            x, y = key.get_transform().transform(key.get_xydata()).mean(axis=0)
            box = x - 1.5 * em(), self.figure.bbox.height - y - em() / 2, 3 * em(), em()
            self._notes[str(key.get_gid())] = Annotation(key=name, box=box)
        for ax in self.figure.axes:
            left, _, width, height = ax.bbox.bounds
            box = left, self.figure.bbox.height - ax.bbox.y1, width, height
            frame = {"box": np.round(box, 2).tolist(), "x": ax.get_xlim(), "y": ax.get_ylim()}
            panel = str(ax.get_gid())
            self._notes[panel] = replace(self._notes[panel], frame=json.dumps(frame))
        return self._notes

    def _lines(self, chart: LineChart, width: float, height: float) -> None:
        across, size = _panels_across(len(chart.plots)), em(rcParams["legend.fontsize"])
        names = [*chart.legend, *chart.marks]
        key_room = size * (rcParams["legend.handlelength"] + 3)
        name_room = across * width - key_room
        longest = max((text_width(printable(name), size) for name in names), default=0)
        columns = max(1, int(across * width // (longest + key_room)))
        rows = -(-len(names) // columns)
        folds = sum(folded(name, name_room, size).count("\n") for name in names)
        below = size * (rows * (1.1 + rcParams["legend.labelspacing"]) + 1.25 * folds + 1)
        top = _title_room() if any(plot.title for plot in chart.plots) else em()
        left = 2.9 * em(rcParams["ytick.labelsize"]) + 1.9 * em(rcParams["axes.labelsize"])
        panels = self._panels(
            width, [height] * len(chart.plots), (left, top, 1.2 * em(), _axis_room()), below
        )
        # The crowd has its names alone, as its values would swell a large run's page.
        named = chart.legend
        for ax, plot in zip(panels, chart.plots, strict=True):
            for mark, name in plots.draw_lines(ax, chart, plot).items():
                points = np.asarray(mark.get_xydata() if isinstance(mark, Line2D) else ())
                tips = [
                    f"{name}: {chart.y.label} {chart.y.text(y)}, {chart.x.label} {chart.x.text(x)}"
                    for x, y in points
                    if chart.markers and name in named and np.isfinite(x + y)
                ]
                self._note(mark, Annotation(series=name, tips=tips))
        if chart.legend:
            legend = plots.draw_legend(
                self.figure, chart, name_room, loc="lower left", ncols=columns
            )
            self._keys = dict(zip(legend.get_lines(), names, strict=True))
            for key in self._keys:
                self._note(key, Annotation())

    def _intervals(self, chart: IntervalChart, width: float) -> None:
        margins = 1.3 * em(), _title_room(), 1.3 * em(), _axis_room()
        heights = [margins[1] + _ROW_EMS * em() * len(r) + margins[3] for _, r in chart.groups]
        for ax, group in zip(self._panels(width, heights, margins), chart.groups, strict=True):
            plots.draw_intervals(ax, chart, *group)

    def _ranking(self, chart: IntervalChart, width: float) -> None:
        rows = [row for _, group in chart.groups for row in group]
        left = min(max(text_width(printable(row.name)) for row in rows) + 2 * em(), 0.4 * width)
        right = max(text_width(row.text) for row in rows) + 2.5 * em()
        margins = left + 1.3 * em(), _title_room() + em(), right, _axis_room()
        heights = [margins[1] + 1.8 * em() * len(r) + margins[3] for _, r in chart.groups]
        panels = self._panels(width, heights, margins, across=1)
        for ax, group in zip(panels, chart.groups, strict=True):
            plots.draw_ranking(ax, chart, *group, left)

    def _heat_map(self, chart: HeatChart) -> None:
        columns, rows = len(chart.columns), len(chart.rows)
        width = em() * min(max(60 / columns, 1.1), 4, _LONGEST_SIDE_EMS / columns)
        height = min(1.8 * em(), width, em() * _LONGEST_SIDE_EMS / rows)
        left, top, slanted = plots.heat_margins(chart, width)
        right = max(top * slanted, (20 * em() - columns * width) / 2, em())
        left = max(left + 2 * em() * bool(chart.row_title), right * (not slanted))
        top, bottom = top + em() * (1 + 1.5 * bool(chart.column_title)), 5 * em()
        whole = left + columns * width + right, [top + rows * height + bottom]
        plots.draw_heat_map(self._panels(*whole, (left, top, right, bottom))[0], chart)

    def _panels(
        self,
        width: float,
        heights: Sequence[float],
        margins: tuple[float, float, float, float],
        below: float = 0,
        across: int = 0,
    ) -> list[Axes]:
        """Size the figure, and add axes in rows. `margins` are left, top, right and bottom."""
        across, (left, top, right, bottom) = across or _panels_across(len(heights)), margins
        tops = np.cumsum(
            [0, *(max(heights[at:][:across]) for at in range(0, len(heights), across))]
        )
        whole = np.array([across * width, tops[-1] + below])
        self.figure.set_size_inches(*whole / 72)
        for at, height in enumerate(heights):
            x, y = at % across * width, tops[at // across]
            corner = x + left, whole[1] - y - height + bottom
            size = width - left - right, height - top - bottom
            ax = self.figure.add_axes(tuple(np.ravel([corner, size] / whole)))
            self._note(ax, Annotation(box=(x, y, width, height)))
        return self.figure.axes

    def _note(self, artist: Artist, annotation: Annotation) -> None:
        artist.set_gid(name := f"mark-{len(self._notes)}")
        self._notes[name] = annotation


def _panels_across(count: int) -> int:
    """Two fill a paper's width, and three rows its height."""
    return min(count, 3 if count > 6 else 2)


def _title_room() -> float:
    return float(1.4 * em(rcParams["axes.titlesize"]) + rcParams["axes.titlepad"])


def _axis_room() -> float:
    return 1.9 * em(rcParams["xtick.labelsize"]) + 2 * em(rcParams["axes.labelsize"])
