"""Save a chart."""

from pathlib import Path

from speakerbench.cache.atomic import replacing
from speakerbench.errors import InputError
from speakerbench.report.charts.kinds import Chart
from speakerbench.report.charts.layout import lay_out
from speakerbench.report.charts.marks import Drawing
from speakerbench.report.charts.svg import svg_file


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
        from speakerbench.report.charts.pdf import pdf_file

        return pdf_file(sheet)
    if suffix == ".png":
        from speakerbench.report.charts.png import png_file

        return png_file(sheet)
    raise InputError(f"{path}: a chart's file name must end in .svg, .pdf or .png.")
