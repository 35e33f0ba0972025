"""Paint marks as PDF or PNG, with matplotlib's renderers."""

import io
import math
from typing import Literal

import matplotlib.style
from matplotlib.artist import Artist
from matplotlib.backend_bases import RendererBase
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.path import Path
from matplotlib.transforms import Affine2D

from speakerbench.reporting.charts.marks import Drawing, Placed, Shape, Text

# Two panels then span the seven inches of a two-column paper, with text of about 8 points.
_PIXELS_PER_INCH = 103
_POINTS_PER_PIXEL = 72 / _PIXELS_PER_INCH
_FONT = "DejaVu Sans"
_ANCHORS = {"start": 0.0, "middle": 0.5, "end": 1.0}


def paint(drawing: Drawing, kind: Literal["pdf", "png"]) -> bytes:
    """The same bytes every time, whatever the user's matplotlib settings."""
    # Publishers refuse matplotlib's usual Type 3 fonts.
    with matplotlib.style.context(["default", {"pdf.fonttype": 42}]):
        figure = Figure((drawing.width / _PIXELS_PER_INCH, drawing.height / _PIXELS_PER_INCH))
        figure.add_artist(_Marks(drawing))
        content = io.BytesIO()
        metadata = {"CreationDate": None} if kind == "pdf" else {}
        figure.savefig(content, format=kind, dpi=2 * _PIXELS_PER_INCH, metadata=metadata)
    return content.getvalue()


class _Marks(Artist):
    """One artist for all marks: an artist apiece costs several times as much."""

    def __init__(self, drawing: Drawing) -> None:
        super().__init__()
        self._drawing = drawing
        self._font = FontProperties(family=_FONT)
        self._letters = get_font(findfont(self._font)).get_charmap()

    def draw(self, renderer: RendererBase) -> None:
        scale = renderer.points_to_pixels(_POINTS_PER_PIXEL)
        upright = Affine2D().translate(0, -self._drawing.height).scale(scale, -scale)
        self._draw(renderer, self._drawing, upright)

    def _draw(self, renderer: RendererBase, drawing: Drawing, place: Affine2D) -> None:
        for mark in drawing.marks:
            if isinstance(mark, Placed):
                moved = Affine2D().translate(mark.x, mark.y) + place
                self._draw(renderer, mark.drawing, Affine2D(moved.get_matrix()))
            elif isinstance(mark, Shape):
                self._shape(renderer, mark, place)
            else:
                self._text(renderer, mark, place)

    def _shape(self, renderer: RendererBase, shape: Shape, place: Affine2D) -> None:
        pen = renderer.new_gc()
        pen.set_linewidth(shape.width * _POINTS_PER_PIXEL if shape.stroke else 0)
        pen.set_foreground(shape.stroke or "none")
        pen.set_alpha(shape.opacity)
        pen.set_dashes(0, [length * _POINTS_PER_PIXEL for length in shape.dash] or None)
        if shape.fill:
            outline = Path([*shape.points, shape.points[0]], closed=True)
            renderer.draw_path(pen, outline, place, to_rgba(shape.fill, shape.opacity))
        else:
            renderer.draw_path(pen, Path(shape.points), place)
        pen.restore()

    def _text(self, renderer: RendererBase, text: Text, place: Affine2D) -> None:
        shown = "".join(c if ord(c) in self._letters else f"[U+{ord(c):04X}]" for c in text.text)
        if not shown.strip():
            return
        self._font.set_size(text.size * _POINTS_PER_PIXEL)
        x, y = place.transform((text.x, text.y))
        if text.anchor != "start":
            width, _, _ = renderer.get_text_width_height_descent(shown, self._font, ismath=False)
            x -= _ANCHORS[text.anchor] * width * math.cos(math.radians(text.angle))
            y -= _ANCHORS[text.anchor] * width * math.sin(math.radians(text.angle))
        if renderer.flipy():
            y = renderer.get_canvas_width_height()[1] - y
        pen = renderer.new_gc()
        pen.set_foreground(text.colour)
        renderer.draw_text(pen, x, y, shown, self._font, text.angle, ismath=False)
        pen.restore()
