"""Save a document in every format."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from speakerbench.cache.atomic import replacing, write_text
from speakerbench.report.charts.rendering import Renderer
from speakerbench.report.document import Document, Listing
from speakerbench.report.markdown import markdown_text
from speakerbench.report.page import page_html, page_template
from speakerbench.report.tables import write_csv


def write_document(
    document: Document,
    folder: Path,
    renderer: Renderer | None = None,
    frames: Mapping[str, pd.DataFrame] | None = None,
) -> None:
    """Write `report.md`, `report.html`, `figures/`, `tables/`, and `frames` as CSV by file name."""
    figures = (renderer or Renderer()).start({each.name: each.chart for each in document.figures()})
    write_text(folder / "report.md", markdown_text(document))
    for block in document.blocks():
        if isinstance(block, Listing) and block.name:
            write_text(folder / f"tables/{block.name}.tex", block.table.latex(block.caption))
    for name, frame in (frames or {}).items():
        write_csv(frame, folder / name)
    # All that needs no figure comes first, while other processes may be drawing.
    template, svgs = page_template(), {}
    for name, (svg, pdf) in figures:
        svgs[name] = svg
        write_text(folder / f"figures/{name}.svg", svg.decode())
        with replacing(folder / f"figures/{name}.pdf") as temporary:
            temporary.write_bytes(pdf)
    write_text(folder / "report.html", page_html(template, document, svgs))
