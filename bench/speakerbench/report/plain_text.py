"""A document's blocks as plain text, the same on a terminal and in a pipe."""

import sys
import textwrap
from collections.abc import Iterable

from tabulate import tabulate

from speakerbench.report.document import Block, Bullets, Listing, Paragraph, shown_in
from speakerbench.report.escape import printable
from speakerbench.report.tables import ReportTable


def plain_text(blocks: Iterable[Block], width: int = sys.maxsize) -> str:
    """Paragraphs, lists and tables. Other blocks are left out. By default no line is wrapped."""
    pieces = []
    for block in shown_in("markdown", blocks):
        match block:
            case Paragraph(text, style):
                pieces.append(wrapped("Caution: " * (style == "caveat") + text, width))
            case Bullets(items):
                pieces.append("\n".join(wrapped(item, width, "  ") for item in items))
            case Listing():
                pieces += [wrapped(block.caption, width), _table(block.table)]
    return "\n\n".join(filter(None, pieces))


def wrapped(text: str, width: int, indent: str = "") -> str:
    return textwrap.fill(printable(text), width, subsequent_indent=indent, break_on_hyphens=False)


def _table(table: ReportTable) -> str:
    rows = [[entry.written(printable).replace("–", "-") for entry in row] for row in table.rows]
    headings = [
        textwrap.fill(printable(column.heading), 10, break_long_words=False)
        for column in table.columns
    ]
    shown = headings * any(headings)
    return tabulate(rows, shown, "plain", colalign=table.sides, disable_numparse=True)
