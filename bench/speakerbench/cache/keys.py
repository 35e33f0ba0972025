"""Names for results, made from everything that they depend on."""

import uuid
from pathlib import Path
from typing import Any, TypeAlias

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
    digest = xxhash.xxh3_128()
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123 - a corpus may have a million
        while block := file.read(2**20):
            digest.update(block)
    return digest.hexdigest()


def generator(*parts: str | int) -> np.random.Generator:
    """Random numbers that depend on these parts and nothing else."""
    return np.random.default_rng(xxhash.xxh3_128_intdigest(ascii(parts).encode()))
