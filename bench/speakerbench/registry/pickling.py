"""Sending a function under `functools.cache` to a worker that cannot import it.

That is how a heavy method loads its weights once a worker. pickle sends such a function by name,
which means nothing in a worker when it comes from a notebook or a plugin file.
"""

import functools
import sys
import uuid
from collections.abc import Callable
from typing import Any

import cloudpickle

_CACHED_FUNCTION = type(functools.cache(len))
_arrived: dict[str, Any] = {}


def let_cached_functions_travel() -> None:
    cloudpickle.Pickler.dispatch_table[_CACHED_FUNCTION] = _reduce


def _reduce(cached: Any) -> Any:
    home = cached.__module__
    by_value = {"__main__", *cloudpickle.list_registry_pickle_by_value()}
    if home in sys.modules and home not in by_value and "<locals>" not in cached.__qualname__:
        return cached.__qualname__
    token = vars(cached).setdefault("_speakerbench_token", uuid.uuid4().hex)
    return _rebuild, (token, cached.__wrapped__, cached.cache_parameters())


def _rebuild(token: str, function: Callable[..., Any], settings: dict[str, Any]) -> Any:
    """One copy a process, so that what it remembers lasts from task to task."""
    let_cached_functions_travel()
    if token not in _arrived:
        _arrived[token] = functools.lru_cache(**settings)(function)
        vars(_arrived[token])["_speakerbench_token"] = token
    return _arrived[token]
