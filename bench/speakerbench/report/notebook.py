"""Results as a notebook shows them."""

from collections.abc import Iterable

from speakerbench.report.content.leaderboard import leaderboard
from speakerbench.report.content.outline import facts, opening
from speakerbench.report.content.titles import run_title
from speakerbench.report.content.view import views_of
from speakerbench.report.document import Block, Listing, Paragraph, shown_in
from speakerbench.report.escape import html
from speakerbench.report.tables import ReportTable
from speakerbench.stats import Analysis


def notebook_html(analysis: Analysis) -> str:
    """The answer and the leaderboard, with no script or style sheet, so the notebook's apply."""
    record, views = analysis.record, views_of(analysis)
    blocks = [
        Paragraph(f"{run_title(record)} ({facts(record)})", "heading"),
        *opening(record, views),
    ]
    for view in views:
        if len(views) > 1:
            blocks.append(Paragraph(view.protocol.label, "heading"))
        blocks += shown_in("markdown", leaderboard(view))
    # Jupyter would set text between dollar signs as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(map(_block, blocks))}</div>'


def _block(block: Block) -> str:
    if isinstance(block, Listing):
        return f"{_table(block.table)}<p><small>{html(block.caption)}</small></p>"
    assert isinstance(block, Paragraph)
    forms = {"heading": "<h4>{}</h4>", "caveat": "<p><strong>Caution.</strong> {}</p>"}
    return forms.get(block.style, "<p>{}</p>").format(html(block.text))


def _table(table: ReportTable) -> str:
    sides = ["right" if column.numeric else "left" for column in table.columns]

    def row(tag: str, texts: Iterable[str]) -> str:
        cells = zip(sides, texts, strict=True)
        return "".join(f'<{tag} style="text-align:{side}">{text}</{tag}>' for side, text in cells)

    head = row("th", (html(column.heading) for column in table.columns))
    markup = html, "<strong>{}</strong>", "<small>{}</small>"
    rows = (row("td", (entry.written(*markup) for entry in entries)) for entries in table.rows)
    body = "".join(f"<tr>{cells}</tr>" for cells in rows)
    return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
