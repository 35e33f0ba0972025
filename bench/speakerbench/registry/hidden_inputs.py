"""What other people's code reads besides its parameters: files, folders' lists, the environment.

An input is named by a file's absolute path, by `glob:PATTERN`, or by `$VARIABLE`.
"""

import glob
import os
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from itertools import islice
from types import FrameType
from typing import Any

from speakerbench.cache.changed_files import file_identity
from speakerbench.cache.keys import Key, file_key, key_of

_GLOB, _VARIABLE = "glob:", "$"
# Code and libraries are in a key already. The rest say nothing of a method.
_NOT_DATA = ".py", ".pyc", ".nbi", ".nbc"
_SYSTEM = "/proc/", "/sys/", "/dev/", *map(sysconfig.get_path, ("stdlib", "purelib", "platlib"))
_STANDARD = sys.stdlib_module_names
# The standard library's functions that ask on their caller's behalf.
_GO_BETWEENS = {"get", "getenv", "__contains__", "glob", "iglob", "rglob", "iterdir", "walk"}


@dataclass
class HiddenInputs:
    package: str
    """Whose they are."""
    passed_over: tuple[str, ...] = ()
    """Folders whose files do not count."""
    read: dict[str, str] = field(default_factory=dict)
    """In the order of first reading, each with the identity that it then had, if it is a file."""
    written: set[str] = field(default_factory=set)

    def keys(self, first: int = 0) -> dict[str, Key]:
        """Of those that were only read, from the `first` on. Empty where a file has changed."""
        keys = {}
        for name, identity in list(islice(self.read.items(), first, None)):
            if name.startswith((_GLOB, _VARIABLE)):
                keys[name] = content_key(name)
            elif name not in self.written and os.path.isfile(name):  # noqa: PTH113 - never raises
                keys[name] = content_key(name) if file_identity(name) == identity else ""
        return keys


_noting: list[HiddenInputs | None] = [None]


@contextmanager
def noting(inputs: HiddenInputs | None) -> Iterator[None]:
    """Note what is read in this block. With None, it is the harness that reads."""
    if inputs:
        _listen()
    _noting.append(inputs)
    try:
        yield
    finally:
        _noting.pop()


def content_key(name: str) -> Key:
    """Of what the input with this name now holds."""
    with noting(None), suppress(OSError):
        if name.startswith(_VARIABLE):
            return key_of(repr(os.environ.get(name.removeprefix(_VARIABLE))))
        if name.startswith(_GLOB):
            paths = glob.glob(name.removeprefix(_GLOB), recursive=True)  # noqa: PTH207
            return key_of(*sorted(path for path in paths if "__pycache__" not in path))
        return file_key(name)
    return "unreadable"


class _NotedEnvironment(os._Environ):  # type: ignore[type-arg]
    """Python has no audit event for reading a variable."""

    def __getitem__(self, name: str) -> Any:
        if (inputs := _noting[-1]) and _is_asked_by(inputs.package, sys._getframe(1)):
            inputs.read.setdefault(f"{_VARIABLE}{name}", "")
        return super().__getitem__(name)


@cache
def _listen() -> None:
    sys.addaudithook(_on_event)
    os.environ.__class__ = _NotedEnvironment


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if not (inputs := _noting[-1]):
        return
    match event, arguments:
        case "open", (str() | bytes() | os.PathLike() as file, _, flags):
            path = _absolute(file)
            if path.endswith(_NOT_DATA) or path.startswith((*_SYSTEM, *inputs.passed_over)):
                return
            if flags & (os.O_WRONLY | os.O_RDWR):
                inputs.written.add(path)
            elif path not in inputs.read:
                inputs.read[path] = file_identity(path)
            return
        case "os.listdir" | "os.scandir", (str() | os.PathLike() | None as folder,):
            pattern = "*"
        case "os.walk", (folder, *_):
            pattern = "**"
        case "pathlib.Path.glob", (folder, pattern):
            pass
        case "pathlib.Path.rglob", (folder, name):
            pattern = f"**/{name}"
        case "glob.glob/2", (str() as pattern, _, folder, _):
            pass
        case _:
            return
    if _is_asked_by(inputs.package, sys._getframe(1)):
        whole = os.path.join(glob.escape(_absolute(folder or "")), pattern)  # noqa: PTH118
        inputs.read.setdefault(f"{_GLOB}{whole}", "")


def _absolute(path: Any) -> str:
    return os.path.abspath(os.fsdecode(path))  # noqa: PTH100


def _is_asked_by(package: str, frame: FrameType) -> bool:
    """Whether it is that package, or other code of the user's. Libraries ask for much else."""

    def home() -> str:
        return str(frame.f_globals.get("__name__")).partition(".")[0]

    while frame.f_back and frame.f_code.co_name in _GO_BETWEENS and home() in _STANDARD:
        frame = frame.f_back
    is_library = home() in _STANDARD or frame.f_code.co_filename.startswith(_SYSTEM)
    return home() == package or not (is_library or home() == "speakerbench")
