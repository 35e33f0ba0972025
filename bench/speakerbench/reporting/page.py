"""A document as one HTML file that asks the network for nothing."""

import base64
import hashlib
from functools import cache, partial
from importlib import resources

import jinja2
from markupsafe import Markup

import speakerbench
from speakerbench.reporting.charts.kinds import HeatChart
from speakerbench.reporting.charts.svg import svg_element
from speakerbench.reporting.document import Document, shown_in
from speakerbench.reporting.escape import printable, printable_lines


def page_html(document: Document) -> str:
    script = _asset("page.js")
    return _template().render(
        document=document,
        version=speakerbench.__version__,
        style=Markup(_asset("page.css")),
        script=Markup(script),
        # The browser runs this script and no other, should any text ever escape its quoting.
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


@cache
def _template() -> jinja2.Template:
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
        "svg": lambda drawing, label="": Markup(svg_element(drawing, label)),
    }
    environment.tests["heat"] = lambda chart: isinstance(chart, HeatChart)
    return environment.from_string(_asset("page.html"))


def _asset(name: str) -> str:
    return resources.files("speakerbench.reporting").joinpath("templates", name).read_text("utf-8")
