"""Arrays, plain values and plain objects as bytes. Unlike a pickle, reading them calls no code."""

from dataclasses import fields, is_dataclass
from functools import lru_cache
from importlib import import_module
from typing import Any

import msgpack
import numpy as np

from speakerbench.contracts.audio import Audio

_ARRAY, _SCALAR, _TUPLE, _AUDIO, _OBJECT = range(5)


class Unencodable(TypeError):
    """The value holds something other than data, such as a function or an open session."""


def encode(value: object, owner: type | None = None) -> bytes:
    """Objects may be of speakerbench's classes, or of those in the package of class `owner`."""

    def packed(value: object) -> bytes:
        return bytes(msgpack.packb(value, default=extension, strict_types=True))

    def extension(value: Any) -> Any:
        kind = type(value)
        if kind is np.ndarray and value.dtype.kind in "biufcU":
            layout = "F" if np.isfortran(value) else "C"
            header = [value.dtype.str, list(value.shape), layout, value.flags.writeable]
            return msgpack.ExtType(_ARRAY, packed([*header, value.tobytes(layout)]))
        if isinstance(value, np.generic):
            return msgpack.ExtType(_SCALAR, packed(np.asarray(value)))
        if kind is tuple:
            return msgpack.ExtType(_TUPLE, packed(list(value)))
        if kind is Audio:
            return msgpack.ExtType(_AUDIO, packed([value.samples, value.sample_rate]))
        if _find(kind.__module__, kind.__qualname__, owner) is not kind:
            raise Unencodable(kind.__qualname__)
        state = getattr(value, "__dict__", None)
        if state is None:
            state = {field.name: getattr(value, field.name) for field in fields(value)}
        return msgpack.ExtType(_OBJECT, packed([kind.__module__, kind.__qualname__, state]))

    try:
        return packed(value)
    except (TypeError, ValueError, OverflowError, RecursionError) as error:
        raise Unencodable(str(error)) from error


def decode(data: bytes | memoryview, owner: type | None = None) -> Any:
    def unpacked(data: bytes | memoryview) -> Any:
        return msgpack.unpackb(data, ext_hook=extension, strict_map_key=False)

    def extension(code: int, data: bytes) -> Any:
        content = unpacked(data)
        if code == _ARRAY:
            dtype, shape, layout, writeable, raw = content
            array = np.frombuffer(raw, dtype).reshape(shape, order=layout).copy(layout)
            array.flags.writeable = writeable
            return array
        if code == _SCALAR:
            return content[()]
        if code == _TUPLE:
            return tuple(content)
        if code == _AUDIO:
            return Audio(*content)
        module, name, state = content
        kind = _find(module, name, owner)
        if kind is None:
            raise ValueError(f"{module}.{name} is not a plain class of this method")
        value: object = object.__new__(kind)
        for attribute, held in state.items():
            object.__setattr__(value, attribute, held)
        return value

    return unpacked(data)


@lru_cache(256)
def _find(module: str, name: str, owner: type | None) -> type | None:
    package = module.partition(".")[0]
    found = None
    if owner is not None and module == owner.__module__:
        # A one-file plugin is pickled by value: its classes are known to its functions alone.
        scopes = [getattr(member, "__globals__", {}) for member in vars(owner).values()]
        scopes.append({owner.__qualname__: owner})
        found = next((scope[name] for scope in scopes if name in scope), None)
    own = owner.__module__.partition(".")[0] if owner else None
    if found is None and package in ("speakerbench", own) and "__main__" not in module:
        try:
            found = getattr(import_module(module), name, None)
        except ImportError:
            return None
    return found if isinstance(found, type) and _is_plain(found) else None


def _is_plain(kind: Any) -> bool:
    """Whether its attributes are all that there is to an instance."""
    if kind.__new__ is not object.__new__ or hasattr(kind, "__del__"):
        return False
    if any(getattr(base, "__slots__", ()) for base in kind.__mro__):
        return not kind.__dictoffset__ and is_dataclass(kind)
    hooks = ("__reduce__", "__reduce_ex__", "__getstate__", "__setstate__")
    return all(getattr(kind, hook, None) is getattr(object, hook, None) for hook in hooks)
