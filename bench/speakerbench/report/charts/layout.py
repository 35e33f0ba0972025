"""From a chart to its panels, and from those to one sheet."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from speakerbench.report.charts.heat import heat_panel
from speakerbench.report.charts.intervals import interval_panels
from speakerbench.report.charts.kinds import Chart, IntervalChart, LineChart
from speakerbench.report.charts.lines import legend_keys, line_panels
from speakerbench.report.charts.marks import Drawing, Mark, Placed, Text, fitted, text_width

_LEGEND_ROW, _LEGEND_SIZE, _MARGIN = 18, 11, 16


@dataclass(frozen=True)
class Layout:
    """A page wraps the panels to its own width. A file takes the `sheet`."""

    panels: Sequence[Drawing]
    legend: Mapping[str, Drawing]

    def sheet(self) -> Drawing:
        across = min(len(self.panels), 3 if len(self.panels) == 3 or len(self.panels) > 4 else 2)
        step = max(panel.width for panel in self.panels)
        marks: list[Mark] = []
        top = 0.0
        for first in range(0, len(self.panels), across):
            row = self.panels[first : first + across]
            marks += [Placed(at * step, top, panel) for at, panel in enumerate(row)]
            top += max(panel.height for panel in row)
        legend = self._legend(across * step - 2 * _MARGIN)
        marks.append(Placed(_MARGIN, top + 2, legend))
        return Drawing(across * step, top + legend.height + 6, marks)

    def _legend(self, width: float) -> Drawing:
        names = [fitted(name, width - 48, _LEGEND_SIZE) for name in self.legend]
        step = 48 + max((text_width(name, _LEGEND_SIZE) for name in names), default=0)
        across = max(1, int(width // step))
        marks: list[Mark] = []
        for at, (name, key) in enumerate(zip(names, self.legend.values(), strict=True)):
            x, y = at % across * step, at // across * _LEGEND_ROW
            marks += [Placed(x, y, key), Text(x + 36, y + 11, name, size=_LEGEND_SIZE)]
        return Drawing(width, -(-len(names) // across) * _LEGEND_ROW, marks)


def lay_out(chart: Chart) -> Layout:
    if isinstance(chart, LineChart):
        return Layout(line_panels(chart), legend_keys(chart))
    if isinstance(chart, IntervalChart):
        return Layout(interval_panels(chart), {})
    return Layout([heat_panel(chart)], {})
