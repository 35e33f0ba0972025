"""A document as one HTML file that asks the network for nothing."""

import base64
import hashlib
import json
import re
from collections.abc import Iterator, Mapping
from functools import cache, partial
from html import escape
from importlib import resources
from typing import Any

import jinja2
from markupsafe import Markup

from speakerbench.report.charts.palette import COLOURS, CROWD, DASHES
from speakerbench.report.charts.readings import readings
from speakerbench.report.charts.svg import cut_up
from speakerbench.report.document import Document, Listing, Paragraph, shown_in
from speakerbench.report.escape import html, printable, printable_lines
from speakerbench.report.tables import Header, TableEntry
from speakerbench.version import __version__

_SCRIPTS = "elements", "selection", "tables", "charts", "readout", "versus", "saving", "view"


def page_html(document: Document, svgs: Mapping[str, bytes]) -> str:
    """`svgs` holds each figure's file, by the figure's name."""
    script = "\n".join(['"use strict";', *(_asset(f"{name}.js") for name in _SCRIPTS)])
    return page_template().render(
        document=document,
        stages=_varied_stages(document),
        palette={"colours": COLOURS, "dashes": DASHES, "crowd": CROWD},
        rows=partial(_rows, document),
        cut_up=lambda figure: cut_up(svgs[figure.name], figure.caption),
        readings=readings,
        version=__version__,
        style=Markup(_asset("page.css")),
        script=Markup(script),
        # The browser runs this script and no other, should any text ever escape its quoting.
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


@cache
def page_template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("speakerbench.report"),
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
        "json": _json_attribute,
    }
    return environment.get_template("page.html")


def _varied_stages(document: Document) -> dict[str, list[str]]:
    """The methods of each stage at which systems differ."""
    methods: dict[str, dict[str, None]] = {}
    for parts in document.systems.values():
        for stage, method in parts.items():
            methods.setdefault(stage, {})[method] = None
    return {stage: list(found) for stage, found in methods.items() if len(found) > 1}


def _rows(document: Document, listing: Listing) -> Iterator[Markup]:
    """Not in the template, which takes several times as long over a large grid's entries."""
    columns, rows = listing.table.columns, listing.table.rows
    named = [at for at, column in enumerate(columns) if column.heading == document.system_noun]
    subjects = listing.subjects or [row[named[0]].text if named else "" for row in rows]
    for subject, row in zip(subjects, rows, strict=True):
        entries = "".join(map(_entry, columns, row))
        yield Markup(f'<tr data-subject="{html(subject)}">{entries}</tr>')


def _entry(column: Header, entry: TableEntry) -> str:
    attributes = ' class="n"' * column.numeric
    if entry.order is not None:
        attributes += f' data-order="{entry.order:.8g}"'
    if entry.colours:
        attributes += ' style="background:{};color:{}"'.format(*entry.colours)
    # A narrow screen then breaks a chain between its methods, and not within one.
    text = html(entry.text) if column.numeric else html(entry.text).replace("+", "<wbr>+")
    text = f"<strong>{text}</strong>" if entry.strong else text
    detail = f" <small>{html(entry.detail)}</small>" if entry.detail else ""
    return f"<td{attributes}>{text}{detail}</td>"


def _json_attribute(value: Any) -> Markup:
    """For between single quotes. Names are spelt as the page shows them, so that they match."""
    text = json.dumps(_all_printable(value), separators=(",", ":"), allow_nan=False)
    return Markup(escape(text, quote=False).replace("'", "&#39;"))


def _all_printable(value: Any) -> Any:
    if isinstance(value, dict):
        return {printable(key): _all_printable(item) for key, item in value.items()}
    if isinstance(value, list | tuple) and not (value and isinstance(value[0], float)):
        return [*map(_all_printable, value)]
    return printable(value) if isinstance(value, str) else value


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
