"""A folder of results by key, which any number of processes may share."""

import os
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import xxhash

from speakerbench.cache.atomic import replacing, write_text
from speakerbench.cache.keys import Key

DEFAULT_LIMIT_BYTES = 5 * 10**9

_CHECKSUM_BYTES = 16


@dataclass(frozen=True)
class Entry:
    used: float
    size: int
    path: Path


@dataclass(frozen=True)
class Store:
    folder: Path

    @property
    def entries_folder(self) -> Path:
        """All that the store ever deletes is in here, so `folder` may hold other things."""
        return self.folder / "speakerbench-entries"

    def has(self, key: Key) -> bool:
        return self._path(key).exists()

    def read(self, key: Key) -> memoryview | None:
        """The entry, or None if it is absent or damaged."""
        path = self._path(key)
        try:
            content = memoryview(path.read_bytes())
        except OSError:
            return None
        data = content[_CHECKSUM_BYTES:]
        if content[:_CHECKSUM_BYTES] != _checksum(key, data):
            return None
        with suppress(OSError):
            os.utime(path)
        return data

    def write(self, key: Key, data: bytes) -> None:
        # Another process may clear the store at any moment, which only costs this entry.
        with suppress(FileNotFoundError), replacing(self._path(key)) as temporary:
            temporary.write_bytes(_checksum(key, data) + data)

    def entries(self) -> list[Entry]:
        found = []
        for folder, _, names in os.walk(self.entries_folder):
            for name in names:
                with suppress(FileNotFoundError):
                    status = (path := Path(folder, name)).stat()
                    found.append(Entry(status.st_mtime, status.st_size, path))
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
                entry.path.unlink(missing_ok=True)

    def clear(self) -> None:
        shutil.rmtree(self.entries_folder, ignore_errors=True)

    @property
    def _limit_file(self) -> Path:
        return self.folder / "speakerbench-limit"

    def _path(self, key: Key) -> Path:
        return self.folder.joinpath(self.entries_folder.name, key[-1], key)


def _checksum(key: Key, data: bytes | memoryview) -> bytes:
    digest = xxhash.xxh3_128(key.encode())
    digest.update(data)
    return digest.digest()


def spelt_size(size_bytes: float) -> str:
    for unit, scale in (("TB", 1e12), ("GB", 1e9), ("MB", 1e6)):
        if size_bytes >= 0.9995 * scale:
            return f"{size_bytes / scale:.3g} {unit}"
    return f"{size_bytes / 1e3:.3g} kB"
