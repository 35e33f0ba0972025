"""Systems condition by condition: the heat map, SNR curves, and every cell's metrics."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from speakerbench.errors import some_of
from speakerbench.report.charts.kinds import Axis, HeatChart, LineChart, Plot, Series
from speakerbench.report.charts.palette import shade
from speakerbench.report.content.leaderboard import long_table, rest_are_in
from speakerbench.report.content.ranking import COST_HEADERS
from speakerbench.report.content.view import MOST_ROWS, ProtocolView, Row, metric_header
from speakerbench.report.document import Block, Either, Figure, Folded, Listing, Paragraph
from speakerbench.report.tables import Header, ReportTable, TableEntry
from speakerbench.report.wording import decimals_of, number_entry, rate_entry
from speakerbench.stats.metrics import ACCURACY, EER

_MOST_CURVES = 12
_COLUMNS_A_TABLE = 8
_RATES = {
    ACCURACY.name: metric_header(ACCURACY),
    "top5": Header("Top 5", True, "The true speaker is among the best five", True),
    "speaker_accuracy": Header("By speaker", True, "The mean of the speakers' accuracies", True),
    "dir_0.01": Header("DIR 1%", True, "Detected and identified, at 1% false alarms", True),
    "dir_0.1": Header("DIR 10%", True, "Detected and identified, at 10% false alarms", True),
}


def heat_chart(view: ProtocolView) -> HeatChart:
    """The ranking metric of the best systems under every condition."""
    names = [row["system"] for row in view.board]
    values = view.values(names)
    best, known = view.metric.best, values[~np.isnan(values)]
    if not view.metric.percent or math.isinf(best):
        ends = (float(known.min()), float(known.max())) if len(known) else (0.0, 0.0)
        palest, best = ends[:: view.metric.direction]
        palest -= view.metric.direction * (palest == best)
    elif view.higher_is_better:
        palest = min(math.floor(10 * known.min(initial=best)) / 10, best - 0.1)
    else:
        palest = max(math.ceil(20 * known.max(initial=best)) / 20, best + 0.05)
    rows, columns = slice(MOST_ROWS), [view.heading(one.label) for one in view.conditions]
    return HeatChart(view.metric_heading, names[rows], columns, values[rows], (palest, best))


def heat_map(view: ProtocolView) -> list[Block]:
    chart = heat_chart(view)
    labels = [condition.label for condition in view.conditions]
    if np.isnan(chart.values).all() or (len(labels) == 1 and view.ranked):
        return []
    caption = (
        f"{view.metric_heading} under each condition. Bold marks the best in a column. In "
        "results.csv, tied marks those that are not significantly different from it."
    )
    page = Listing(
        _by_condition(view, view.board, labels, chart.limits),
        caption=f"{caption} Darker is better.",
        style="heat",
    )
    short: list[Block] = []
    for at, first in enumerate(range(0, min(len(labels), MOST_ROWS), _COLUMNS_A_TABLE)):
        table = _by_condition(view, view.board[:MOST_ROWS], labels[first:][:_COLUMNS_A_TABLE])
        name = view.file_name(f"conditions-part{at + 1}" if at else "conditions")
        short.append(Listing(table, name, "" if at else caption))
    short += rest_are_in("results.csv", len(view.board))
    if len(labels) > MOST_ROWS:
        short.append(Paragraph(f"These are the first {MOST_ROWS} of {len(labels):,} conditions."))
    figure = Figure(chart, view.file_name("heat-map"), "Darker is better.")
    # The figure prints its values as percentages.
    short += [Folded("As a heat map", [figure])] if view.metric.percent else []
    return [Either([page], short)]


def active_snrs(view: ProtocolView) -> list[Block]:
    measured = view.protocol.active_snr
    found = [
        f"{c.label} {measured[c.label]:.1f} dB" for c in view.conditions if c.label in measured
    ]
    text = (
        "An SNR is set against the whole file, so pauses make a condition milder. Against the "
        f"active speech (ITU-T P.56), the median probe's SNR was: {some_of(found, MOST_ROWS)}."
    )
    return [Paragraph(text)] if found else []


def snr_curves(view: ProtocolView) -> list[Block]:
    curves = list(view.snr_sweeps)
    if not (curves and view.ranked):
        return []
    plots = [
        Plot(view.heading(family), [_curve(view, row["system"], family) for row in view.ranked])
        for family in curves[:_MOST_CURVES]
    ]
    caption = "Bands are 95% intervals. Two systems whose bands overlap may still differ."
    if len(curves) > _MOST_CURVES:
        caption += f" These are the first {_MOST_CURVES} of {len(curves)} kinds of noise."
    chart = LineChart(Axis("SNR (dB)"), view.axis(), plots)
    return [Figure(chart, view.file_name("snr"), caption), *_robustness(view, curves)]


def every_metric(view: ProtocolView) -> list[Block]:
    cells = [
        cell
        for row in view.board
        for condition in view.conditions
        if (cell := view.cells.get((row["system"], condition.label))) and cell["status"] == "ok"
    ]
    metrics = view.analysis.metrics
    headers = _RATES | {EER.name: metric_header(EER)} | COST_HEADERS
    headers |= {name: metric_header(each) for name, each in metrics.items()}

    def entry(value: float, name: str) -> TableEntry | None:
        if math.isnan(value):
            return None
        if name in COST_HEADERS:
            return number_entry(value)
        metric = metrics.get(name, ACCURACY)
        return rate_entry(value, metric=metric, decimals=decimals_of(metric, view.is_trial_list))

    table = ReportTable.from_rows(
        {
            "System": cell["system"],
            "Condition": view.heading(cell["condition"]),
            **{header: entry(cell[name], name) for name, header in headers.items()},
        }
        for cell in cells
    )
    caption = "Rates are percentages. For EER, minDCF (at that prior) and Cllr, lower is better."
    blocks = long_table(view, table, "metrics", caption, "results.csv")
    return [Folded(f"{len(cells):,} scored cells", blocks)] if len(cells) > 12 else blocks


def _by_condition(
    view: ProtocolView,
    rows: Sequence[Row],
    labels: Sequence[str],
    limits: tuple[float, float] | None = None,
) -> ReportTable:
    def entry(system: str, label: str) -> TableEntry:
        found = view.cell_entry(system, label)
        if limits is None or found.order is None:
            return replace(found, detail="")
        return replace(found, colours=shade(found.order, limits))

    headers = {one: Header(view.heading(one), True, "", view.higher_is_better) for one in labels}
    return ReportTable.from_rows(
        {
            "System": TableEntry(row["system"], detail=view.bias(row)),
            **{headers[label]: entry(row["system"], label) for label in labels},
        }
        for row in rows
    )


def _curve(view: ProtocolView, system: str, family: str) -> Series:
    labels = view.snr_sweeps[family]
    return view.series(system, list(labels), (view.cells.get((system, c)) for c in labels.values()))


def _robustness(view: ProtocolView, families: Sequence[str]) -> list[Block]:
    found = {(row["system"], row["family"]): row for row in view.rows(view.analysis.robustness)}
    headers = {family: Header(view.heading(family), True) for family in families}
    table = ReportTable.from_rows(
        {"System": name, **{headers[f]: _half_snr(found.get((name, f))) for f in families}}
        for name in (row["system"] for row in view.ranked)
    )
    if len(table.columns) == 1:
        return []
    caption = (
        "The SNR in dB at which a system has lost half its clean accuracy: lower is more robust. "
        "A sign shows that it lies beyond the range tested."
    )
    return long_table(view, table, "robustness", caption, "tables/robustness.csv")


def _half_snr(row: Row | None) -> TableEntry | None:
    if not (row and row["half_snr_is"]):
        return None
    sign, nudge = {"at": ("", 0), "below": ("< ", -1e-3), "above": ("> ", 1e-3)}[row["half_snr_is"]]
    text = f"{sign}{row['half_snr']:.1f}".replace("-", "−")
    return TableEntry(text, row["half_snr"] + nudge, "seen in training" if row["met"] else "")
