"""A board's errors and ranks as tables."""

from collections.abc import Mapping
from dataclasses import replace

from speakerbench.report.board.view import MARKS, BoardView, rank_range, rank_text
from speakerbench.report.charts.palette import shade
from speakerbench.report.document import Block, Folded, Listing, Paragraph
from speakerbench.report.tables import Header, ReportTable, TableEntry, TableRow
from speakerbench.report.wording import capitalised, number_entry
from speakerbench.stats.standings import Scope, Standing

_RANK_RANGE = "The best and the worst rank that paired tests allow, with 95% confidence"
_VERIFIED = "Verified: a maintainer ran it again and got these figures"
_APART = (
    "These verification scores learnt from the evaluated speakers, so their errors are "
    "optimistically biased. They are ranked only among themselves."
)


def ranking(view: BoardView) -> list[Block]:
    blocks: list[Block] = []
    for at, (title, rows) in enumerate(view.rankings.items()):
        caption = (
            f"Lower error is better. {view.definition} Other speakers would give other figures, so "
            "each rank has a 95% range, and each error a 95% interval. Cost is in processor "
            "seconds for an hour of audio."
        )
        name = f"standings-{at + 1}" if at else "standings"
        blocks += [Paragraph(title, "heading")] * bool(title)
        table = ReportTable.from_rows(
            ranking_row(view, own) | _remarks(view, own.entry) for own in rows
        )
        blocks.append(Listing(table, name, _APART if title else caption))
    return blocks


def ranking_row(view: BoardView, own: Standing) -> TableRow:
    error = view.error_entry(own)
    return {
        Header("Rank", True): TableEntry(rank_text(own), error.order),
        Header("Range", True, _RANK_RANGE): TableEntry(rank_range(own), error.order),
        "System": own.entry,
        Header(f"Error{view.unit}", True): replace(error, detail=""),
        Header("95% interval", True): TableEntry(error.detail, own.interval.high),
        Header("Status", hint=_VERIFIED): view.status(own.entry),
    }


def _remarks(view: BoardView, name: str) -> TableRow:
    cost = view.entries[name].cost
    spent = None if cost is None else number_entry(cost, ",g")
    return {Header("Cost", True): spent, "Notes": "; ".join(view.flags(name)) or None}


def incomplete(view: BoardView) -> list[Block]:
    standings, rows = view.standings, []
    for name, why in standings.incomplete.items():
        finished = [task.name for task in standings.at("task") if name in standings.scopes[task]]
        notes = "; ".join([view.status(name), *view.flags(name)])
        rows.append([name, why, ", ".join(finished) or "none", notes])
    table = ReportTable.of(["System", "Reason", "Tasks finished", "Notes"], rows)
    caption = "These lack a figure, so they have no rank anywhere. What they finished is below."
    return [Listing(table, caption=caption)] if rows else []


def by_task(view: BoardView) -> list[Block]:
    caption = f"Error{view.unit} over each task's conditions, and the rank with its 95% range."
    return _errors(view, {scope: scope.name for scope in view.standings.at("task")}, caption)


def by_kind(view: BoardView) -> list[Block]:
    caption = (
        f"Error{view.unit} over each kind's conditions, and the rank with its 95% range. Not every "
        "task has every kind, so compare within a column."
    )
    kinds = {scope: capitalised(scope.name) for scope in view.standings.at("kind")}
    return _errors(view, kinds, caption)


def by_condition(view: BoardView) -> list[Block]:
    return _for_each_task(view, "condition", f"Error{view.unit} under each condition.")


def by_group(view: BoardView) -> list[Block]:
    caption = (
        f"Error{view.unit} for each group, over the task's conditions. Verification keeps only the "
        "trials within a group, which may be harder than the whole list."
    )
    return _for_each_task(view, "group", caption)


def _for_each_task(view: BoardView, level: str, caption: str) -> list[Block]:
    folded: list[Block] = []
    for task in view.suite.tasks:
        scopes = view.standings.at(level, task.name)
        headings = {s: f"{s.by}: {s.name}" if s.by else s.name for s in scopes}
        if blocks := _errors(view, headings, caption):
            folded.append(Folded(task.name, blocks))
    return folded


def _errors(view: BoardView, headings: Mapping[Scope, str], caption: str) -> list[Block]:
    """A column of errors for each scope, and one of ranks if it has them."""
    found = [view.standings.scopes[scope] for scope in headings]
    every = [own for column in found for own in column.values()]
    if not every:
        return []
    limits = 0.0, max(own.interval.value for own in every) or 1.0
    rows = [
        _error_row(view, name, headings, limits)
        for name in view.entries
        if any(name in column for column in found)
    ]
    caption += " Darker is worse."
    for group, mark in MARKS.items():
        if mark and any(own.ranked_among == group for own in every):
            caption += f" {mark} Optimistically biased, and ranked apart: {group}."
    if any(own.seen_in_training for own in every):
        caption += " * Includes a noise that was seen in training."
    return [Listing(ReportTable.from_rows(rows), caption=caption, style="heat")]


def _error_row(
    view: BoardView, name: str, headings: Mapping[Scope, str], limits: tuple[float, float]
) -> TableRow:
    row: TableRow = {"System": name}
    for scope, heading in headings.items():
        error = rank = None
        if own := view.standings.scopes[scope].get(name):
            error = view.error_entry(own)
            text = error.text + MARKS[own.ranked_among] + "*" * own.seen_in_training
            error = replace(error, text=text, colours=shade(own.interval.value, limits))
            if own.rank:
                rank = TableEntry(f"{rank_text(own)} ({rank_range(own)})", error.order)
        row |= {Header(heading, True): error, Header("Rank", True, _RANK_RANGE): rank}
    return row
