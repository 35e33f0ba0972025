"""What a report says, apart from its format. Its text is plain, and each writer escapes it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import Any, Literal, TypeAlias

from speakerbench.report.charts.kinds import Chart
from speakerbench.report.escape import is_web_address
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
class Fields:
    """Texts by their labels."""

    texts: Mapping[str, str]
    linked: Sequence[str] = ()
    """The labels whose text becomes a link, if it is an http(s) address."""

    def is_link(self, label: str) -> bool:
        return label in self.linked and is_web_address(self.texts[label])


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
    subjects: Sequence[str] = ()
    """For each row, the system or `method_subject` whose selection shows it on the page.

    By default, its entry in the column that `Document.system_noun` heads.
    """
    paper: ReportTable | None = None
    """What is saved as LaTeX, if that is a narrower table."""


@dataclass(frozen=True, eq=False)
class Figure:
    """Also saved as `figures/NAME.svg` and `figures/NAME.pdf`."""

    chart: Chart
    name: str
    caption: str
    folder: str = "."
    """Where its `figures` is, from the document's own folder."""
    selectable: Chart | None = None
    """The same chart with every system, if it leaves out some that a reader may select."""

    def path(self, suffix: str) -> str:
        return str(PurePosixPath(self.folder, "figures", f"{self.name}.{suffix}"))


@dataclass(frozen=True, eq=False)
class PairPicker:
    """Tests any two systems against each other. It needs the page's script."""

    estimates: Mapping[str, Any]
    """What `templates/versus.js` reads."""
    caption: str


@dataclass(frozen=True)
class Folded:
    """Closed until the reader opens it."""

    summary: str
    blocks: Sequence["Block"]
    subject: str = ""
    """The system whose selection shows it on the page."""


@dataclass(frozen=True)
class Either:
    """Markdown cannot scroll or filter, and is compared between runs, so it shows less."""

    page: Sequence["Block"] = ()
    markdown: Sequence["Block"] = ()


Block: TypeAlias = (
    Paragraph | Bullets | Fields | Markdown | Code | Listing | Figure | PairPicker | Folded | Either
)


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
    leaders: Sequence[str] = ()
    """The first system, and those that are not significantly different from it."""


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
    systems: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """What a reader of the page selects among: by name, each one's method at each stage."""
    system_noun: str = "System"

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


def method_subject(stage: str, method: str) -> str:
    """What belongs to a method is shown while any system that has the method is selected."""
    return f"{stage}: {method}"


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
