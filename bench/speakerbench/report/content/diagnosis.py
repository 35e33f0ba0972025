"""Why systems differ: stage effects, DET curves, cost and confusions."""

import math

from speakerbench.report.charts.kinds import (
    Axis,
    IntervalChart,
    IntervalRow,
    LineChart,
    Plot,
    Series,
)
from speakerbench.report.content.view import STAGE_NAMES, ProtocolView, Row
from speakerbench.report.document import Block, Either, Figure, Folded, Listing, Paragraph
from speakerbench.report.tables import Header, ReportTable, TableEntry
from speakerbench.report.wording import capitalised, difference_entry, points, rate_entry
from speakerbench.stats.metrics import EER

_MOST_METHODS = 16
_MOST_CONFUSIONS = 10


def stage_effects(view: ProtocolView) -> list[Block]:
    effects = view.rows(view.analysis.effects)
    if not effects:
        return []
    caption = (
        f"Each method's {view.metric.title}, averaged over the rest of the grid, minus the mean of "
        "its stage. Bars are 95% intervals, not corrected for the number of methods."
    )
    groups, rows = [], []
    for stage, name in STAGE_NAMES.items():
        methods = [row for row in effects if row["stage"] == stage]
        title = capitalised(name)
        rows += [[title, *_effect_entries(view, row)] for row in methods[:_MOST_METHODS]]
        if len(methods) > _MOST_METHODS:
            title += f": the best {_MOST_METHODS} of {len(methods):,}"
        if methods:
            groups.append((title, [_effect(view, row) for row in methods[:_MOST_METHODS]]))
    chart = IntervalChart(view.axis(f"Effect on {view.metric.title}{view.in_points}"), groups, 0.0)
    columns: list[str | Header] = [
        "Stage",
        "Method",
        Header(view.metric_heading, True),
        Header(f"Effect{view.in_points}", True),
    ]
    return [
        Figure(chart, view.file_name("stage-effects"), caption),
        Folded(
            "As a table", [Listing(ReportTable.of(columns, rows), view.file_name("stage-effects"))]
        ),
    ]


def det_curves(view: ProtocolView) -> list[Block]:
    if not view.ranked or math.isnan(view.ranked[0][EER.name]):
        return []
    cells = [view.cells[view.ranked[0]["system"], label] for label in view.pooled]
    scored = sorted((cell for cell in cells if cell["status"] == "ok"), key=lambda c: c[EER.name])
    labels = dict.fromkeys(scored[at]["condition"] for at in (0, len(scored) // 2, -1))
    plots = []
    for label in labels:
        series = []
        for system, style in view.styles.items():
            if view.cells[system, label]["status"] == "ok":
                curve = view.analysis.det_curve(view.protocol.label, system, label)
                series.append(Series(system, curve.false_alarm, curve.miss, style=style))
        plots.append(Plot(view.heading(label), series))
    caption = "Misses against false alarms as the threshold moves: lower left is better."
    if len(view.ranked) > len(view.styles):
        caption += f" These are the first {len(view.styles)} systems."
    if len(scored) > len(labels):
        caption += " The conditions are the leader's easiest, median and hardest, by EER."
    eers = [view.cells[system, label][EER.name] for system in view.styles for label in labels]
    if 0 in eers:
        caption += " A system with an EER of zero has no curve."
    hard = any(eer > 0.2 for eer in eers)
    limits = (0.0001 if view.protocol.pairs > 100_000 else 0.001, 0.9 if hard else 0.5)
    x, y = Axis("False alarms (%)", "probit", limits), Axis("Misses (%)", "probit", limits)
    return [Figure(LineChart(x, y, plots, markers=False), view.file_name("det"), caption)]


def cost(view: ProtocolView) -> list[Block]:
    series = [
        Series(name, [spent.seconds_per_hour], *view.estimate(row), view.styles.get(name))
        for row in view.ranked
        if (spent := view.costs.get(name := row["system"])) and spent.seconds_per_hour > 0
    ]
    if len(series) < 2:
        return []
    x, y = Axis("Processor seconds for an hour of audio", "log"), view.axis()
    caption = (
        "The cost of VAD, features and scoring, as if each system ran alone. It depends on the "
        "machine and its load. Bars are 95% intervals."
    )
    chart = LineChart(x, y, [Plot("", series)], joined=False)
    return [Either(page=[Figure(chart, view.file_name("cost"), caption)])]


def confusions(view: ProtocolView) -> list[Block]:
    if not (view.ranked and view.analysis.run.trials[view.protocol.label].identification):
        return []
    leader = view.ranked[0]["system"]
    pairs = view.analysis.confusions(view.protocol.label, leader, most=_MOST_CONFUSIONS)
    if pairs.empty:
        return [Paragraph(f"No speaker was taken for another by {leader}.")]
    columns: list[str | Header] = [
        "Speaker",
        "Taken for",
        Header("Times", True, descending=True),
        Header("Share of their probes (%)", True, descending=True),
    ]
    rows = [
        [speaker, taken_for, TableEntry(f"{count:,}", count), rate_entry(share)]
        for speaker, taken_for, count, share in pairs.itertuples(index=False)
    ]
    caption = f"The commonest mistakes of {leader}, over all its conditions."
    return [Listing(ReportTable.of(columns, rows), view.file_name("confusions"), caption)]


def _effect(view: ProtocolView, row: Row) -> IntervalRow:
    text = f"{points(row['effect'], view.metric)} (mean {view.text(row['mean'])})"
    return IntervalRow(row["method"], row["effect"], row["effect_low"], row["effect_high"], text)


def _effect_entries(view: ProtocolView, row: Row) -> list[str | TableEntry]:
    return [
        row["method"],
        view.entry(row["mean"], row["mean_low"], row["mean_high"]),
        difference_entry(row["effect"], row["effect_low"], row["effect_high"], metric=view.metric),
    ]
