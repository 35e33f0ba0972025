"""The methods on offer, as text for a terminal."""

import inspect
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import MISSING
from itertools import groupby

from speakerbench.registry.kinds import summary_of
from speakerbench.registry.labels import spell
from speakerbench.registry.parameters import Parameter, declared, describe
from speakerbench.registry.plugins import Offer

_INDENT = " " * 6


def catalogue(entries: Sequence[Offer], in_full: bool, width: int) -> Iterator[str]:
    """Lines that give each method's package, summary and defaults, or `in_full` its whole help."""
    for kind, group in groupby(entries, lambda entry: entry.kind):
        yield kind
        for entry in group:
            yield f"  {entry.name}  [{f'{entry.package} {entry.version}'.strip()}]"
            yield from _in_full(entry.cls) if in_full else _in_brief(entry.cls, width)
        if not in_full:
            yield ""


def _in_brief(cls: type, width: int) -> Iterator[str]:
    for text in (summary_of(cls), ", ".join(map(_with_default, declared(cls).values()))):
        yield from textwrap.wrap(
            text, width, initial_indent=_INDENT, subsequent_indent=_INDENT, break_long_words=False
        )


def _in_full(cls: type) -> Iterator[str]:
    if summary_of(cls):
        yield from textwrap.indent(inspect.cleandoc(cls.__doc__ or ""), _INDENT).splitlines()
    for parameter in declared(cls).values():
        accepted = (
            "any other parameters" if parameter.collects_keywords else describe(parameter.hint)
        )
        yield f"{_INDENT}  {_with_default(parameter):<28}  {accepted}"
    yield ""


def _with_default(parameter: Parameter) -> str:
    if parameter.collects_keywords:
        return "..."
    if parameter.default is MISSING:
        return parameter.name
    return f"{parameter.name}={spell(parameter.default, real=parameter.is_real)}"
