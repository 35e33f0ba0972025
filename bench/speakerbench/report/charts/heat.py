"""Lay out a matrix as shaded cells."""

import math
from collections.abc import Iterator

import numpy as np

from speakerbench.report.charts.kinds import HeatChart
from speakerbench.report.charts.marks import (
    Drawing,
    Mark,
    Placed,
    Shape,
    Text,
    fitted,
    rectangle,
    text_width,
)
from speakerbench.report.charts.palette import MUTED, PAPER, RULE, shade

_SIZE, _KEY_WIDTH, _LONGEST_SIDE = 11, 200, 1400


def heat_panel(chart: HeatChart) -> Drawing:
    width = min(max(720 / len(chart.columns), 13), 48, _LONGEST_SIDE / len(chart.columns))
    height = min(22, width, _LONGEST_SIDE / len(chart.rows))
    rows = [fitted(row, 340, _SIZE) for row in chart.rows]
    columns = [fitted(column, 240, _SIZE) for column in chart.columns]
    longest = max(text_width(column, _SIZE) for column in columns)
    slanted = longest > width - 4
    rise = longest * math.sqrt(0.5) if slanted else 0
    left = max(text_width(row, _SIZE) for row in rows) + (34 if chart.row_title else 12)
    top = rise + (42 if chart.column_title else 22)
    across, down = width * len(columns), height * len(rows)

    marks: list[Mark] = [Placed(left, top, Drawing(across, down, [*_cells(chart, width, height)]))]
    for at in range(0, len(rows), math.ceil(12 / height)):
        y = top + (at + 0.5) * height + 4
        marks.append(Text(left - 7, y, rows[at], "end", _SIZE, tip=chart.rows[at]))
    for at in range(0, len(columns), math.ceil(13 / width)):
        x, tip = left + (at + 0.5) * width, chart.columns[at]
        if slanted:
            marks.append(Text(x, top - 5, columns[at], size=_SIZE, angle=45, tip=tip))
        else:
            marks.append(Text(x, top - 7, columns[at], "middle", _SIZE, tip=tip))
    if chart.row_title:
        marks.append(Text(14, top + down / 2, chart.row_title, "middle", angle=90))
    if chart.column_title:
        marks.append(Text(left + across / 2, 14, chart.column_title, "middle"))
    marks.append(Placed(left, top + down + 12, colour_key(chart)))
    return Drawing(left + max(across + rise, _KEY_WIDTH) + 14, top + down + 60, marks)


def colour_key(chart: HeatChart) -> Drawing:
    steps, (palest, darkest) = 25, chart.limits
    step = _KEY_WIDTH / steps
    colours = [shade(at / (steps - 1), (0, 1))[0] for at in range(steps)]
    marks: list[Mark] = [
        Shape(rectangle(at * step, 0, step + 0.5, 9), fill=colour)
        for at, colour in enumerate(colours)
    ]
    marks += [
        Text(0, 22, f"{100 * palest:g}", "start", _SIZE, MUTED),
        Text(_KEY_WIDTH, 22, f"{100 * darkest:g}", "end", _SIZE, MUTED),
        Text(_KEY_WIDTH / 2, 37, fitted(chart.label, _KEY_WIDTH + 24, _SIZE), "middle", _SIZE),
    ]
    return Drawing(_KEY_WIDTH + 1, 42, marks)


def _cells(chart: HeatChart, width: float, height: float) -> Iterator[Mark]:
    values = np.asarray(chart.values, dtype=np.float64)
    outline = rectangle(0, 0, width * values.shape[1], height * values.shape[0])
    if chart.blank_zeros:
        yield Shape(outline, RULE, shade(0, chart.limits)[0])
    drawn = values != 0 if chart.blank_zeros else np.ones(values.shape, dtype=bool)
    for row, column in np.argwhere(drawn).tolist():
        value, x, y = float(values[row, column]), column * width, row * height
        fill, ink = (PAPER, MUTED) if math.isnan(value) else shade(value, chart.limits)
        text = "–" if math.isnan(value) else f"{100 * value:.{1 if width >= 36 else 0}f}"
        tip = f"{chart.rows[row]}, {chart.columns[column]}: {text}"
        yield Shape(rectangle(x, y, width, height), PAPER, fill, min(1, height / 16), tip=tip)
        if width >= 18 and height >= 12:
            size = min(10.5, width / 2.2)
            yield Text(x + width / 2, y + height / 2 + 0.36 * size, text, "middle", size, ink)
