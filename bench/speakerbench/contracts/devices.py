"""Where a plugin's network runs: what the user chose, what the library can use, and which GPU."""

import ctypes
import itertools
import os
import platform
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal, TypeAlias

from speakerbench.errors import InputError

Library: TypeAlias = Literal["torch", "onnxruntime"]

CHOICE_VARIABLE = "SPEAKERBENCH_DEVICE"
_USED_PREFIX = "device-"


@dataclass(frozen=True)
class Gpu:
    index: int
    free_bytes: int
    """Before this process put anything on it."""
    siblings: int
    """How many GPUs of this machine the run's workers share, with this one."""


_scratch: Path | None = None
_seat_lock: Any = None
_gpu: Gpu | None = None


def device(library: Library | None = "torch") -> str:
    """The device for a network in this process, as `--device` chose it.

    Args:
        library: What will run the network. Under `auto`, one that cannot use a GPU gets the CPU.
            Where it is not installed, the CUDA driver is asked. None is code for the CPU alone.

    Returns:
        The device's name, as torch spells it. A run's workers share out the GPUs.
        It is "cpu", "mps" or "cuda:N".

    Raises:
        InputError: The chosen device is not there, or the library cannot use it.
    """
    return _device(choice(), library)


def choice() -> str:
    chosen = os.environ.get(CHOICE_VARIABLE) or "auto"
    if not re.fullmatch(r"auto|cpu|mps|cuda(:[0-9]{1,3})?", chosen):
        raise InputError(f"the device is '{chosen}': give auto, cpu, cuda, cuda:N or mps")
    return chosen


@contextmanager
def choosing(chosen: str | None) -> Iterator[None]:
    """For this process and the workers that it starts. None leaves it to the environment."""
    before = os.environ.get(CHOICE_VARIABLE, "")
    os.environ[CHOICE_VARIABLE] = chosen or before
    try:
        choice()
        yield
    finally:
        os.environ[CHOICE_VARIABLE] = before


def serve_run(scratch: Path) -> None:
    """This process is a worker of the run with that scratch folder."""
    global _scratch
    _scratch = scratch


def used(scratch: Path) -> tuple[str, ...]:
    """The devices that a run's plugins were given."""
    return tuple(sorted({x.read_text("utf-8") for x in scratch.glob(f"{_USED_PREFIX}*")} - {""}))


def gpu_in_use() -> Gpu | None:
    return _gpu


@cache
def _device(chosen: str, library: Library | None) -> str:
    kind, _, number = chosen.partition(":")
    if kind == "auto":
        kind = next(each for each in ("cuda", "mps", "cpu") if not _obstacle(each, library))
    elif obstacle := _obstacle(kind, library):
        raise InputError(f"--device {chosen} cannot be used: {obstacle}. Or give --device auto.")
    name = described = kind
    if kind == "cuda":
        name = f"cuda:{(index := _gpu_index(number))}"
        described = f"{name} ({cuda().name(index)})"
    if _scratch:
        file = _scratch / f"{_USED_PREFIX}{platform.node()}-{os.getpid()}-{kind}"
        file.write_text(described, "utf-8")
    return name


def _obstacle(kind: str, library: Library | None) -> str:
    if kind == "cpu":
        return ""
    if library is None:
        return "a method of this run is for the CPU alone. Leave that method out"
    module = import_module(library) if find_spec(library) else None
    if kind == "mps":
        is_usable = library == "torch" and module and module.backends.mps.is_available()
        return "" if is_usable else "it needs torch and a Mac's GPU. Run it on those"
    if module and library == "onnxruntime":
        if "CUDAExecutionProvider" not in module.get_available_providers():
            return "this onnxruntime has no CUDA provider. Install onnxruntime-gpu in its place"
    elif module and not module.cuda.is_available():
        return "torch finds no GPU. Install a CUDA build of torch, on a machine with one"
    return "" if cuda().count else "the CUDA driver finds no GPU. Run it on a machine with one"


def _gpu_index(number: str) -> int:
    global _gpu
    count = cuda().count
    if number and int(number) >= count:
        raise InputError(f"--device cuda:{number} is not there: give cuda:0 to cuda:{count - 1}.")
    index = int(number) if number else _seat() % count if count > 1 else 0
    _gpu = _gpu or Gpu(index, cuda().free_bytes(index), 1 if number else count)
    return index


@cache
def _seat() -> int:
    """The lowest number that no other worker on this machine holds. It is freed as this ends."""
    from filelock import FileLock, Timeout

    global _seat_lock
    for seat in itertools.count() if _scratch else ():
        with suppress(Timeout):
            _seat_lock = FileLock(f"{_scratch}/seat-{platform.node()}-{seat}", thread_local=False)
            _seat_lock.acquire(timeout=0)
            return seat
    return 0


class Cuda:
    """NVIDIA's driver, which numbers the GPUs as every library does, and is quick to load."""

    def __init__(self) -> None:
        count = ctypes.c_int(0)
        with suppress(OSError):
            self._driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
            self._driver.cuInit(0)
            self._driver.cuDeviceGetCount(ctypes.byref(count))
        self.count = count.value

    def name(self, index: int) -> str:
        text = ctypes.create_string_buffer(256)
        self._driver.cuDeviceGetName(text, len(text), index)
        return text.value.decode(errors="replace")

    def free_bytes(self, index: int) -> int:
        """0 where the GPU is too full to be asked."""
        context, free, total = ctypes.c_void_p(), ctypes.c_size_t(0), ctypes.c_size_t(0)
        # The libraries use this same context, so it costs no memory of its own.
        if not self._driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), index):
            # It stays current: torch would otherwise make another, on the first GPU.
            self._driver.cuCtxSetCurrent(context)
            self._driver.cuMemGetInfo_v2(ctypes.byref(free), ctypes.byref(total))
        return free.value


@cache
def cuda() -> Cuda:
    return Cuda()
