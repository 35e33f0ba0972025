"""From what a Python caller names to a protocol and its systems."""

from collections.abc import Iterable, Mapping
from typing import TypeAlias

from speakerbench.errors import InputError
from speakerbench.report.content.view import ProtocolView, views_of
from speakerbench.stats import Analysis
from speakerbench.stats.naming import grid_named, system_named

Names: TypeAlias = str | Iterable[str] | Mapping[str, str]
"""One name, several in order, or a mapping from each to what should be printed for it."""


def view_named(analysis: Analysis, protocol: str | None) -> ProtocolView:
    label = grid_named(analysis, protocol).protocol
    return next(view for view in views_of(analysis) if view.protocol.label == label)


def printed_names(names: Names) -> dict[str, str]:
    """A name that keeps its own spelling maps to ""."""
    if isinstance(names, Mapping):
        return dict(names)
    return dict.fromkeys([names] if isinstance(names, str) else names, "")


def systems_named(view: ProtocolView, names: Names | None, most: int | None) -> dict[str, str]:
    """Each system's printed name. With no `names`, the best `most`."""
    board = [row["system"] for row in view.board]
    wanted = printed_names(board[:most] if names is None else names)
    chosen = {system_named(view.analysis, name): shown for name, shown in wanted.items()}
    if not chosen:
        raise InputError("No system was chosen. Name at least one, or leave the choice out.")
    if absent := [name for name in chosen if name not in board]:
        raise InputError(f"'{absent[0]}' was not run in the protocol '{view.protocol.label}'.")
    return {name: shown or name for name, shown in chosen.items()}
