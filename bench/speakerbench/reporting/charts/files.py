"""Save a chart."""

from pathlib import Path

from speakerbench.errors import InputError
from speakerbench.reporting.charts.kinds import Chart
from speakerbench.reporting.charts.layout import lay_out
from speakerbench.reporting.charts.marks import Drawing
from speakerbench.reporting.charts.svg import svg_file
from speakerbench.storage.atomic import replacing


def write_chart(chart: Chart, path: Path) -> None:
    """As SVG, PDF or PNG, by the suffix of `path`."""
    content = render(lay_out(chart).sheet(), path)
    with replacing(path) as temporary:
        temporary.write_bytes(content)


def render(sheet: Drawing, path: Path) -> bytes:
    suffix = path.suffix.lower()
    if suffix == ".svg":
        return svg_file(sheet).encode()
    if suffix == ".pdf":
        from speakerbench.reporting.charts.pdf import pdf_file

        return pdf_file(sheet)
    if suffix == ".png":
        from speakerbench.reporting.charts.png import png_file

        return png_file(sheet)
    raise InputError(f"{path}: a chart's file name must end in .svg, .pdf or .png.")
