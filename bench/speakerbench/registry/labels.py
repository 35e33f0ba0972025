"""A method as canonical text, and as plain data."""

import hashlib
import io
import json
import math
import pickle
import re
from collections.abc import Mapping
from dataclasses import MISSING
from pathlib import Path
from types import CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any

import numpy as np

from speakerbench.registry.kinds import is_method
from speakerbench.registry.parameters import values_of

_AS_THEY_ARE: Mapping[Path, str] = MappingProxyType({})
_LONGEST_REPR = 80


def label_of(method: Any, typed: Mapping[Path, str] = _AS_THEY_ARE, without: str = "") -> str:
    """The spec that gives this method, with no defaults.

    `typed` holds the user's own spelling of paths. The parameter named `without` is left out.
    """
    arguments: list[str] = []
    for position, (parameter, value) in enumerate(values_of(method)):
        text = spell(value, typed, parameter.is_real)
        required = parameter.default is MISSING
        if parameter.name == without:
            continue
        if not required and text == spell(parameter.default, real=parameter.is_real):
            continue
        if parameter.collects_keywords:
            arguments += [f"{name}={spell(item, typed)}" for name, item in sorted(value)]
        elif position == 0 and parameter.nested_kind and parameter.is_tuple and value:
            arguments += [spell(item, typed) for item in value]
        elif position == 0 and required and isinstance(value, str | Path):
            arguments.append(text)
        else:
            arguments.append(f"{parameter.name}={text}")
    return f"{method.name}({','.join(arguments)})" if arguments else str(method.name)


def spell(value: Any, typed: Mapping[Path, str] = _AS_THEY_ARE, real: bool = False) -> str:
    """One value. Only where it is `real` is 1.0 written 1: to scikit-learn the two differ."""
    match value:
        case np.generic():
            return spell(value.item(), typed, real)
        case None | bool():
            return str(value).lower()
        case int():
            return str(int(value))
        case float():
            whole = real and value.is_integer() and abs(value) < 2**53
            return str(int(value)) if whole else repr(value)
        case Path():
            return spell(typed.get(value, value.as_posix()))
        case str():
            return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace").decode()
        case tuple() | list():
            items = [spell(item, typed, real) for item in value]
            return f"({','.join(items)}{',' if len(items) == 1 else ''})"
    if is_method(value):
        return label_of(value, typed)
    text = " ".join(repr(value).split())
    if len(text) <= _LONGEST_REPR and not re.search(r"0x[0-9a-fA-F]{4}|\.\.\.|\{|array", text):
        return text
    return f"<{getattr(value, '__name__', type(value).__name__).strip('<>')} {_digest(value)[:8]}>"


def parameters_of(method: Any) -> dict[str, Any]:
    """Every parameter, defaults too, as JSON. Any other object stands as a digest of its state."""
    return {parameter.name: _plain(value) for parameter, value in values_of(method)}


def _plain(value: Any) -> Any:
    match value:
        case np.generic():
            return _plain(value.item())
        case float() if not math.isfinite(value):
            return repr(value)
        case None | bool() | int() | float() | str():
            return value
        case Path():
            return str(value)
        case tuple() | list():
            return [_plain(item) for item in value]
    if is_method(value):
        return {"name": value.name, **parameters_of(value)}
    return {"object": spell(value), "state": _digest(value)}


class _StatePickler(pickle.Pickler):
    """Writes an object's state with nothing that changes from one process to the next."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, protocol=4)
        self._functions: set[FunctionType] = set()

    def persistent_id(self, obj: Any) -> Any:
        match obj:
            case type() | ModuleType():
                return getattr(obj, "__qualname__", obj.__name__)
            case set() | frozenset():
                return sorted(map(_digest, obj))
            case CodeType():
                return obj.co_code, obj.co_consts, obj.co_names
            case FunctionType() if obj in self._functions:
                return obj.__qualname__
            case FunctionType():
                self._functions.add(obj)
                enclosed = [cell.cell_contents for cell in obj.__closure__ or ()]
                return obj.__qualname__, obj.__code__, obj.__defaults__, enclosed
        return None


def _digest(value: Any) -> str:
    state = io.BytesIO()
    try:
        _StatePickler(state).dump(value)
    except Exception:  # an open session or a lock has no state to write; what came before stands
        state.write(re.sub(r"0x[0-9a-fA-F]+", "", repr(value)).encode())
    return hashlib.sha256(state.getvalue()).hexdigest()[:32]
