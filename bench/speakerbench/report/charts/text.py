"""Users' names as labels in a figure. Lengths are in points."""

import re
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import matplotlib
from fontTools import subset
from matplotlib import get_cachedir, get_data_path, rcParams
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.textpath import text_to_path

from speakerbench.cache.atomic import replacing
from speakerbench.report.escape import printable

LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
"""Properties that keep a name from being read as mathematics or as TeX."""

_LATIN = {*map(chr, range(32, 127)), *"−–…\n"}


def em(size: float | str = "medium") -> float:
    """The height of a font size, which may be relative, such as "small"."""
    return FontProperties(size=size).get_size_in_points()


def text_width(text: str, size: float | str = "medium") -> float:
    font = FontProperties(size=size)
    return _width(text, font, findfont(font))


@lru_cache(maxsize=4096)
def _width(text: str, font: FontProperties, _file: str) -> float:
    """Each figure measures the same names. The file is in the key, as a style may change it."""
    return text_to_path.get_text_width_height_descent(text, font, False)[0]


def fitted(text: str, width: float, size: float | str = "medium") -> str:
    """Cut from the middle, since labels that share a start differ at their end."""
    shown = whole = printable(text)
    kept = len(whole)
    while kept > 2 and (needed := text_width(shown, size)) > width:
        kept = max(2, min(kept - 1, int(kept * width / needed)))
        shown = f"{whole[: kept - kept // 2]}…{whole[-(kept // 2) :]}"
    return shown


def folded(text: str, width: float, size: float | str = "medium") -> str:
    """On as many lines as it needs, broken at spaces and at a spec's punctuation."""
    if text_width(whole := printable(text), size) <= width:
        return whole
    lines = [""]
    pieces = (
        piece
        for word in re.split("(?<= )", whole)
        for piece in (re.split("(?<=[,+(])", word) if text_width(word, size) > width else [word])
    )
    for piece in pieces:
        if lines[-1] and text_width(lines[-1] + piece, size) > width:
            lines.append("")
        lines[-1] += piece
    return "\n".join(fitted(line.rstrip(), width, size) for line in lines)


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


def use_quickest_font(font: FontProperties, text: str) -> None:
    """Point `font` at the Latin part of its file, if that is matplotlib's own and has `text`."""
    # One size for all, since matplotlib searches its fonts again for each.
    (usual := font.copy()).set_size(10)
    if set(text) <= _LATIN and (file := _latin_part(findfont(usual))):
        font.set_file(file)


@cache
def _latin_part(font_file: str) -> str | None:
    """matplotlib subsets a font for each PDF. From all 6,000 glyphs, that is half its time."""
    if not Path(get_data_path(), "fonts/ttf/DejaVuSans.ttf").samefile(font_file):
        return None
    path = Path(get_cachedir(), f"speakerbench-latin-unhinted-{matplotlib.__version__}.ttf")
    if not path.exists():
        options = subset.Options(hinting=False, legacy_kern=True, name_IDs=["*"])
        options.drop_tables += ["FFTM", "GDEF", "GPOS", "GSUB", "MATH"]
        with subset.load_font(font_file, options) as font, replacing(path) as temporary:
            subsetter = subset.Subsetter(options)
            subsetter.populate(text="".join(_LATIN))
            subsetter.subset(font)
            font.save(temporary)
    return str(path)
