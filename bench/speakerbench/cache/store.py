"""A folder of results by key, which any number of processes may share.

An entry is a file of records, each a mark, a checksum and data. Records are only ever appended, so
writers need no lock, and one that was cut short or damaged is passed over.
"""

import os
import shutil
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import xxhash

from speakerbench.cache.atomic import naming, write_text
from speakerbench.cache.keys import Key

DEFAULT_LIMIT_BYTES = 5 * 10**9

_CHECKSUM_BYTES = 16


class StoredFile(NamedTuple):
    used: float
    size: int
    path: str


@dataclass(frozen=True)
class Store:
    folder: Path

    @cached_property
    def entries_folder(self) -> Path:
        """All that the store ever deletes is in here, so `folder` may hold other things."""
        return self.folder / "speakerbench-entries"

    def has(self, key: Key) -> bool:
        return os.access(self._path(key), os.F_OK)

    def records(self, key: Key) -> list[memoryview]:
        """The sound records of an entry, oldest first."""
        path = self._path(key)
        try:
            with open(path, "rb", buffering=0) as file:  # noqa: PTH123 - a Path costs more than a miss
                pieces = [memoryview(each) for each in file.read().split(_checksum(key, b""))[1:]]
        except OSError:
            return []
        with suppress(OSError):
            os.utime(path)
        return [
            piece[_CHECKSUM_BYTES:]
            for piece in pieces
            if piece[:_CHECKSUM_BYTES] == _checksum(key, piece[_CHECKSUM_BYTES:])
        ]

    def read(self, key: Key) -> memoryview | None:
        """The newest record, or None if the entry is absent or damaged."""
        return next(reversed(self.records(key)), None)

    def append(self, key: Key, data: bytes) -> None:
        """Add a record. Raises `OSError`, with the path, if it cannot."""
        path = self._path(key)
        if not os.access(folder := path.rpartition("/")[0], os.F_OK):
            Path(folder).mkdir(parents=True, exist_ok=True)
        with naming(path), open(path, "ab") as file:  # noqa: PTH123
            file.write(_checksum(key, b"") + _checksum(key, data) + data)

    def write(self, key: Key, data: bytes) -> bool:
        """Add a record if that can be done: a cache may be read-only, full, or just cleared."""
        with suppress(OSError):
            self.append(key, data)
            return True
        return False

    def entries(self) -> list[StoredFile]:
        found = []
        for folder, _, names in os.walk(self.entries_folder):
            for name in names:
                with suppress(FileNotFoundError):
                    status = os.stat(path := f"{folder}/{name}")  # noqa: PTH116
                    found.append(StoredFile(status.st_mtime, status.st_size, path))
        return found

    def limit_bytes(self) -> int:
        try:
            return int(self._limit_file.read_text(encoding="utf-8"))
        except (OSError, ValueError):
            return DEFAULT_LIMIT_BYTES

    def set_limit(self, size_bytes: int) -> None:
        write_text(self._limit_file, f"{size_bytes}\n")
        self.trim()

    def trim(self) -> None:
        """Drop the entries unused for longest until the rest are within the limit."""
        room = self.limit_bytes()
        for entry in sorted(self.entries(), key=lambda entry: -entry.used):
            room -= entry.size
            if room < 0:
                Path(entry.path).unlink(missing_ok=True)

    def clear(self) -> None:
        shutil.rmtree(self.entries_folder, ignore_errors=True)

    @property
    def _limit_file(self) -> Path:
        return self.folder / "speakerbench-limit"

    def _path(self, key: Key) -> str:
        return f"{self.entries_folder!s}/{key[-1]}/{key}"


def _checksum(key: Key, data: bytes | memoryview) -> bytes:
    digest = xxhash.xxh3_128(key.encode())
    digest.update(data)
    return digest.digest()


def spelt_size(size_bytes: float) -> str:
    for unit, scale in (("TB", 1e12), ("GB", 1e9), ("MB", 1e6)):
        if size_bytes >= 0.9995 * scale:
            return f"{size_bytes / scale:.3g} {unit}"
    return f"{size_bytes / 1e3:.3g} kB"
