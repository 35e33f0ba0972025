"""A board's static site."""

from pathlib import Path

from speakerbench.commands.board.folder import ENTRIES_FOLDER, SUITE_FILE, VERIFIED_FILE, read_board
from speakerbench.errors import InputError
from speakerbench.report.board import publish_board
from speakerbench.results.output_folder import Layout, output_folder
from speakerbench.stats.standings import Standings

PAGE_FILE = "index.html"
_SITE = Layout("site", PAGE_FILE)


def build_site(board: Path, site: Path, overwrite: bool = False) -> Standings:
    """`site` may be the board's own folder. It is left as it was if an entry is refused."""
    checked = read_board(board)
    if site.resolve().is_relative_to((board / ENTRIES_FOLDER).resolve()):
        raise InputError(f"{site} is among the board's entries. Choose another --out.")
    inputs = [board / name for name in (SUITE_FILE, VERIFIED_FILE, ENTRIES_FOLDER)]
    with output_folder(site, _SITE, inputs, overwrite) as output:
        standings = publish_board(checked, output.stage())
        output.commit()
    return standings
