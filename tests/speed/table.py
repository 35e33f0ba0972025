"""The speed table's rows, and their Markdown."""

from collections.abc import Iterable
from dataclasses import dataclass

COMPARISON_HEADINGS = "Work", "Input", "Ours", "Against", "Theirs", "Ratio", "At least", "Aim", ""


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
        if seconds >= size:
            return f"{_figure(seconds / size)} {unit}"
    return f"{_figure(seconds * 1e6)} µs"


def print_table(title: str, headings: Iterable[str], rows: Iterable[Iterable[str]]) -> None:
    """Each row is printed as it comes, since some take minutes."""
    headings = list(headings)
    print(f"\n### {title}\n")
    print(_line(headings), _line("---" for _ in headings), sep="\n", flush=True)
    for row in rows:
        print(_line(row), flush=True)


def _line(cells: Iterable[str]) -> str:
    return "| " + " | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in cells) + " |"


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
