"""What a report says, apart from its format. Its text is plain, and each writer escapes it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Literal, TypeAlias

from speakerbench.report.charts.kinds import Chart
from speakerbench.report.tables import ReportTable


@dataclass(frozen=True)
class Paragraph:
    text: str
    style: Literal["plain", "caption", "caveat", "answer", "heading"] = "plain"
    names: Sequence[str] = ()
    """Phrases of the text that the page sets in bold."""


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Markdown:
    """Our own prose, with its links, for a document that is written only as Markdown."""

    text: str


@dataclass(frozen=True)
class Code:
    text: str
    language: str = "text"


@dataclass(frozen=True)
class Listing:
    """A table that sorts on the page. With a `name` it is also saved as `tables/NAME.tex`."""

    table: ReportTable
    name: str = ""
    caption: str = ""
    style: Literal["plain", "leaderboard", "heat"] = "plain"
    filter_by: Sequence[str] = ()
    """For each row, the text that a filter box searches."""
    leading: Sequence[bool] = ()
    """For each row, whether it stays when the reader asks for the leaders alone."""


@dataclass(frozen=True, eq=False)
class Figure:
    """Also saved as `figures/NAME.svg` and `figures/NAME.pdf`."""

    chart: Chart
    name: str
    caption: str
    folder: str = "."
    """Where its `figures` is, from the document's own folder."""

    def path(self, suffix: str) -> str:
        return str(PurePosixPath(self.folder, "figures", f"{self.name}.{suffix}"))


@dataclass(frozen=True)
class Folded:
    """Closed until the reader opens it."""

    summary: str
    blocks: Sequence["Block"]


@dataclass(frozen=True)
class Either:
    """Markdown cannot scroll or filter, and is compared between runs, so it shows less."""

    page: Sequence["Block"] = ()
    markdown: Sequence["Block"] = ()


Block: TypeAlias = Paragraph | Bullets | Markdown | Code | Listing | Figure | Folded | Either


@dataclass(frozen=True)
class Section:
    """It is left out of a format in which it has no blocks."""

    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Chapter:
    """The page shows one chapter at a time."""

    title: str
    sections: Sequence[Section]
    opening: Sequence[Block] = ()


@dataclass(frozen=True)
class Document:
    title: str
    facts: str
    """One line under the title."""
    opening: Sequence[Block]
    sections: Sequence[Section] = ()
    chapters: Sequence[Chapter] = ()
    """They come between the opening and the sections."""
    chapters_title: str = "Protocol"

    def figures(self) -> list[Figure]:
        return [block for block in self.blocks() if isinstance(block, Figure)]

    def blocks(self) -> Iterator[Block]:
        """Every block of either format, however deep."""
        yield from _walk(self.opening)
        for chapter in self.chapters:
            yield from _walk(chapter.opening)
        for section in (
            *(one for chapter in self.chapters for one in chapter.sections),
            *self.sections,
        ):
            yield from _walk(section.blocks)


def shown_in(format_: Literal["page", "markdown"], blocks: Iterable[Block]) -> list[Block]:
    shown: list[Block] = []
    for block in blocks:
        if isinstance(block, Either):
            shown += shown_in(format_, block.page if format_ == "page" else block.markdown)
        else:
            shown.append(block)
    return shown


def _walk(blocks: Iterable[Block]) -> Iterator[Block]:
    for block in blocks:
        yield block
        if isinstance(block, Folded):
            yield from _walk(block.blocks)
        elif isinstance(block, Either):
            yield from _walk([*block.page, *block.markdown])
