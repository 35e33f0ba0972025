"""Methods and models on their way to workers. A large array is stored once, however often sent."""

import io
import pickle
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import cloudpickle
import numpy as np

from speakerbench.cache.atomic import replacing
from speakerbench.cache.keys import Key, array_key, key_of

_LARGE_BYTES = 10**6
# Workers share a mapped array, and a task reads only the models that it scores. Each map holds a
# file open, so smaller arrays are read.
_MAPPED_BYTES = 5 * 10**7
_loaded: WeakValueDictionary[Path, np.ndarray[Any, Any]] = WeakValueDictionary()


@dataclass(frozen=True)
class Parcel:
    pickled: bytes
    arrays: dict[Key, Any]
    """Each large array, or the file that holds it."""
    size_bytes: int

    @classmethod
    def of(cls, value: object) -> "Parcel":
        """Raises whatever pickling the value does."""
        arrays: dict[Key, Any] = {}
        keys: dict[int, Key] = {}

        class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
            def persistent_id(self, item: Any) -> Key | None:
                if type(item) is not np.ndarray or item.nbytes < _LARGE_BYTES:
                    return None
                if item.dtype.kind not in "biufc":
                    return None
                # Equal arrays of one object may be written to apart, so each has its own file.
                layout = repr((len(keys), item.dtype, item.shape, item.flags.f_contiguous))
                if id(item) not in keys:
                    keys[id(item)] = key_of(array_key(item), layout)
                    arrays[keys[id(item)]] = item
                return keys[id(item)]

        Pickler(file := io.BytesIO()).dump(value)
        return cls(file.getvalue(), arrays, file.tell() + sum(a.nbytes for a in arrays.values()))

    def stored(self, folder: Path) -> "Parcel":
        """This parcel with its large arrays in files."""
        files = {key: folder / f"{key}.npy" for key in self.arrays}
        for key, file in files.items():
            if not file.exists():
                with replacing(file) as temporary:
                    np.save(temporary, self.arrays[key])
        return replace(self, arrays=files)

    def opened(self) -> Any:
        def array(key: Key) -> Any:
            held = self.arrays[key]
            if not isinstance(held, Path):
                return held
            if (known := _loaded.get(held)) is None:
                is_huge = held.stat().st_size > _MAPPED_BYTES
                known = _loaded[held] = np.asarray(np.load(held, "c" if is_huge else None))
            return known

        class Unpickler(pickle.Unpickler):
            persistent_load = staticmethod(array)

        return Unpickler(io.BytesIO(self.pickled)).load()
