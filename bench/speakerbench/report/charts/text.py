"""Users' names as labels in a figure. Lengths are in points."""

from typing import Any

from matplotlib import rcParams
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from speakerbench.report.escape import printable

LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
"""Properties that keep a name from being read as mathematics or as TeX."""


def em(size: float | str = "medium") -> float:
    """The height of a font size, which may be relative, such as "small"."""
    return FontProperties(size=size).get_size_in_points()


def text_width(text: str, size: float | str = "medium") -> float:
    return text_to_path.get_text_width_height_descent(text, FontProperties(size=size), False)[0]


def fitted(text: str, width: float, size: float | str = "medium") -> str:
    """Cut from the middle, since labels that share a start differ at their end."""
    shown = whole = printable(text)
    kept = len(whole)
    while kept > 2 and (needed := text_width(shown, size)) > width:
        kept = max(2, min(kept - 1, int(kept * width / needed)))
        shown = f"{whole[: kept - kept // 2]}…{whole[-(kept // 2) :]}"
    return shown


def spelt(text: str) -> str:
    """A letter that the fonts lack becomes its code point, so that names stay distinct."""
    if text.isascii():
        return text
    families = (FontProperties(family=[name]) for name in rcParams["font.family"])
    fonts = [get_font(findfont(family)) for family in families]
    return "".join(
        c if c.isascii() or any(f.get_char_index(ord(c)) for f in fonts) else f"[U+{ord(c):04X}]"
        for c in text
    )


def spell_out(figure: Figure) -> None:
    for label in figure.findobj(Text):
        label.set_text(spelt(label.get_text()))
