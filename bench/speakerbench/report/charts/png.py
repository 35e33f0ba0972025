"""Paint marks as a PNG, with matplotlib's rasteriser."""

import io

import matplotlib.style
from matplotlib.figure import Figure
from matplotlib.patches import Polygon

from speakerbench.report.charts.font import font_file, spelt
from speakerbench.report.charts.marks import Drawing, Shape
from speakerbench.report.escape import figure_text

_ALIGNMENTS = {"start": "left", "middle": "center", "end": "right"}
# At 72 to the inch a pixel is one of matplotlib's points. Twice that stays sharp on any screen.
_PIXELS_PER_INCH, _SAVED_PER_INCH = 72, 144


def png_file(drawing: Drawing) -> bytes:
    """The same picture whatever the user's matplotlib settings."""
    with matplotlib.style.context(["default", {"lines.scale_dashes": False}]):
        figure = Figure((drawing.width / _PIXELS_PER_INCH, drawing.height / _PIXELS_PER_INCH))
        axes = figure.add_axes((0, 0, 1, 1), xlim=(0, drawing.width), ylim=(drawing.height, 0))
        axes.set_axis_off()
        for x, y, mark in drawing.flattened():
            if isinstance(mark, Shape):
                axes.add_artist(_polygon(mark, x, y))
            else:
                axes.text(
                    x + mark.x,
                    y + mark.y,
                    figure_text(spelt(mark.text)),
                    font=font_file(),
                    size=mark.size,
                    color=mark.colour,
                    ha=_ALIGNMENTS[mark.anchor],
                    rotation=mark.angle,
                    rotation_mode="anchor",
                )
        content = io.BytesIO()
        figure.savefig(content, format="png", dpi=_SAVED_PER_INCH)
    return content.getvalue()


def _polygon(shape: Shape, left: float, top: float) -> Polygon:
    return Polygon(
        [(left + x, top + y) for x, y in shape.points],
        closed=bool(shape.fill),
        facecolor=shape.fill or "none",
        edgecolor=shape.stroke or "none",
        linewidth=shape.width,
        linestyle=(0, shape.dash) if shape.dash else "solid",
        alpha=shape.opacity,
    )
