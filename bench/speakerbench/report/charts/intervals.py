"""Lay out estimates as dots on their intervals."""

import math
from collections.abc import Iterator, Sequence

from speakerbench.report.charts.kinds import Estimate, IntervalChart
from speakerbench.report.charts.marks import Drawing, Mark, Shape, Text, fitted, text_width
from speakerbench.report.charts.palette import MUTED, PAPER, RULE, STYLES
from speakerbench.report.charts.scales import Scale, fit_scale

_WIDTH, _LEFT, _RIGHT, _TOP, _ROW = 360, 16, 340, 28, 36


def interval_panels(chart: IntervalChart) -> list[Drawing]:
    ends = [(one.value, one.low, one.high) for _, group in chart.groups for one in group]
    scale = fit_scale(chart.axis, [*ends, chart.reference])
    return [
        Drawing(
            _WIDTH,
            _TOP + _ROW * len(group) + 46,
            list(_panel(title, group, scale, chart.reference)),
        )
        for title, group in chart.groups
    ]


def _panel(
    title: str, estimates: Sequence[Estimate], scale: Scale, reference: float | None
) -> Iterator[Mark]:
    bottom = _TOP + _ROW * len(estimates) + 2
    yield Text(_LEFT, 17, fitted(title, _RIGHT - _LEFT, 13), size=13, tip=title)
    for row, estimate in enumerate(estimates):
        yield from _row(estimate, _TOP + _ROW * row, scale, reference)
    yield Shape([(_LEFT, bottom), (_RIGHT, bottom)], MUTED, width=0.8)
    for tick, x in zip(scale.ticks, scale.place(scale.ticks, _LEFT, _RIGHT), strict=True):
        yield Shape([(x, bottom), (x, bottom + 4)], MUTED, width=0.8)
        yield Text(x, bottom + 17, scale.text(tick), "middle", 11, MUTED)
    yield Text((_LEFT + _RIGHT) / 2, bottom + 36, fitted(scale.axis.label, _WIDTH), "middle")


def _row(estimate: Estimate, top: float, scale: Scale, reference: float | None) -> Iterator[Mark]:
    style, y = STYLES[0], top + 24
    room = _RIGHT - _LEFT - text_width(estimate.text, 11) - 8
    yield Text(_LEFT, top + 13, fitted(estimate.name, room, 11.5), size=11.5, tip=estimate.name)
    yield Text(_RIGHT, top + 13, estimate.text, "end", 11, MUTED)
    yield Shape([(_LEFT, y), (_RIGHT, y)], RULE)
    if reference is not None:
        (x,) = scale.place(reference, _LEFT, _RIGHT)
        yield Shape([(x, y - 7), (x, y + 7)], MUTED)
    value, low, high = scale.place([estimate.value, estimate.low, estimate.high], _LEFT, _RIGHT)
    if math.isfinite(low + high):
        yield Shape([(low, y), (high, y)], style.colour, width=4, opacity=0.45)
    if math.isfinite(value):
        yield Shape(style.marker(value, y, 4.4), PAPER, style.colour, width=0.8)
