"""Colours that people with any common colour blindness tell apart.

The series colours are from Okabe and Ito, "Color Universal Design" (2008), with Paul Tol's wine
for their yellow, which is faint on white. Each also has a marker and a dash, for a print in grey.
"""

INK, MUTED, RULE, CROWD = "#1c2430", "#5b6675", "#e2e6ec", "#b4bcc8"

COLOURS = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#222222", "#882255"
MARKERS = "os^Dvp><"
MARKS = "os"
"""For a line's special points. The first is filled and the second hollow."""
DASHES = (), (4, 1.7), (1, 1.4), (4.5, 1.4, 1, 1.4), (2.2, 1), (7, 1.7), (0.8, 2.2), (3, 1, 1, 1)

# Lightness falls at every step, so order is read without hue.
_RAMP = ((250, 250, 232), (198, 230, 205), (112, 192, 200), (40, 118, 176), (20, 48, 104))


def shade(value: float, limits: tuple[float, float]) -> tuple[str, str]:
    """A cell's colour, and the colour of text that is legible on it."""
    depth = min(max((value - limits[0]) / (limits[1] - limits[0]), 0.0), 1.0)
    position = depth * (len(_RAMP) - 1)
    step = min(int(position), len(_RAMP) - 2)
    pairs = zip(_RAMP[step], _RAMP[step + 1], strict=True)
    channels = (round(pale + (dark - pale) * (position - step)) for pale, dark in pairs)
    return f"#{bytes(channels).hex()}", "#ffffff" if depth > 0.73 else "#000000"
