"""Names for results, made from everything that they depend on."""

import hashlib
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias, cast

import numpy as np
import xxhash

Key: TypeAlias = str

_VOLATILE = "~"


def key_of(*parts: str | float | bytes | None) -> Key:
    """The key of a result. It is volatile if a key among its parts is."""
    digest = xxhash.xxh3_128_hexdigest(ascii(parts).encode())
    volatile = any(isinstance(part, str) and part.startswith(_VOLATILE) for part in parts)
    return _VOLATILE + digest if volatile else digest


def volatile_key() -> Key:
    """A key for something whose content cannot be known. What depends on it lasts for one run."""
    return _VOLATILE + uuid.uuid4().hex


def is_volatile(key: Key) -> bool:
    return key.startswith(_VOLATILE)


def array_key(values: np.ndarray[Any, Any]) -> Key:
    return xxhash.xxh3_128_hexdigest(np.ascontiguousarray(values).data)


def file_key(path: Path | str) -> Key:
    with Path(path).open("rb") as file:
        return str(hashlib.file_digest(file, cast(Callable[[], Any], xxhash.xxh3_128)).hexdigest())


def generator(*parts: str | int) -> np.random.Generator:
    """Random numbers that depend on these parts and nothing else."""
    return np.random.default_rng(xxhash.xxh3_128_intdigest(ascii(parts).encode()))
