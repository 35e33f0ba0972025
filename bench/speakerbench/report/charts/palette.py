"""Colours that people with any common colour blindness tell apart.

The series colours are from Okabe and Ito, "Color Universal Design" (2008), with Paul Tol's wine
for their yellow, which is faint on white. Each also has a marker and a dash, for a print in grey.
"""

import math
from dataclasses import dataclass

INK = "#1c2430"
MUTED = "#5b6675"
RULE = "#e2e6ec"
CROWD = "#b4bcc8"
PAPER = "#ffffff"


@dataclass(frozen=True)
class Style:
    colour: str
    dash: tuple[float, ...] = ()
    corners: int = 12
    turn_degrees: float = 0.0

    def marker(self, x: float, y: float, radius: float = 3.6) -> list[tuple[float, float]]:
        """A regular polygon of about a circle's area."""
        reach = radius * (1 + 3.5 / self.corners**2)
        step, first = math.tau / self.corners, math.radians(self.turn_degrees)
        angles = (first + step * corner for corner in range(self.corners))
        return [(x + reach * math.sin(angle), y - reach * math.cos(angle)) for angle in angles]


STYLES = (
    Style("#0072b2"),
    Style("#d55e00", (7, 3), 4, 45),
    Style("#009e73", (2, 2.5), 3),
    Style("#cc79a7", (8, 2.5, 2, 2.5), 4),
    Style("#e69f00", (4, 2), 3, 180),
    Style("#56b4e9", (12, 3), 5),
    Style("#222222", (1.5, 4), 3, 90),
    Style("#882255", (6, 2, 1.5, 2, 1.5, 2), 3, 270),
)

# Lightness falls at every step, so order is read without hue.
_RAMP = ((250, 250, 232), (198, 230, 205), (112, 192, 200), (40, 118, 176), (20, 48, 104))


def style_of(number: int | None) -> Style:
    return Style(CROWD) if number is None else STYLES[number % len(STYLES)]


def shade(value: float, limits: tuple[float, float]) -> tuple[str, str]:
    """A cell's colour, and the colour of text that is legible on it."""
    depth = min(max((value - limits[0]) / (limits[1] - limits[0]), 0.0), 1.0)
    position = depth * (len(_RAMP) - 1)
    step = min(int(position), len(_RAMP) - 2)
    pairs = zip(_RAMP[step], _RAMP[step + 1], strict=True)
    channels = (round(pale + (dark - pale) * (position - step)) for pale, dark in pairs)
    return f"#{bytes(channels).hex()}", PAPER if depth > 0.73 else "#000000"
