"""The speed table's rows, and their Markdown."""

import traceback
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

COMPARISON_HEADINGS = "Work", "Input", "Ours", "Against", "Theirs", "Ratio", "At least", "Aim", ""
LIMIT_HEADINGS = "Work", "Time", "At most", "Aim", ""
_FAILED = "**failed**"

Table: TypeAlias = tuple[str, Sequence[str], Iterable[Sequence[str]]]
"""A title, headings, and rows. A short row is filled with blanks."""


@dataclass(frozen=True)
class Comparison:
    """Our seconds beside another's for the same work. The ratio is theirs over ours."""

    work: str
    size: str
    seconds: float
    peer: str
    peer_seconds: float
    at_least: float | None = None
    aim: float | None = None

    def cells(self) -> tuple[str, ...]:
        ratio = self.peer_seconds / self.seconds
        ratios = (
            "" if value is None else f"{_figure(value)}×"
            for value in (ratio, self.at_least, self.aim)
        )
        times = duration(self.seconds), self.peer, duration(self.peer_seconds)
        return self.work, self.size, *times, *ratios, verdict(ratio, self.at_least, self.aim)


def against_limits(work: str, seconds: float, at_most: float, aim: float) -> tuple[str, ...]:
    return work, *map(duration, (seconds, at_most, aim)), verdict(-seconds, -at_most, -aim)


def verdict(value: float, at_least: float | None, aim: float | None) -> str:
    if at_least is not None and value < at_least:
        return "**short**"
    if aim is not None and value >= aim:
        return "aim met"
    if at_least is not None:
        return "met"
    return "" if aim is None else "under the aim"


def duration(seconds: float) -> str:
    for unit, size in (("s", 1), ("ms", 1e-3)):
        if abs(seconds) >= size:
            return f"{_figure(seconds / size)} {unit}"
    return f"{_figure(seconds * 1e6)} µs"


def row_of(cells: Callable[[], tuple[str, ...]]) -> tuple[str, ...]:
    """A failure costs no other row."""
    try:
        return cells()
    except Exception as error:
        return (_failure(error),)


def timed(seconds: Callable[[], float]) -> str:
    return row_of(lambda: (duration(seconds()),))[0]


def print_tables(tables: Iterable[Table]) -> bool:
    """Each row is printed as it comes, since some take minutes. Returns whether nothing failed."""
    is_sound = True
    try:
        for title, headings, rows in tables:
            print(f"\n### {title}\n")
            print(_line(headings), _line("---" for _ in headings), sep="\n", flush=True)
            for row in rows:
                print(_line([*row, *[""] * (len(headings) - len(row))]), flush=True)
                is_sound &= not any(cell.startswith(_FAILED) for cell in row)
    except Exception as error:
        print(f"\n{_failure(error)}", flush=True)
        return False
    return is_sound


def _failure(error: Exception) -> str:
    traceback.print_exception(error)
    last_line = str(error).strip().rpartition("\n")[2]
    return f"{_FAILED}: {type(error).__name__}: {last_line[:200]}"


def _line(cells: Iterable[str]) -> str:
    return "| " + " | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in cells) + " |"


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
