"""The ranking as plain text, the same on a terminal and in a pipe."""

import math
import shutil
from collections.abc import Iterator, Sequence

import pandas as pd
from tabulate import tabulate

from speakerbench.report.content.answer import cautions, verdict, why_unranked
from speakerbench.report.content.appendix import cells_by_fault, cells_by_reason, fault_title
from speakerbench.report.content.groups import group_findings
from speakerbench.report.content.view import ProtocolView, Row, views_of
from speakerbench.report.escape import printable
from speakerbench.report.plain_text import wrapped
from speakerbench.report.wording import NO_SCORES, counted
from speakerbench.results.record import ConditionRecord, RunRecord
from speakerbench.stats import Analysis
from speakerbench.stats.metrics import T_NORMED, TRAINED_ON_EVALUATED

_MOST_SYSTEMS, _MOST_CONDITIONS, _MOST_FAULTS = 20, 18, 5
_HEADING_WIDTH = 9
_GROUP_LETTERS = {TRAINED_ON_EVALUATED: "e", T_NORMED: "t"}

_TextColumn = list[str]
"""A heading of two lines, and then the entries."""


def print_ranking(analysis: Analysis) -> None:
    print(ranking_text(analysis, max(shutil.get_terminal_size().columns, 60)))


def ranking_text(analysis: Analysis, width: int = 80) -> str:
    record, views = analysis.record, views_of(analysis)
    pieces = [piece for view in views for piece in _protocol(view, len(views) > 1, width)]
    remarks = [*_faults(record), *(f"Caution: {text}" for text in cautions(record, views))]
    pieces.append("\n".join(wrapped(remark, width, "  ") for remark in remarks))
    return "\n\n".join(filter(None, pieces))


def _protocol(view: ProtocolView, named: bool, width: int) -> Iterator[str]:
    rows, rate = view.board[:_MOST_SYSTEMS], view.analysis.record.sample_rate
    title = f"{view.protocol.label}: " if named else ""
    audio = f", {rate:,} Hz" if rate else ""
    yield wrapped(f"{title}{view.metric_heading}, {view.size}{audio}", width)

    keys: dict[str, str] = {}
    columns = _overall(view, rows)
    # With one condition, the overall figure is that condition's.
    conditions = [] if columns and len(view.conditions) == 1 else view.conditions
    for condition in conditions[:_MOST_CONDITIONS]:
        cells = [view.cells.get((row["system"], condition.label)) for row in rows]
        columns.append([_heading(condition, keys), *(_figure(view, cell) for cell in cells)])
    if view.is_trial_list and columns and not conditions:
        cells = [view.cells.get((row["system"], view.conditions[0].label)) for row in rows]
        costs = (cell["min_dcf_0.01"] if cell else math.nan for cell in cells)
        columns.append(["minDCF\n0.01", *("-" if pd.isna(x) else f"{x:.3f}" for x in costs)])
    yield from _tables(view, rows, columns, width)

    lines = [f"{key} {label}" for label, key in keys.items()]
    if len(view.board) > 1 and any(cell["tied"] for cell in view.cells.values()):
        lines.append("* The best in its column.  ~ Not significantly different from its leader.")
    lines += [
        f"{letter} Ranked apart: {group}."
        for group, letter in _GROUP_LETTERS.items()
        if any(view.bias(row) == group for row in rows)
    ]
    if any(condition.narrow_band for condition in conditions[:_MOST_CONDITIONS]):
        lines.append("n Narrow-band noise: it spans less of the spectrum than the speech.")
    if any(row["status"] == "partial" for row in rows):
        lines.append("- A system run under other conditions has no mean and no rank.")
    if len(view.board) > len(rows):
        lines.append(f"The report has {counted(len(view.board) - len(rows), 'more system')}.")
    if (more := len(view.conditions) - _MOST_CONDITIONS) > 0:
        lines.append(f"The report has {counted(more, 'more condition')}.")
    if unscored := sum(c["status"] == "ok" and c["failed"] > 0 for c in view.cells.values()):
        lines.append(f"In {counted(unscored, 'cell')}, trials without a score count as wrong.")
    yield "\n".join(wrapped(line, width, "  ") for line in lines)
    yield wrapped(verdict(view) if view.ranked else why_unranked(view), width)
    yield from (wrapped(finding, width) for finding in group_findings(view))


def _overall(view: ProtocolView, rows: Sequence[Row]) -> list[_TextColumn]:
    if not view.ranked:
        return []
    means = [_figure(view, row) for row in rows]
    intervals = [_interval(view, low, high) for _, low, high in map(view.estimate, rows)]
    heading = "mean" if len(view.conditions) > 1 else printable(view.metric.title)
    return [[f"\n{heading}", *means], *[["\n95% CI", *intervals]] * view.knows_speakers]


def _interval(view: ProtocolView, low: float, high: float) -> str:
    if view.metric.percent and view.is_trial_list and low >= 0:
        return f"{view.text(low, '')}-{view.text(high, '')}"
    if view.metric.percent and 0 <= low <= high <= 0.099:
        # Whole percentages would say nothing of a network's EER.
        return f"{math.floor(1000 * low) / 10}-{math.ceil(1000 * high) / 10}"
    if view.metric.percent and 0 <= low <= high <= 1:
        return f"{math.floor(100 * low)}-{math.ceil(100 * high)}"
    return "" if math.isnan(low) else f"{view.text(low, '')} to {view.text(high, '')}"


def _heading(condition: ConditionRecord, keys: dict[str, str]) -> str:
    """Two short lines. A long name is put under the table, and `keys` gains its key."""
    name = condition.label if condition.snr is None else condition.family
    if len(printable(name)) > _HEADING_WIDTH:
        name = keys.setdefault(name, f"[{len(keys) + 1}]")
    name = printable(name) + " n" * condition.narrow_band
    return f"\n{name}" if condition.snr is None else f"{name}\n{condition.snr:g} dB"


def _figure(view: ProtocolView, cell: Row | None) -> str:
    """Of a cell, or of a leaderboard's row."""
    if cell is not None and "condition" in cell and cell["status"] != "ok":
        return NO_SCORES[cell["status"]]
    value = view.estimate(cell)[0]
    return "- " if cell is None or math.isnan(value) else view.text(value, "") + _star(view, cell)


def _star(view: ProtocolView, row: Row) -> str:
    if len(view.board) == 1 or not row["tied"]:
        return " "
    return "*" if view.is_best(row) else "~"


def _tables(
    view: ProtocolView, rows: Sequence[Row], columns: Sequence[_TextColumn], width: int
) -> Iterator[str]:
    """As many tables as it takes to fit, each with the systems' names."""
    ranks: list[str] = [
        _GROUP_LETTERS.get(view.bias(row), "") + ("-" if pd.isna(row["rank"]) else str(row["rank"]))
        for row in rows
    ]
    names = [wrapped(row["system"], width // 2, "  ") for row in rows]
    first: list[_TextColumn] = [["\n#", *ranks], ["\nsystem", *names]]
    group: list[_TextColumn] = []
    for column in columns:
        if group and max(map(len, _aligned([*first, *group, column]).splitlines())) > width:
            yield _aligned([*first, *group])
            group = []
        group.append(column)
    yield _aligned([*first, *group])


def _aligned(columns: Sequence[_TextColumn]) -> str:
    rows, sides = zip(*columns, strict=True), ["right", "left", *["right"] * (len(columns) - 2)]
    table = tabulate(
        rows, (), "plain", colalign=sides, disable_numparse=True, preserve_whitespace=True
    )
    return table.lstrip("\n")


def _faults(record: RunRecord) -> Iterator[str]:
    found = [("Failed", fault_title(f), cells) for f, cells in cells_by_fault(record).items()]
    found += [("Not applicable", why, cells) for why, cells in cells_by_reason(record).items()]
    for kind, message, cells in found[:_MOST_FAULTS]:
        yield f"{kind} in {counted(len(cells), 'cell')}: {message}"
    if len(found) > _MOST_FAULTS:
        yield f"The report has {counted(len(found) - _MOST_FAULTS, 'more reason')}."
