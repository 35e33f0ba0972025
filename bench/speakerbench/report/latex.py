"""A table as a booktabs `tabular` that fits a paper's column, or says that it needs two.

Lengths are in ems of its 8-point type.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from speakerbench.report import escape
from speakerbench.report.tables import Header, ReportTable, TableEntry

COLUMN_POINTS, PAGE_POINTS = 80 / 25.4 * 72, 170 / 25.4 * 72

_POINTS = 8
_BETWEEN_COLUMNS = 0.75
_NARROWEST_TEXT = 10.0
_HANGING = 0.75
_BOLD, _SMALL = 1.16, 0.95
# Upper bounds for Computer Modern, which is wider than the Times of most papers.
_WIDTHS = {
    **dict.fromkeys("il.,:;'! ", 0.36), **dict.fromkeys("fjrst()[]-I", 0.42),
    **dict.fromkeys('0123456789acegoz/"–†', 0.54), **dict.fromkeys("bdhknpquvxy_", 0.6),
    **dict.fromkeys("MW…", 1.15),
}  # fmt: skip
_ANY_OTHER = 0.89
_BREAK = re.compile(r"(?<=[,+(=_])(?=\S)")


@dataclass(frozen=True)
class LatexTable:
    source: str
    too_wide: str
    """What to do about it, if it does not fit one column."""


def latex_table(table: ReportTable, caption: str = "") -> LatexTable:
    """To put in a float. The caption is a comment above it."""
    too_wide, widths = "", _fitted(table, COLUMN_POINTS)
    if _total(widths) * _POINTS > COLUMN_POINTS:
        too_wide, widths = "It needs two columns: put it in table*.", _fitted(table, PAGE_POINTS)
    if _total(widths) * _POINTS > PAGE_POINTS:
        too_wide = "It is wider than two columns: choose fewer with results.latex(columns=...)."
    alignment = "".join("r" if column.numeric else "l" for column in table.columns)
    under = rf"{{{len(widths)}}}{{@{{}}p{{{0.85 * _total(widths) * _POINTS:.0f}pt}}@{{}}}}"
    note = rf"\addlinespace[2pt]\multicolumn{under}{{\raggedright {escape.latex(table.note)}}} \\"
    lines = [
        f"% Needs the booktabs package. {too_wide or 'It fits one column of 80 mm.'}",
        *[f"% {escape.latex(caption)}"] * bool(caption),
        rf"{{\fontsize{{{_POINTS}}}{{9.5}}\selectfont\setlength{{\tabcolsep}}{{3pt}}%",
        rf"\begin{{tabular}}{{@{{}}{alignment}@{{}}}}",
        r"\toprule",
        " & ".join(map(_heading, table.columns, widths)) + r" \\",
        r"\midrule",
        *(" & ".join(map(_entry, table.columns, row, widths)) + r" \\" for row in table.rows),
        r"\bottomrule",
        *[note] * bool(table.note),
        r"\end{tabular}}",
    ]
    return LatexTable("\n".join(lines) + "\n", too_wide)


def _fitted(table: ReportTable, points: float) -> list[float]:
    """Each column's width. Headings wrap first, and then text."""
    whole, bodies, least = [], [], []
    for at, column in enumerate(table.columns):
        entries = [row[at] for row in table.rows]
        body = max([_longest_piece(column.heading), *map(_entry_width, entries)])
        whole.append(max(body, _width(column.heading)))
        bodies.append(body)
        texts = [] if column.numeric else [f"{e.text} ({e.detail})" for e in entries]
        pieces = [_NARROWEST_TEXT, *map(_longest_piece, [column.heading, *texts])]
        least.append(body if column.numeric else min(body, max(pieces) + _HANGING))
    room = points / _POINTS - 0.01
    if _total(whole) <= room:
        return whole
    slack = sum(bodies) - sum(least)
    share = min(max((room - _total(least)) / slack, 0), 1) if slack else 0
    return [low + share * (high - low) for low, high in zip(least, bodies, strict=True)]


def _total(widths: Sequence[float]) -> float:
    return sum(widths) + _BETWEEN_COLUMNS * (len(widths) - 1)


@lru_cache(maxsize=4096)
def _width(text: str) -> float:
    text = escape.printable(text)
    spelt_out = 0 if text.isascii() else escape.latex(text).count("U+")
    return sum(_WIDTHS.get(character, _ANY_OTHER) for character in text) + 5 * spelt_out


def _entry_width(entry: TableEntry) -> float:
    detail = _SMALL * _width(f" ({entry.detail})") if entry.detail else 0
    return _width(entry.text) * (_BOLD if entry.strong else 1) + detail


def _longest_piece(text: str) -> float:
    return max((_width(p) for word in text.split() for p in _BREAK.split(word)), default=0)


def _text(text: str, width: float) -> str:
    """A word that is too long for its column, such as a spec, may break at its punctuation."""
    words = (
        _BREAK.split(word) if _width(word) > width - _HANGING else [word]
        for word in text.split(" ")
    )
    return " ".join(r"\allowbreak{}".join(map(escape.latex, pieces)) for pieces in words)


def _wrapped(source: str, width: float, column: Header, baseline: str) -> str:
    side = "raggedleft" if column.numeric else rf"raggedright\hangindent={_HANGING}em"
    return rf"\parbox[{baseline}]{{{width * _POINTS:.1f}pt}}{{\{side}\relax\strut {source}\strut}}"


def _heading(column: Header, width: float) -> str:
    if _width(column.heading) <= width + 1e-6:
        return escape.latex(column.heading)
    return _wrapped(_text(column.heading, width), width, column, "b")


def _entry(column: Header, entry: TableEntry, width: float) -> str:
    fits = _entry_width(entry) <= width + 1e-6
    source, detail = (
        escape.latex(text) if fits else _text(text, width) for text in (entry.text, entry.detail)
    )
    source = rf"\textbf{{{source}}}" if entry.strong else source
    # An opening parenthesis after a rule would be read as that rule's trimming.
    source = f"{{}}{source}" if source.startswith("(") else source
    if detail:
        source += rf" {{\fontsize{{7}}{{9.5}}\selectfont({detail})}}"
    return source if fits else _wrapped(source, width, column, "t")
