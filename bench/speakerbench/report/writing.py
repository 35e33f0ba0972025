"""Save a document in every format."""

from pathlib import Path

from speakerbench.cache.atomic import write_text
from speakerbench.report.attachments import write_attachments
from speakerbench.report.document import Document, Figure, Listing
from speakerbench.report.markdown import markdown_text
from speakerbench.report.page import page_html


def write_document(document: Document, folder: Path) -> None:
    """Write `report.md`, `report.html`, `figures/` and `tables/`."""
    write_text(folder / "report.md", markdown_text(document))
    write_text(folder / "report.html", page_html(document))
    blocks = list(document.blocks())
    write_attachments(
        folder,
        {block.name: block.layout.sheet() for block in blocks if isinstance(block, Figure)},
        {
            block.name: block.table.latex(block.caption)
            for block in blocks
            if isinstance(block, Listing) and block.name
        },
    )
