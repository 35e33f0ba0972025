"""A document as GitHub-flavoured Markdown."""

from collections.abc import Iterable, Iterator

from speakerbench.report import escape
from speakerbench.report.document import (
    Block,
    Bullets,
    Code,
    Document,
    Fields,
    Figure,
    Folded,
    Listing,
    Markdown,
    Paragraph,
    Section,
    shown_in,
)

_PARAGRAPHS = {"caveat": "> **Caution.** {}", "heading": "**{}**"}


def markdown_text(document: Document) -> str:
    pieces = [f"# {escape.markdown(document.title)}", escape.markdown(document.facts)]
    pieces += markdown_blocks(document.opening)
    several = len(document.chapters) > 1
    for chapter in document.chapters:
        if several:
            pieces.append(f"## {escape.markdown(f'{document.chapters_title}: {chapter.title}')}")
        pieces += markdown_blocks(chapter.opening)
        pieces += _sections(chapter.sections, "###" if several else "##")
    pieces += _sections(document.sections, "##")
    return "\n\n".join(filter(None, pieces)) + "\n"


def _sections(sections: Iterable[Section], marks: str) -> Iterator[str]:
    for section in sections:
        if pieces := list(markdown_blocks(section.blocks)):
            yield f"{marks} {escape.markdown(section.title)}"
            yield from pieces


def markdown_blocks(blocks: Iterable[Block]) -> Iterator[str]:
    for block in shown_in("markdown", blocks):
        match block:
            case Paragraph(text, style):
                yield _PARAGRAPHS.get(style, "{}").format(escape.markdown(text))
            case Bullets(items):
                yield "\n".join(f"- {escape.markdown(item)}" for item in items)
            case Fields(texts):
                yield "\n".join(
                    f"- **{escape.markdown(label)}:** "
                    + (f"<{text}>" if block.is_link(label) else escape.markdown(text))
                    for label, text in texts.items()
                )
            case Markdown(text):
                yield text.strip()
            case Code(text, language):
                yield escape.markdown_block(text, language)
            case Listing():
                yield escape.markdown(block.caption)
                yield block.table.markdown()
            case Figure():
                yield escape.markdown(block.caption)
                yield f"![{block.name.replace('-', ' ')}]({block.path('svg')})"
            case Folded(summary, inner):
                yield f"<details><summary>{escape.html(summary)}</summary>"
                yield from markdown_blocks(inner)
                yield "</details>"
