"""Paint marks as a one-page PDF, with its font embedded as publishers ask.

Every run writes several, and matplotlib is several times slower over them.
"""

from reportlab.lib.colors import HexColor
from reportlab.pdfbase.pdfmetrics import registerFont
from reportlab.pdfgen.canvas import Canvas

from speakerbench.report.charts.font import spelt, typeface
from speakerbench.report.charts.marks import Drawing, Shape, Text

# Two panels then span the seven inches of a two-column paper, with text of about 8 points.
_POINTS_PER_PIXEL = 0.7


def pdf_file(drawing: Drawing) -> bytes:
    """The same drawing gives the same bytes."""
    registerFont(typeface())
    size = drawing.width * _POINTS_PER_PIXEL, drawing.height * _POINTS_PER_PIXEL
    canvas = Canvas(None, size, invariant=True, initialFontName=typeface().fontName)
    canvas.transform(_POINTS_PER_PIXEL, 0, 0, -_POINTS_PER_PIXEL, 0, size[1])
    canvas.setLineJoin(1)
    for x, y, mark in drawing.flattened():
        canvas.saveState()
        canvas.translate(x, y)
        if isinstance(mark, Shape):
            _paint(canvas, mark)
        else:
            _write(canvas, mark)
        canvas.restoreState()
    return bytes(canvas.getpdfdata())


def _paint(canvas: Canvas, shape: Shape) -> None:
    path = canvas.beginPath()
    path.moveTo(*shape.points[0])
    for point in shape.points[1:]:
        path.lineTo(*point)
    if shape.stroke:
        canvas.setStrokeColor(HexColor(shape.stroke), shape.opacity)
        canvas.setLineWidth(shape.width)
        canvas.setDash(list(shape.dash))
    if shape.fill:
        canvas.setFillColor(HexColor(shape.fill), shape.opacity)
        path.close()
    canvas.drawPath(path, stroke=bool(shape.stroke), fill=bool(shape.fill))


def _write(canvas: Canvas, text: Text) -> None:
    canvas.translate(text.x, text.y)
    # The page is upside down, as in SVG, so letters are turned back.
    canvas.scale(1, -1)
    canvas.rotate(text.angle)
    canvas.setFillColor(HexColor(text.colour))
    canvas.setFont(typeface().fontName, text.size)
    anchored = {
        "start": canvas.drawString,
        "middle": canvas.drawCentredString,
        "end": canvas.drawRightString,
    }
    anchored[text.anchor](0, 0, spelt(text.text))
