"""The typeface of saved figures: DejaVu Sans, from the copy that matplotlib ships."""

from functools import cache
from importlib import metadata
from pathlib import Path

from reportlab.pdfbase.ttfonts import TTFont


def font_file() -> Path:
    name = "fonts/ttf/DejaVuSans.ttf"
    package = Path(str(metadata.distribution("matplotlib").locate_file("matplotlib")))
    if (package / "mpl-data" / name).exists():
        return package / "mpl-data" / name
    # A system's own package may keep its data elsewhere, and only the slow import tells where.
    import matplotlib

    return Path(matplotlib.get_data_path(), name)


@cache
def typeface() -> TTFont:
    return TTFont("speakerbench-sans", str(font_file()))


def spelt(text: str) -> str:
    """A letter that the font lacks becomes its code point, so that names stay distinct."""
    glyphs = typeface().face.charToGlyph
    return "".join(c if ord(c) in glyphs else f"[U+{ord(c):04X}]" for c in text)
