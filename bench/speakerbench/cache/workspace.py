"""Where the tasks of one run find and leave their results."""

import math
import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cloudpickle

from speakerbench.cache.atomic import replacing
from speakerbench.cache.codec import Unencodable, decode, encode
from speakerbench.cache.edits import look_for_edits, was_edited
from speakerbench.cache.keys import Key, is_volatile
from speakerbench.cache.store import Store

# Writing a result and reading it back from a slow or shared disk.
_STORAGE_BYTES_PER_SECOND = 20e6
HELD_BYTES = 400 * 10**6

_held: dict[Path, tuple[Any, int]] = {}


@dataclass(frozen=True)
class Workspace:
    cache: Store
    """Outlives the run. It holds data alone."""
    scratch: Path
    """Made afresh, under a random name, for this process and its workers. No other reads it."""
    sample_rate: int
    seed: int

    def fetch(self, key: Key, owner: type | None = None) -> Any:
        """A stored result, or None."""
        data = self.cache.read(key) or Store(self.scratch).read(key)
        try:
            return None if data is None else decode(data, owner)
        except (ValueError, TypeError):
            return None

    def keep(
        self,
        key: Key,
        value: object,
        *,
        seconds: float = math.inf,
        needed: bool = False,
        owner: type | None = None,
    ) -> None:
        """Cache a result if that is cheaper than the `seconds` which it took to compute.

        One that is `needed` by a later task of this run goes to the scratch folder otherwise.
        """
        look_for_edits(self.scratch)
        try:
            data = encode(value, owner)
        except Unencodable:
            return
        if not was_edited(self.scratch) and self.is_worth_caching(key, len(data), seconds):
            self.cache.write(key, data)
        elif needed:
            Store(self.scratch).write(key, data)

    @staticmethod
    def is_worth_caching(key: Key, size_bytes: int, seconds: float) -> bool:
        return not is_volatile(key) and size_bytes < seconds * _STORAGE_BYTES_PER_SECOND

    def send(self, key: Key, pickled: bytes) -> None:
        """Leave a method or a model, as `parcel` packed it, for this run's workers."""
        with replacing(self.scratch / "parcels" / key) as temporary:
            temporary.write_bytes(pickled)

    def receive(self, key: Key) -> Any:
        """What was sent. A worker holds on to it, so that weights are loaded once."""
        path = self.scratch / "parcels" / key
        if path not in _held:
            pickled = path.read_bytes()
            _held[path] = pickle.loads(pickled), len(pickled)
            while len(_held) > 1 and sum(size for _, size in _held.values()) > HELD_BYTES:
                largest = max(list(_held)[:-1], key=lambda other: _held[other][1])
                del _held[largest]
        return _held[path][0]


def parcel(value: object) -> bytes:
    return bytes(cloudpickle.dumps(value))
