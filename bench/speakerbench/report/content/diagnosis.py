"""Why systems differ: stage effects, cost and confusions."""

from speakerbench.report.charts.kinds import Axis, IntervalChart, IntervalRow, LineChart, Plot
from speakerbench.report.content.view import STAGE_NAMES, ProtocolView, Row
from speakerbench.report.document import (
    Block,
    Either,
    Figure,
    Folded,
    Listing,
    Paragraph,
    method_subject,
)
from speakerbench.report.tables import Header, ReportTable, TableEntry, TableRow
from speakerbench.report.wording import capitalised, difference_entry, points, rate_entry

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
    groups, rows = [], list[TableRow]()
    for stage, name in STAGE_NAMES.items():
        methods = [row for row in effects if row["stage"] == stage]
        title = capitalised(name)
        rows += [_effect_entries(view, title, row) for row in methods[:_MOST_METHODS]]
        if len(methods) > _MOST_METHODS:
            title += f": the best {_MOST_METHODS} of {len(methods):,}"
        if methods:
            groups.append((title, [_effect(view, row) for row in methods[:_MOST_METHODS]]))
    chart = IntervalChart(view.axis(f"Effect on {view.metric.title}{view.in_points}"), groups, 0.0)
    subjects = [row.subject for _, group in groups for row in group]
    name = view.file_name("stage-effects")
    table = Listing(ReportTable.from_rows(rows), name, subjects=subjects)
    return [Figure(chart, name, caption), Folded("As a table", [table])]


def cost(view: ProtocolView) -> list[Block]:
    series = [
        view.series(name, [spent.seconds_per_hour], [row])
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
    if view.is_trial_list or not view.ranked:
        return []
    leader = view.ranked[0]["system"]
    pairs = view.analysis.confusions(view.protocol.label, leader, most=_MOST_CONFUSIONS)
    if pairs.empty:
        return [Paragraph(f"No speaker was taken for another by {leader}.")]
    table = ReportTable.from_rows(
        {
            "Speaker": speaker,
            "Taken for": taken_for,
            Header("Times", True, descending=True): TableEntry(f"{count:,}", count),
            Header("Share of their probes (%)", True, descending=True): rate_entry(share),
        }
        for speaker, taken_for, count, share in pairs.itertuples(index=False)
    )
    caption = f"The commonest mistakes of {leader}, over all its conditions."
    return [Listing(table, view.file_name("confusions"), caption, subjects=[leader] * len(pairs))]


def _effect(view: ProtocolView, row: Row) -> IntervalRow:
    text = f"{points(row['effect'], view.metric)} (mean {view.text(row['mean'])})"
    subject = method_subject(capitalised(STAGE_NAMES[row["stage"]]), row["method"])
    ends = row["effect_low"], row["effect_high"]
    return IntervalRow(row["method"], row["effect"], *ends, text, subject)


def _effect_entries(view: ProtocolView, stage: str, row: Row) -> TableRow:
    effect = row["effect"], row["effect_low"], row["effect_high"]
    return {
        "Stage": stage,
        "Method": row["method"],
        Header(view.metric_heading, True): view.entry(row, column="mean"),
        Header(f"Effect{view.in_points}", True): difference_entry(*effect, metric=view.metric),
    }
