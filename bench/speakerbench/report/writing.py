"""Save a document in every format."""

from pathlib import Path

from speakerbench.cache.atomic import replacing, write_text
from speakerbench.report.charts.rendering import Renderer
from speakerbench.report.document import Document, Listing
from speakerbench.report.markdown import markdown_text
from speakerbench.report.page import page_html


def write_document(document: Document, folder: Path, renderer: Renderer | None = None) -> None:
    """Write `report.md`, `report.html`, `figures/` and `tables/`."""
    figures = (renderer or Renderer()).start({each.name: each.chart for each in document.figures()})
    write_text(folder / "report.md", markdown_text(document))
    for block in document.blocks():
        if isinstance(block, Listing) and block.name:
            write_text(folder / f"tables/{block.name}.tex", block.table.latex(block.caption))
    svgs = {}
    for name, (svg, pdf) in figures:
        svgs[name] = svg
        write_text(folder / f"figures/{name}.svg", svg.decode())
        with replacing(folder / f"figures/{name}.pdf") as temporary:
            temporary.write_bytes(pdf)
    write_text(folder / "report.html", page_html(document, svgs))
