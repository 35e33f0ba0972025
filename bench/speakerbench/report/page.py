"""A document as one HTML file that asks the network for nothing."""

import base64
import hashlib
import re
from collections.abc import Mapping
from functools import cache, partial
from importlib import resources

import jinja2
from markupsafe import Markup

from speakerbench.report.charts.svg import cut_up
from speakerbench.report.document import Document, Paragraph, shown_in
from speakerbench.report.escape import printable, printable_lines
from speakerbench.version import __version__


def page_html(template: jinja2.Template, document: Document, svgs: Mapping[str, bytes]) -> str:
    """`svgs` holds each figure's file, by the figure's name."""
    script = _asset("page.js")
    return template.render(
        document=document,
        cut_up=lambda figure: cut_up(svgs[figure.name], figure.caption),
        version=__version__,
        style=Markup(_asset("page.css")),
        script=Markup(script),
        # The browser runs this script and no other, should any text ever escape its quoting.
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


@cache
def page_template() -> jinja2.Template:
    environment = jinja2.Environment(
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.filters |= {
        "shown": partial(shown_in, "page"),
        "kind": lambda block: type(block).__name__,
        "lines": lambda text: Markup.escape(printable_lines(text)),
        "emphasised": _emphasised,
        "breakable": lambda text: Markup("<wbr>").join(re.split("(?=[(+])", printable(text))),
    }
    return environment.from_string(_asset("page.html"))


def _emphasised(paragraph: Paragraph) -> Markup:
    names = [name for name in paragraph.names if name and name in paragraph.text]
    if not names:
        return Markup.escape(printable(paragraph.text))
    either = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    pieces = re.split(rf"(?<!\S)({either})(?=[ ,.:]|$)", paragraph.text)
    return Markup().join(
        Markup("<strong>{}</strong>" if at % 2 else "{}").format(printable(piece))
        for at, piece in enumerate(pieces)
    )


def _asset(name: str) -> str:
    return resources.files("speakerbench.report").joinpath("templates", name).read_text("utf-8")
