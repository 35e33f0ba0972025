"""A table, described once, and as Markdown; and a data frame as CSV. Text is escaped here."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeAlias

from tabulate import tabulate

from speakerbench.cache.atomic import write_text
from speakerbench.report import escape

if TYPE_CHECKING:
    import pandas as pd

BLANK = "–"


@dataclass(frozen=True, eq=False)
class Header:
    """What heads a column, and how the column is set. Two that read alike are still two."""

    heading: str
    numeric: bool = False
    hint: str = ""
    descending: bool = False
    """Whether the page first sorts it from high to low."""


@dataclass(frozen=True)
class TableEntry:
    text: str
    order: float | None = None
    """What a numeric column sorts by. An entry without it comes last."""
    detail: str = ""
    """Printed after the text and smaller, such as an interval."""
    strong: bool = False
    colours: tuple[str, str] | None = None
    """On the page: the background and the text."""

    def written(self, escaped: Callable[[str], str], bold: str = "{}", small: str = "{}") -> str:
        """With its detail in brackets. `bold` and `small` are a format's markup."""
        text = (bold if self.strong else "{}").format(escaped(self.text))
        return f"{text} {small.format(f'({escaped(self.detail)})')}" if self.detail else text


TableRow: TypeAlias = dict[str | Header, str | TableEntry | None]
"""Entries by their column. None is blank, and a column that has nothing else is left out."""


@dataclass(frozen=True)
class ReportTable:
    columns: Sequence[Header]
    rows: Sequence[Sequence[TableEntry]]
    note: str = ""
    """Set under it in LaTeX."""

    @classmethod
    def of(
        cls, columns: Sequence[str | Header], rows: Sequence[Sequence[str | TableEntry]]
    ) -> Self:
        return cls(
            [Header(column) if isinstance(column, str) else column for column in columns],
            [
                [TableEntry(entry) if isinstance(entry, str) else entry for entry in row]
                for row in rows
            ],
        )

    @classmethod
    def from_rows(cls, rows: Iterable[TableRow]) -> Self:
        """Every row has the same columns, in the same order."""
        rows = list(rows)
        entries = [list(row.values()) for row in rows]
        columns = [*rows[0]] if rows else []
        used = [at for at in range(len(columns)) if any(own[at] is not None for own in entries)]
        filled = [[BLANK if (e := own[at]) is None else e for at in used] for own in entries]
        return cls.of([columns[at] for at in used], filled)

    @property
    def sides(self) -> list[str]:
        """Each column's alignment, for `tabulate`, which takes none for a table without rows."""
        return ["right" if column.numeric else "left" for column in self.columns if self.rows]

    def markdown(self) -> str:
        return tabulate(
            [[entry.written(escape.markdown, "**{}**") for entry in row] for row in self.rows],
            [escape.markdown(column.heading) for column in self.columns],
            tablefmt="pipe" if self.rows else "github",
            colalign=self.sides,
            disable_numparse=True,
        )


def write_csv(frame: "pd.DataFrame", path: Path) -> None:
    """With ten significant digits, so that the last bits of a sum never show in a diff."""
    safe = frame.rename(columns=escape.csv_text)
    for name in safe.select_dtypes(exclude=["number", "bool"]):
        safe[name] = [escape.csv_text(v) if isinstance(v, str) else v for v in safe[name]]
    write_text(path, safe.to_csv(index=False, lineterminator="\n", float_format="%.10g"))
