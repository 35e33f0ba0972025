"""The data files that other people's code opens, as Python's audit events tell."""

import os
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from speakerbench.cache.changed_files import file_identity
from speakerbench.cache.keys import Key, file_key

# Code and libraries are in a key already. The rest say nothing of a method.
_NOT_DATA = ".py", ".pyc", ".nbi", ".nbc"
_SYSTEM = "/proc/", "/sys/", "/dev/", *map(sysconfig.get_path, ("stdlib", "purelib", "platlib"))


@dataclass
class OpenedFiles:
    passed_over: tuple[str, ...] = ()
    """Folders whose files do not count."""
    read: dict[str, str] = field(default_factory=dict)
    """Each file's identity when it was first opened, in the order of opening."""
    written: set[str] = field(default_factory=set)

    def keys(self, first: int = 0) -> dict[str, Key]:
        """Of the files that were only read, from the `first` on. Empty where one has changed."""
        keys = {}
        for path, identity in list(self.read.items())[first:]:
            if path not in self.written and os.path.isfile(path):  # noqa: PTH113 - never raises
                keys[path] = content_key(path) if file_identity(path) == identity else ""
        return keys


_noting: list[OpenedFiles | None] = [None]


@contextmanager
def noting(files: OpenedFiles | None) -> Iterator[None]:
    """Note what is opened in this block. With None, it is the harness that opens."""
    if files:
        _listen()
    _noting.append(files)
    try:
        yield
    finally:
        _noting.pop()


def content_key(path: str) -> Key:
    with noting(None), suppress(OSError):
        return file_key(path)
    return "unreadable"


@cache
def _listen() -> None:
    sys.addaudithook(_on_event)


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event != "open" or not (files := _noting[-1]) or isinstance(arguments[0], int):
        return
    path = os.path.abspath(os.fsdecode(arguments[0]))  # noqa: PTH100
    if path.endswith(_NOT_DATA) or path.startswith((*_SYSTEM, *files.passed_over)):
        return
    if arguments[2] & (os.O_WRONLY | os.O_RDWR):
        files.written.add(path)
    elif path not in files.read:
        files.read[path] = file_identity(path)
