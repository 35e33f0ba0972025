"""Pickling what another process cannot import: the code of a notebook or a plugin file."""

import functools
import multiprocessing
import pickle
import sys
import uuid
from collections.abc import Callable
from multiprocessing.reduction import ForkingPickler
from types import FunctionType
from typing import Any

import cloudpickle

_CACHED_FUNCTION = type(functools.cache(len))
_arrived: dict[str, Any] = {}


def let_plugins_start_pools() -> None:
    """In a worker: `multiprocessing` would send a plugin's function by a name that is not there."""
    multiprocessing.set_start_method(None, force=True)
    ForkingPickler.reducer_override = _by_value_if_homeless  # type: ignore[method-assign]


def _by_value_if_homeless(_pickler: object, item: Any) -> Any:
    if isinstance(item, type | FunctionType | _CACHED_FUNCTION) and (
        getattr(sys.modules.get(item.__module__), item.__name__, None) is not item
    ):
        return pickle.loads, (cloudpickle.dumps(item),)
    return NotImplemented


def pickle_cached_functions_by_value() -> None:
    """A heavy method loads its weights in one, and pickle would send it by name."""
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
    pickle_cached_functions_by_value()
    if token not in _arrived:
        _arrived[token] = functools.lru_cache(**settings)(function)
        vars(_arrived[token])["_speakerbench_token"] = token
    return _arrived[token]
