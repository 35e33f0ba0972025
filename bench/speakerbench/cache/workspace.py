"""Where the tasks of one run find and leave their results."""

import math
import pickle
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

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
_held: dict[tuple[Path, Key], tuple[Any, int]] = {}
_unwritten: dict["Workspace", list[tuple[Key, bytes]]] = {}


@dataclass(frozen=True)
class Workspace:
    cache: Store
    """Outlives the run. It holds data alone."""
    scratch: Path
    """Made afresh, under a random name, for this process and its workers. No other reads it."""
    sample_rate: int
    seed: int

    @cached_property
    def for_this_run(self) -> Store:
        return Store(self.scratch)

    def fetch(self, key: Key, owner: type | None = None) -> Any:
        """A stored result, or None."""
        return next(reversed(self.fetch_all(key, owner)), None)

    def fetch_all(self, key: Key, owner: type | None = None) -> list[Any]:
        """All that was stored under a key, oldest first."""
        found = []
        for data in (*self.cache.records(key), *self.for_this_run.records(key)):
            with suppress(ValueError, TypeError):
                found.append(decode(data, owner))
        return found

    def keep(
        self, key: Key, value: object, *, seconds: float = math.inf, owner: type | None = None
    ) -> None:
        """Store a result when the task ends, if that is cheaper than the `seconds` that it took."""
        with suppress(Unencodable):
            data = encode(value, owner)
            if storage_seconds(len(data)) < seconds:
                waiting = _unwritten.setdefault(self, [])
                waiting.append((key, data))
                if len(data) * len(waiting) > _MOST_UNWRITTEN_BYTES:
                    write_kept()

    def hand_over(self, key: Key, value: object) -> None:
        """Leave a result for a later task of this run."""
        self.for_this_run.append(key, encode(value))

    def send(self, key: Key, parcel: Parcel) -> None:
        """Leave methods or a model for this run's workers."""
        self.for_this_run.append(f"parcel-{key}", pickle.dumps(parcel.stored(self.scratch)))

    def receive(self, key: Key) -> Any:
        """What was sent. A worker holds on to it, so that weights are loaded once."""
        if (self.scratch, key) not in _held:
            parcel: Parcel = pickle.loads(self.for_this_run.read(f"parcel-{key}") or b"")
            with fixed_globals():  # opening it may import a plugin
                _held[self.scratch, key] = parcel.opened(), parcel.size_bytes
            while len(_held) > 1 and sum(size for _, size in _held.values()) > HELD_BYTES:
                del _held[max(list(_held)[:-1], key=lambda other: _held[other][1])]
        return _held[self.scratch, key][0]


def storage_seconds(size_bytes: float) -> float:
    return size_bytes / _STORAGE_BYTES_PER_SECOND


def write_kept() -> None:
    """Write what this process kept: to the cache, unless a file in its keys has since changed."""
    while _unwritten:
        workspace, results = _unwritten.popitem()
        look_for_changes(workspace.scratch)
        is_sound = not changed_file(workspace.scratch)
        for key, data in results:
            if not (is_sound and not is_volatile(key) and workspace.cache.write(key, data)):
                workspace.for_this_run.append(key, data)
