"""A board's errors and ranks as tables."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from speakerbench.report.board.view import MARKS, BoardView, rank_range, rank_text
from speakerbench.report.charts.palette import shade
from speakerbench.report.document import Block, Folded, Listing, Paragraph
from speakerbench.report.tables import Header, ReportTable, TableEntry
from speakerbench.report.wording import BLANK, capitalised
from speakerbench.stats.standings import RANKED_LEVELS, Scope, Standing

_RANK_RANGE = "The best and the worst rank that paired tests allow, with 95% confidence"
_APART = (
    "These verification scores learnt from the evaluated speakers, so their errors are "
    "optimistically biased. They are ranked only among themselves."
)


def ranking(view: BoardView) -> list[Block]:
    blocks: list[Block] = []
    for at, (title, rows) in enumerate(view.rankings.items()):
        caption = (
            f"Lower error is better. {view.definition} Other speakers would give other figures, so "
            "each rank has a 95% range, and each error a 95% interval."
        )
        name = f"standings-{at + 1}" if at else "standings"
        blocks += [Paragraph(title, "heading")] * bool(title)
        blocks.append(Listing(ranking_table(view, rows), name, _APART if title else caption))
    return blocks


def ranking_table(view: BoardView, rows: Sequence[Standing]) -> ReportTable:
    columns: list[str | Header] = [
        Header("Rank", True),
        Header("Range", True, _RANK_RANGE),
        "System",
        Header(f"Error{view.unit}", True, "The mean over each task's conditions, and over tasks"),
        Header("95% interval", True),
        Header("Status", hint="Verified: a maintainer ran it again and got these figures"),
        "Notes",
    ]
    entries: list[list[str | TableEntry]] = []
    for at, own in enumerate(rows):
        error = view.error_entry(own)
        entries.append(
            [
                TableEntry(rank_text(own), at),
                TableEntry(rank_range(own.rank), at),
                own.entry,
                replace(error, detail=""),
                TableEntry(error.detail, own.interval.high),
                view.status(own.entry),
                "; ".join(view.flags(own.entry)),
            ]
        )
    return ReportTable.of(columns, entries)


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
    caption = f"Error{view.unit} for each group, over the task's conditions."
    return _for_each_task(view, "group", caption)


def _for_each_task(view: BoardView, level: str, caption: str) -> list[Block]:
    folded = []
    for task in view.suite.tasks:
        scopes = view.standings.at(level, task.name)
        headings = {s: f"{s.by}: {s.name}" if s.by else s.name for s in scopes}
        if blocks := _errors(view, headings, caption):
            folded.append(Folded(task.name, blocks))
    if len(folded) == 1:
        return [Paragraph(folded[0].summary, "heading"), *folded[0].blocks]
    return [*folded]


def _errors(view: BoardView, headings: Mapping[Scope, str], caption: str) -> list[Block]:
    """A column of errors for each scope, and one of ranks if it has them."""
    found = {scope: view.standings.scopes[scope] for scope in headings}
    every = [own for column in found.values() for own in column.values()]
    if not every:
        return []
    limits = 0.0, max(own.interval.value for own in every) or 1.0
    names = [name for name in view.entries if any(name in column for column in found.values())]
    columns, entries = [Header("System")], [[TableEntry(name) for name in names]]
    for scope, heading in headings.items():
        rows = [found[scope].get(name) for name in names]
        columns.append(Header(heading, True))
        entries.append([_shaded(view, scope, own, limits) for own in rows])
        if scope.level in RANKED_LEVELS:
            places = {name: at for at, name in enumerate(found[scope])}
            columns.append(Header("Rank", True, _RANK_RANGE))
            entries.append([_rank(own, places) for own in rows])
    caption += " Darker is worse."
    for group, mark in MARKS.items():
        if mark and any(own.ranked_among == group for own in every):
            caption += f" {mark} Optimistically biased, and ranked apart: {group}."
    if any(entry.text.endswith("*") for column in entries[1:] for entry in column):
        caption += " * The noise was seen in training."
    table = ReportTable(columns, list(zip(*entries, strict=True)))
    return [Listing(table, caption=caption, style="heat")]


def _shaded(
    view: BoardView, scope: Scope, own: Standing | None, limits: tuple[float, float]
) -> TableEntry:
    if own is None:
        return TableEntry(BLANK)
    entry, is_seen = view.error_entry(own), own.seen_in_training and scope.level == "condition"
    text = entry.text + MARKS[own.ranked_among] + "*" * is_seen
    return replace(entry, text=text, colours=shade(own.interval.value, limits))


def _rank(own: Standing | None, places: Mapping[str, int]) -> TableEntry:
    if not (own and own.rank):
        return TableEntry(BLANK)
    return TableEntry(f"{rank_text(own)} ({rank_range(own.rank)})", places[own.entry])
