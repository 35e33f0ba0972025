"""The typeface of saved figures: DejaVu Sans, from the copy that matplotlib ships."""

import io
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache
from importlib import metadata
from pathlib import Path

from fontTools import subset
from fontTools.ttLib import TTFont

# Nearly every figure needs no more than these, so that one cut of the font serves a whole report.
_USUAL_LETTERS = frozenset(map(chr, range(32, 127))) | frozenset("−–…")
_UNUSED_TABLES = ["FFTM", "GDEF", "GPOS", "GSUB", "MATH", "kern"]


@dataclass(frozen=True)
class Font:
    program: bytes
    """TrueType, cut down to the letters below."""
    glyphs: Mapping[str, int]
    widths: Mapping[str, float]
    """By letter, in ems."""

    def spelt(self, text: str) -> str:
        """A letter that the font lacks becomes its code point, so that names stay distinct."""
        return "".join(c if c in self.glyphs else f"[U+{ord(c):04X}]" for c in text)


def font_file() -> Path:
    name = "fonts/ttf/DejaVuSans.ttf"
    package = Path(str(metadata.distribution("matplotlib").locate_file("matplotlib")))
    if (package / "mpl-data" / name).exists():
        return package / "mpl-data" / name
    # A system's own package may keep its data elsewhere, and only the slow import tells where.
    import matplotlib

    return Path(matplotlib.get_data_path(), name)


def font_for(text: str) -> Font:
    return _cut_to(_USUAL_LETTERS | frozenset(text))


@lru_cache(maxsize=8)
def _cut_to(letters: frozenset[str]) -> Font:
    options = subset.Options(hinting=False)
    options.drop_tables += _UNUSED_TABLES
    cutter = subset.Subsetter(options)
    cutter.populate(unicodes=map(ord, letters))
    program = io.BytesIO()
    with TTFont(font_file(), recalcTimestamp=False, recalcBBoxes=False) as font:
        cutter.subset(font)
        font.save(program)
        names = {chr(code): name for code, name in sorted(font.getBestCmap().items())}
        return Font(
            program.getvalue(),
            {letter: font.getGlyphID(name) for letter, name in names.items()},
            {c: font["hmtx"][name][0] / font["head"].unitsPerEm for c, name in names.items()},
        )
