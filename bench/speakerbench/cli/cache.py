"""`speakerbench cache`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from speakerbench.errors import InputError, suggestion

_ACTIONS = "show", "limit", "clear"


def command(
    action: Annotated[str, typer.Argument(help="show, limit or clear.")] = "show",
    size: Annotated[str | None, typer.Argument(help="For limit: such as 500MB or 20GB.")] = None,
    cache: Annotated[Path | None, typer.Option(help="The cache's folder.")] = None,
) -> None:
    """Show, bound or clear the cache of results."""
    from speakerbench.cache.store import Store, spelt_size
    from speakerbench.locations import cache_folder

    if action not in _ACTIONS:
        raise InputError(f"cache: unknown action '{action}'. {suggestion(action, _ACTIONS)}")
    if (action == "limit") != (size is not None):
        raise InputError("cache: a size goes with limit, as in `speakerbench cache limit 20GB`")
    store = Store(cache or cache_folder())
    if size is not None:
        store.set_limit(_size_bytes(size))
    elif action == "clear":
        store.clear()
    entries = store.entries()
    used = spelt_size(sum(entry.size for entry in entries))
    print(f"{store.folder}: {len(entries):,} entries, {used} of {spelt_size(store.limit_bytes())}")


def _size_bytes(text: str) -> int:
    size = re.fullmatch(r"\s*(\d{1,15}(?:\.\d+)?) ?([kmgt]?)(i?)b?\s*", text, re.IGNORECASE)
    if not size:
        raise InputError(f"cache: '{text}' is not a size. Write it as 500MB or 20GB.")
    power = " kmgt".index(size[2].lower() or " ")
    return int(float(size[1]) * (1024 if size[3] else 1000) ** power)
