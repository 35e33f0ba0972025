"""Paint marks as SVG."""

from html import escape

from speakerbench.report.charts.marks import Drawing, Mark, Placed, Shape, Text
from speakerbench.report.charts.palette import PAPER
from speakerbench.report.escape import printable

_FONTS = "system-ui, -apple-system, 'Segoe UI', Helvetica, 'DejaVu Sans', sans-serif"


def svg_element(drawing: Drawing, label: str = "") -> str:
    """For use inside a page. Without a `label`, screen readers pass over it."""
    role = f'role="img" aria-label="{_text(label)}"' if label else 'aria-hidden="true"'
    return f"<svg {_size(drawing)} {role}>{''.join(map(_mark, drawing.marks))}</svg>"


def svg_file(drawing: Drawing) -> str:
    """With its own white ground, since a code host may show it on a dark one."""
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" {_size(drawing)} font-family="{_FONTS}">',
            f'<rect width="100%" height="100%" fill="{PAPER}"/>',
            *map(_mark, drawing.marks),
            "</svg>\n",
        ]
    )


def _size(drawing: Drawing) -> str:
    width, height = round(drawing.width), round(drawing.height)
    return f'width="{width}" height="{height}" viewBox="0 0 {width} {height}"'


def _mark(mark: Mark) -> str:
    if isinstance(mark, Placed):
        inside = "".join(map(_mark, mark.drawing.marks))
        return f'<g transform="translate({mark.x:.1f} {mark.y:.1f})">{inside}</g>'
    return _shape(mark) if isinstance(mark, Shape) else _label(mark)


def _shape(shape: Shape) -> str:
    points = " ".join(f"{x:.1f},{y:.1f}" for x, y in shape.points)
    tag = "polygon" if shape.fill else "polyline"
    attributes = f'points="{points}" fill="{shape.fill or "none"}"'
    if shape.stroke:
        attributes += f' stroke="{shape.stroke}" stroke-width="{shape.width:.2g}"'
    if shape.dash:
        attributes += f' stroke-dasharray="{" ".join(map(str, shape.dash))}"'
    if shape.opacity != 1:
        attributes += f' fill-opacity="{shape.opacity}" stroke-opacity="{shape.opacity}"'
    if shape.series:
        attributes += f' data-series="{_text(shape.series)}"'
    return f"<{tag} {attributes}>{_tip(shape.tip)}</{tag}>"


def _label(text: Text) -> str:
    attributes = f'x="{text.x:.1f}" y="{text.y:.1f}" font-size="{text.size:.3g}"'
    attributes += f' fill="{text.colour}" text-anchor="{text.anchor}"'
    if text.angle:
        attributes += f' transform="rotate({-text.angle:g} {text.x:.1f} {text.y:.1f})"'
    tip = "" if text.tip == text.text else _tip(text.tip)
    return f"<text {attributes}>{_text(text.text)}{tip}</text>"


def _tip(tip: str) -> str:
    return f"<title>{_text(tip)}</title>" if tip else ""


def _text(text: str) -> str:
    return escape(printable(text))
