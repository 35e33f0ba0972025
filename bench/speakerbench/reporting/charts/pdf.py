"""Paint marks as a one-page PDF (ISO 32000-1), with its font embedded as publishers ask.

Importing matplotlib and having it embed a font for each figure would be most of a report's time.
"""

import math
import zlib
from collections.abc import Iterator, Sequence

from speakerbench.reporting.charts.font import Font, font_for
from speakerbench.reporting.charts.marks import Drawing, Shape, Text

# Two panels then span the seven inches of a two-column paper, with text of about 8 points.
_POINTS_PER_PIXEL = 0.7
_ANCHORS = {"start": 0.0, "middle": 0.5, "end": 1.0}
_FONT_NAME = "/SPKRBN+DejaVuSans"


def pdf_file(drawing: Drawing) -> bytes:
    """It holds no date, so the same drawing gives the same bytes."""
    placed = list(drawing.flattened())
    font = font_for("".join(mark.text for _, _, mark in placed if isinstance(mark, Text)))
    opacities = sorted({mark.opacity for _, _, mark in placed if isinstance(mark, Shape)})
    width, height = drawing.width * _POINTS_PER_PIXEL, drawing.height * _POINTS_PER_PIXEL
    content = [f"{_POINTS_PER_PIXEL} 0 0 {-_POINTS_PER_PIXEL} 0 {height:.2f} cm 1 j"]
    for x, y, mark in placed:
        painted = _shape(mark) if isinstance(mark, Shape) else _text(mark, font)
        content.append(f"q 1 0 0 1 {x:.2f} {y:.2f} cm {painted} Q")
    states = " ".join(f"/Opacity{level} << /ca {level} /CA {level} >>" for level in opacities)
    return _numbered(
        [
            "<< /Type /Catalog /Pages 2 0 R >>",
            "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
            f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 {width:.2f} {height:.2f}] /Contents 4 0 R"
            f" /Resources << /Font << /Text 5 0 R >> /ExtGState << {states} >> >> >>",
            _stream("\n".join(content).encode()),
            *_font_objects(font),
        ]
    )


def _shape(shape: Shape) -> str:
    (x, y), *rest = shape.points
    steps = [f"/Opacity{shape.opacity} gs"]
    if shape.stroke:
        steps.append(f"{_colour(shape.stroke)} RG {shape.width:.2f} w")
        steps.append(f"[{' '.join(map(str, shape.dash))}] 0 d")
    if shape.fill:
        steps.append(f"{_colour(shape.fill)} rg")
    steps += [f"{x:.2f} {y:.2f} m", *(f"{x:.2f} {y:.2f} l" for x, y in rest)]
    steps.append(("b" if shape.stroke else "f") if shape.fill else "S")
    return " ".join(steps)


def _text(text: Text, font: Font) -> str:
    letters = font.spelt(text.text)
    back = _ANCHORS[text.anchor] * text.size * sum(font.widths[letter] for letter in letters)
    cos, sin = math.cos(math.radians(text.angle)), math.sin(math.radians(text.angle))
    # The page is upside down, as in SVG, so letters are turned back.
    matrix = f"{cos:.4f} {-sin:.4f} {-sin:.4f} {-cos:.4f} {text.x:.2f} {text.y:.2f}"
    glyphs = "".join(f"{font.glyphs[letter]:04x}" for letter in letters)
    return (
        f"{_colour(text.colour)} rg BT /Text {text.size:.2f} Tf {matrix} Tm "
        f"{-back:.2f} 0 Td <{glyphs}> Tj ET"
    )


def _colour(code: str) -> str:
    return " ".join(f"{channel / 255:.3f}" for channel in bytes.fromhex(code[1:]))


def _font_objects(font: Font) -> Iterator[str | bytes]:
    """Objects 5 to 9."""
    widths = " ".join(f"{at} [{1000 * font.widths[c]:.0f}]" for c, at in font.glyphs.items())
    yield (
        f"<< /Type /Font /Subtype /Type0 /BaseFont {_FONT_NAME} /Encoding /Identity-H"
        " /DescendantFonts [6 0 R] /ToUnicode 9 0 R >>"
    )
    yield (
        f"<< /Type /Font /Subtype /CIDFontType2 /BaseFont {_FONT_NAME} /FontDescriptor 7 0 R"
        " /CIDSystemInfo << /Registry (Adobe) /Ordering (Identity) /Supplement 0 >>"
        f" /CIDToGIDMap /Identity /W [{widths}] >>"
    )
    yield (
        f"<< /Type /FontDescriptor /FontName {_FONT_NAME} /Flags 32 /ItalicAngle 0 /StemV 80"
        " /FontBBox [-1021 -463 1794 1233] /Ascent 929 /Descent -236 /CapHeight 729"
        " /FontFile2 8 0 R >>"
    )
    yield _stream(font.program, f"/Length1 {len(font.program)} ")
    # This map lets a reader search and copy the text.
    lines = [
        "/CIDInit /ProcSet findresource begin 12 dict begin begincmap",
        "/CIDSystemInfo << /Registry (Adobe) /Ordering (UCS) /Supplement 0 >> def",
        "/CMapName /Adobe-Identity-UCS def /CMapType 2 def",
        "1 begincodespacerange <0000> <ffff> endcodespacerange",
        *(
            f"1 beginbfchar <{at:04x}> <{letter.encode('utf-16-be').hex()}> endbfchar"
            for letter, at in font.glyphs.items()
        ),
        "endcmap CMapName currentdict /CMap defineresource pop end end",
    ]
    yield _stream("\n".join(lines).encode())


def _stream(content: bytes, entries: str = "") -> bytes:
    packed = zlib.compress(content)
    heading = f"<< {entries}/Length {len(packed)} /Filter /FlateDecode >>"
    return b"%b\nstream\n%b\nendstream" % (heading.encode(), packed)


def _numbered(objects: Sequence[str | bytes]) -> bytes:
    """The file: its objects, numbered from 1, and the table of where each starts."""
    file = bytearray(b"%PDF-1.4\n%\xe2\xe3\xcf\xd3\n")
    table = [f"xref\n0 {len(objects) + 1}", "0000000000 65535 f "]
    for number, body in enumerate(objects, 1):
        table.append(f"{len(file):010} 00000 n ")
        file += b"%d 0 obj\n%b\nendobj\n" % (
            number,
            body.encode() if isinstance(body, str) else body,
        )
    table += ["trailer", f"<< /Size {len(objects) + 1} /Root 1 0 R >>", "startxref", str(len(file))]
    return bytes(file) + "\n".join([*table, "%%EOF\n"]).encode()
