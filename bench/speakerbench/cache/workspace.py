"""Where the tasks of one run find and leave their results."""

import math
import pickle
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from speakerbench.cache.atomic import replacing
from speakerbench.cache.changed_files import changed_file, look_for_changes
from speakerbench.cache.codec import Unencodable, decode, encode
from speakerbench.cache.global_generators import fixed_globals
from speakerbench.cache.keys import Key, is_volatile
from speakerbench.cache.parcels import Parcel
from speakerbench.cache.store import Store

# Writing a result and reading it back from a slow or shared disk.
_STORAGE_BYTES_PER_SECOND = 20e6
_MOST_UNWRITTEN_BYTES = 32 * 10**6
HELD_BYTES = 400 * 10**6
_held: dict[tuple[str, Key], tuple[Any, int]] = {}
_unwritten: dict["Workspace", list[tuple[Key, bytes]]] = {}
_unwritten_bytes = 0


@dataclass(frozen=True)
class Workspace:
    cache: Store
    """Outlives the run. It holds data alone."""
    scratch: Path
    """Made afresh, under a random name, for this process and its workers. No other reads it."""
    sample_rate: int
    seed: int

    @cached_property
    def _for_this_run(self) -> Store:
        """What the cache cannot take."""
        return Store(self.scratch)

    def fetch(self, key: Key, owner: type | None = None) -> Any:
        """The result last stored under a key, or None."""
        return next(reversed(self.fetch_all(key, owner)), None)

    def fetch_all(self, key: Key, owner: type | None = None) -> list[Any]:
        """All that was stored under a key, oldest first."""
        found = []
        for data in self.cache.records(key) + self._for_this_run.records(key):
            with suppress(ValueError, TypeError):
                found.append(decode(data, owner))
        return found

    def keep(
        self, key: Key, value: object, *, seconds: float = math.inf, owner: type | None = None
    ) -> None:
        """Store a result when the task ends, if that is cheaper than the `seconds` that it took."""
        global _unwritten_bytes
        with suppress(Unencodable):
            data = encode(value, owner)
            if storage_seconds(len(data)) < seconds:
                _unwritten.setdefault(self, []).append((key, data))
                _unwritten_bytes += len(data)
        if _unwritten_bytes > _MOST_UNWRITTEN_BYTES:
            write_kept()

    def hand_over(self, key: Key, value: object) -> None:
        """Leave a value for a later task of this run."""
        with replacing(self.scratch / f"{key}.pickle") as path, path.open("wb") as file:
            pickle.dump(value, file, protocol=5)

    def handed_over(self, key: Key) -> Any:
        """That value, or None."""
        with suppress(FileNotFoundError), (self.scratch / f"{key}.pickle").open("rb") as file:
            return pickle.load(file)
        return None

    def send(self, key: Key, parcel: Parcel) -> None:
        """Leave methods or a model for this run's workers."""
        self.hand_over(key, parcel.stored(self.scratch))

    def receive(self, key: Key) -> Any:
        """What was sent. A worker holds on to it, so that weights are loaded once."""
        if (place := (str(self.scratch), key)) not in _held:
            parcel: Parcel = self.handed_over(key)
            with fixed_globals():  # opening it may import a plugin
                _held[place] = parcel.opened(), parcel.size_bytes
            while len(_held) > 1 and sum(size for _, size in _held.values()) > HELD_BYTES:
                del _held[max(list(_held)[:-1], key=lambda other: _held[other][1])]
        return _held[place][0]


def storage_seconds(size_bytes: float) -> float:
    return size_bytes / _STORAGE_BYTES_PER_SECOND


def write_kept() -> None:
    """Write what this process kept: to the cache, unless a file in its keys has since changed."""
    global _unwritten_bytes
    _unwritten_bytes = 0
    while _unwritten:
        workspace, results = _unwritten.popitem()
        look_for_changes(workspace.scratch)
        is_sound = not changed_file(workspace.scratch)
        for key, data in results:
            if not (is_sound and not is_volatile(key) and workspace.cache.write(key, data)):
                workspace._for_this_run.append(key, data)
