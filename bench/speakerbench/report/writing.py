"""Save a document in every format."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from speakerbench.cache.atomic import replacing, write_text
from speakerbench.report.charts.rendering import Renderer
from speakerbench.report.charts.svg import width_in_points
from speakerbench.report.document import Document, Listing
from speakerbench.report.latex import COLUMN_POINTS, latex_table
from speakerbench.report.markdown import markdown_text
from speakerbench.report.page import page_html
from speakerbench.report.tables import write_csv


def write_document(
    document: Document,
    folder: Path,
    renderer: Renderer | None = None,
    frames: Mapping[str, pd.DataFrame] | None = None,
) -> None:
    """Write `report.md`, `report.html`, `figures/`, `tables/`, and `frames` as CSV by file name."""
    figures = (renderer or Renderer()).start({each.name: each.chart for each in document.figures()})
    markdown, wide = markdown_text(document), []
    for block in document.blocks():
        if isinstance(block, Listing) and block.name:
            table = latex_table(block.paper or block.table, block.caption)
            write_text(folder / f"tables/{block.name}.tex", table.source)
            wide += [f"tables/{block.name}.tex"] * bool(table.too_wide)
    for name, frame in (frames or {}).items():
        write_csv(frame, folder / name)
    # All that needs no figure comes first, while other processes may be drawing.
    svgs = {}
    for name, (svg, pdf) in figures:
        svgs[name] = svg
        wide += [f"figures/{name}.pdf"] * (width_in_points(svg) > COLUMN_POINTS)
        write_text(folder / f"figures/{name}.svg", svg.decode())
        with replacing(folder / f"figures/{name}.pdf") as temporary:
            temporary.write_bytes(pdf)
    if wide:
        markdown += f"\nIn a paper, these need two columns, or more: {', '.join(wide)}.\n"
    write_text(folder / "report.md", markdown)
    write_text(folder / "report.html", page_html(document, svgs))
