"""Shapes and text, placed in CSS pixels from the top left."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from speakerbench.report.charts.palette import INK
from speakerbench.report.escape import printable

Point: TypeAlias = tuple[float, float]

# Of DejaVu Sans, in ems. No common interface font is wider, so text that fits in it fits anywhere.
_WIDTHS = {
    **dict.fromkeys(" ',.IJijl", 0.3),
    **dict.fromkeys("!()-/:;[\\]frt|", 0.39),
    **dict.fromkeys('"*_`szcx', 0.54),
    **dict.fromkeys("&DGHNOQUw#+<=>M^~", 0.83),
    **dict.fromkeys("%@Wm…", 1.0),
}


@dataclass(frozen=True)
class Shape:
    """A line through `points`, or with a `fill`, their polygon."""

    points: Sequence[Point]
    stroke: str | None = None
    fill: str | None = None
    width: float = 1.0
    dash: tuple[float, ...] = ()
    opacity: float = 1.0
    series: str = ""
    """The page lights up all shapes of a series together."""
    tip: str = ""


@dataclass(frozen=True)
class Text:
    """`y` is the baseline; `angle` is in degrees, anticlockwise about the anchor."""

    x: float
    y: float
    text: str
    anchor: Literal["start", "middle", "end"] = "start"
    size: float = 12.0
    colour: str = INK
    angle: float = 0.0
    tip: str = ""


@dataclass(frozen=True)
class Drawing:
    width: float
    height: float
    marks: Sequence["Mark"]

    def flattened(self, x: float = 0, y: float = 0) -> Iterator[tuple[float, float, Shape | Text]]:
        """Each shape and text in painting order, after the origin that it is measured from."""
        for mark in self.marks:
            if isinstance(mark, Placed):
                yield from mark.drawing.flattened(x + mark.x, y + mark.y)
            else:
                yield x, y, mark


@dataclass(frozen=True)
class Placed:
    x: float
    y: float
    drawing: Drawing


Mark: TypeAlias = Shape | Text | Placed


def rectangle(x: float, y: float, width: float, height: float) -> list[Point]:
    return [(x, y), (x + width, y), (x + width, y + height), (x, y + height)]


def text_width(text: str, size: float = 12.0) -> float:
    return size * sum(
        _WIDTHS.get(letter, 1.0 if unicodedata.east_asian_width(letter) in "WF" else 0.64)
        for letter in text
    )


def fitted(text: str, width: float, size: float = 12.0) -> str:
    """Cut from the middle, since labels that share a start differ at their end."""
    shown = whole = printable(text)
    kept = min(len(whole), int(width / size / 0.3))
    while kept > 2 and text_width(shown, size) > width:
        kept -= 1
        shown = f"{whole[: kept - kept // 2]}…{whole[-(kept // 2) :]}"
    return shown
