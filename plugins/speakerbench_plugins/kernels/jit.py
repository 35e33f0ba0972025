"""Compiles kernels with numba and caches them safely."""

import os
import re
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
import platformdirs
import xxhash

Function = TypeVar("Function", bound=Callable[..., Any])
Array = TypeVar("Array", bound=np.ndarray[Any, Any])

_FOLDER = Path(__file__).parent
_IMPORT = re.compile(rf"^from {_FOLDER.parent.name}\.(\S+) import (\([^)]*|.*)", re.M)
# No "nnan" or "ninf": a kernel may meet infinities, and must pass NaN on for the harness to see.
_REORDERING = {"reassoc", "contract", "arcp", "nsz"}


def kernel(function: Function) -> Function:
    """Compile a function with its arithmetic done as written."""
    return _compiled(function)


def fast_kernel(function: Function) -> Function:
    """Compile a function whose sums may be reordered and fused, so that they vectorise."""
    return _compiled(function, fastmath=_REORDERING)


def inline_kernel(function: Function) -> Function:
    """Compile a small function into its callers, under their rules of arithmetic."""
    return _compiled(function, inline="always")


def read_only(array: Array) -> Array:
    """A contiguous view that is not writeable. numba compiles anew for each other kind of array."""
    flags = array.flags
    if flags.c_contiguous and not flags.writeable:
        return array
    view = np.ascontiguousarray(array).view()
    view.setflags(write=False)
    return cast(Array, view)


def _compiled(function: Function, **options: object) -> Function:
    # numba watches only the file that defines a kernel, and misses an edit to one that it calls.
    # So the cache's folder is named after every file that the kernel may reach.
    usual, folder = numba.config.CACHE_DIR, _cache_folder()
    digest = _digest(Path(function.__code__.co_filename))
    numba.config.CACHE_DIR = str(folder / f"numba-{digest}") if folder else usual
    try:
        compile_ = numba.njit(cache=bool(folder), nogil=True, error_model="numpy", **options)
        return cast(Function, compile_(function))
    finally:
        numba.config.CACHE_DIR = usual


@cache
def _cache_folder() -> Path | None:
    """The first place that can be written to. With none, every process compiles for itself."""
    # Where the harness moves NUMBA_CACHE_DIR for other plugins, it passes on the user's own choice.
    setting = os.environ.get("SPEAKERBENCH_KERNELS", numba.config.CACHE_DIR)
    chosen = [Path(setting)] if setting else []
    users = platformdirs.user_cache_path("speakerbench") / "kernels"
    for folder in (*chosen, _FOLDER / "__pycache__", users):
        try:
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
        except OSError:
            continue
        return folder
    return None


@cache
def _digest(source: Path) -> str:
    reached, waiting = {}, [source]
    while waiting:
        file = waiting.pop()
        if file not in reached and file.is_file():
            reached[file] = file.read_bytes()
            for module, names in _IMPORT.findall(reached[file].decode()):
                place = _FOLDER.parent.joinpath(*module.split("."))
                waiting.append(place.with_suffix(".py"))
                waiting += [place / f"{name}.py" for name in re.findall(r"\w+", names)]
    return xxhash.xxh3_64_hexdigest(b"".join(sorted(reached.values())))
