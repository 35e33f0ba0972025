"""Compiles kernels with numba and caches them safely.

Every worker compiles a kernel on its first use after an install. Plain loops over arrays that the
caller made compile in a moment. Each NumPy function in a kernel adds a tenth of a second or more,
and assigning to a row or a slice adds seconds.
"""

import os
import re
import tempfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
import platformdirs
import xxhash
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import intrinsic

Function = TypeVar("Function", bound=Callable[..., Any])
Array = TypeVar("Array", bound=np.ndarray[Any, Any])

_FOLDER = Path(__file__).parent
_IMPORT = re.compile(rf"^from {_FOLDER.parent.name}\.(\S+) import (\([^)]*|.*)", re.M)
# No "nnan" or "ninf": a kernel may meet infinities, and must pass NaN on for the harness to see.
_REORDERING = {"reassoc", "contract", "arcp", "nsz"}
_jit = partial(numba.njit, nogil=True, error_model="numpy", no_cfunc_wrapper=True)


def kernel(function: Function) -> Function:
    """Compile a function with its arithmetic done as written."""
    return _cached(function)


def fast_kernel(function: Function) -> Function:
    """Compile a function whose sums may be reordered and fused, so that they vectorise."""
    return _cached(function, fastmath=_REORDERING)


def inner_kernel(function: Function) -> Function:
    """Compile a function that only kernels can call, under their rules of arithmetic."""
    return cast(Function, _jit(function, no_cpython_wrapper=True))


def inline_kernel(function: Function) -> Function:
    """An `inner_kernel` that is copied into its callers, for the innermost loops."""
    return cast(Function, _jit(function, no_cpython_wrapper=True, forceinline=True))


def operation(define: Callable[..., Any]) -> Callable[..., Any]:
    """Define a function for kernels by the LLVM instructions that it emits."""
    return cast(Callable[..., Any], intrinsic(define))


def read_only(array: Array) -> Array:
    """A contiguous view that is not writeable. numba compiles anew for each other kind of array."""
    view = np.ascontiguousarray(array).view()
    view.setflags(write=False)
    return cast(Array, view)


class _Cache(FunctionCache):  # type: ignore[misc]
    def load_overload(self, signature: Any, context: Any) -> Any:
        # numba's own first imports its whole compiler and scipy.linalg, which takes half a second
        # in each worker. Machine code needs only the runtime.
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def _cached(function: Function, **options: object) -> Function:
    compiled = _jit(function, **options)
    if folder := _cache_folder():
        # numba watches only the file that defines a kernel, and misses an edit to one that it
        # calls. So the cache's folder is named after every file that the kernel may reach.
        usual, digest = numba.config.CACHE_DIR, _digest(Path(function.__code__.co_filename))
        numba.config.CACHE_DIR = str(folder / f"numba-{digest}")
        try:
            compiled._cache = _Cache(function)
        finally:
            numba.config.CACHE_DIR = usual
    return cast(Function, compiled)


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
