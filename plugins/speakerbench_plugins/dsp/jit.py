"""Compiles kernels with numba and caches them safely."""

import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import xxhash

Function = TypeVar("Function", bound=Callable[..., Any])

_FOLDER = Path(__file__).parent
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


def _compiled(function: Function, **options: object) -> Function:
    # numba watches only the file that defines a kernel, and misses an edit to one that it calls.
    # So the cache's folder is named after every file that the kernel may reach.
    usual = numba.config.CACHE_DIR
    digest = _digest(Path(function.__code__.co_filename))
    numba.config.CACHE_DIR = str(_FOLDER / "__pycache__" / f"numba-{digest}")
    try:
        compile_ = numba.njit(cache=True, nogil=True, error_model="numpy", **options)
        return cast(Function, compile_(function))
    finally:
        numba.config.CACHE_DIR = usual


@cache
def _digest(source: Path) -> str:
    reached, waiting = {}, [source]
    while waiting:
        file = waiting.pop()
        if file not in reached and file.is_file():
            reached[file] = file.read_bytes()
            imports = re.findall(rb"^from \S*dsp\S* import (?:\([^)]*|.*)", reached[file], re.M)
            names = re.findall(r"\w+", b" ".join(imports).decode())
            waiting += [file.with_name(f"{name}.py") for name in names]
    return xxhash.xxh3_64_hexdigest(b"".join(sorted(reached.values())))
