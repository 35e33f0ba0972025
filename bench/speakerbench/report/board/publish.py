"""Write a board's site."""

from pathlib import Path

import pandas as pd

from speakerbench.cache.atomic import write_text
from speakerbench.report.board import details, figures, tables
from speakerbench.report.board.pairs import pair_picker
from speakerbench.report.board.view import BoardView
from speakerbench.report.document import Document, Paragraph, Section
from speakerbench.report.markdown import markdown_text
from speakerbench.report.wording import counted, listed
from speakerbench.report.writing import write_document
from speakerbench.stats.entries import Board
from speakerbench.stats.standings import Standings, standings_of


def publish_board(board: Board, folder: Path) -> Standings:
    """Write `index.html`, `README.md`, `scores.csv`, `entries.csv`, `figures/` and `tables/`.

    `folder` is empty. The same board gives the same bytes.
    """
    view = BoardView(standings_of(board))
    described = [{"Name": name} | details.fields(view, name) for name in view.entries]
    frames = {
        "scores.csv": view.standings.table(),
        "entries.csv": pd.DataFrame(described or {"Name": []}).rename(columns=_column_name),
    }
    write_document(document := _document(view), folder, frames=frames)
    (folder / "report.html").rename(folder / "index.html")
    # Without the advice on a paper's layout, since this is a page for the web.
    write_text((folder / "report.md").rename(folder / "README.md"), markdown_text(document))
    return view.standings


def _column_name(label: str) -> str:
    return label.lower().replace(" ", "_")


def _document(view: BoardView) -> Document:
    suite = view.suite
    cells = sum(len(task.conditions) for task in suite.tasks)
    counts = {"system": len(view.entries), "task": len(suite.tasks), "test condition": cells}
    return Document(
        f"Speaker recognition leaderboard: {suite.name}",
        ", ".join(counted(count, noun) for noun, count in counts.items()),
        [_answer(view)],
        [
            Section("Ranking", [*tables.ranking(view), *figures.overall_errors(view)]),
            Section("Incomplete", tables.incomplete(view)),
            Section("By task", tables.by_task(view)),
            Section("By kind of degradation", tables.by_kind(view)),
            Section("Any two systems", pair_picker(view)),
            Section("Error against cost", figures.cost(view)),
            Section("By condition", tables.by_condition(view)),
            Section("Groups", tables.by_group(view)),
            Section("The systems", details.systems(view)),
            Section("The suite", details.suite(view)),
            Section("Method", details.METHOD),
            Section("How to enter", details.how_to_enter(view)),
        ],
        systems={name: {"Status": view.status(name)} for name in view.entries},
    )


def _answer(view: BoardView) -> Paragraph:
    if not view.rankings:
        why = "No entry is complete, so none is ranked."
        return Paragraph(why if view.entries else "This board has no entries yet.", "answer")
    title, (first, *rest) = next(iter(view.rankings.items()))
    rivals = [own.entry for own in rest if own.rank and own.rank.best == 1]
    remarks = "; ".join(["ranked apart"] * bool(title) + view.flags(first.entry))
    text = f"{first.entry} has the lowest mean error, {view.text(first.interval.value, '%')}"
    text += f" ({remarks})." if remarks else "."
    if rivals:
        text += f" {listed(rivals, 4)} could also be first."
    elif rest:
        text += " The tests rule out first place for every other system."
    if len(view.rankings) > 1:
        text += " That leaves out the systems that are ranked apart."
    return Paragraph(text, "answer", [first.entry, *rivals[:4]])
