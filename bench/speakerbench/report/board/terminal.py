"""A board's overall ranking as plain text, the same on a terminal and in a pipe."""

import shutil

from speakerbench.report.board.tables import ranking_row
from speakerbench.report.board.view import BoardView
from speakerbench.report.document import Block, Bullets, Listing, Paragraph
from speakerbench.report.plain_text import plain_text
from speakerbench.report.tables import ReportTable
from speakerbench.stats.entries import Board, Entry, FrozenSuite
from speakerbench.stats.standings import Standings, standings_of


def print_standings(standings: Standings) -> None:
    view = BoardView(standings)
    blocks: list[Block] = [] if view.entries else [Paragraph("This board has no entries yet.")]
    for title, rows in view.rankings.items():
        table = ReportTable.from_rows(ranking_row(view, own) for own in rows)
        usual = f"{view.suite.name}, with 95% intervals. Lower error is better."
        blocks.append(Listing(table, caption=title or usual))
    notes = [f"{name}: {'; '.join(flags)}" for name in view.entries if (flags := view.flags(name))]
    unranked = [f"{name} is incomplete. {why}" for name, why in standings.incomplete.items()]
    blocks += [Bullets(notes), Bullets(unranked)]
    print(plain_text(blocks, max(shutil.get_terminal_size().columns, 60)))


def task_errors(suite: FrozenSuite, entry: Entry) -> list[str]:
    """One line for each task that the entry completed, and one for all of them."""
    view = BoardView(standings_of(Board(suite, [entry], {})))
    found = view.standings.scopes.items()
    return [
        f"Mean error, {scope.name}: {view.text(own[entry.name].interval.value, '%')}"
        for level in ("task", "overall")
        for scope, own in found
        if own and scope.level == level
    ]
