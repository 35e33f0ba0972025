"""A method's parameters: its fields, their types, and whether a value fits."""

import dataclasses
import sys
import types
import typing
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import MISSING, dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Literal

from speakerbench.cache.global_generators import fixed_globals
from speakerbench.contracts.methods import Kind
from speakerbench.errors import InputError
from speakerbench.registry.kinds import CONTRACTS
from speakerbench.registry.sources import is_built_in, module_of

_WORDS = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text in quotes",
    Path: "a path in quotes",
    types.NoneType: "none",
}


@dataclass(frozen=True, eq=False)
class Parameter:
    name: str
    hint: Any
    default: Any
    """`MISSING` where the parameter is required."""

    @cached_property
    def leaves(self) -> list[Any]:
        """The plain types in the hint, whatever unions and tuples hold them."""
        return list(_leaves(self.hint))

    @cached_property
    def nested_kind(self) -> Kind | None:
        """The kind of the methods that it holds, if it holds any."""
        kinds = (kind for kind, contract in CONTRACTS.items() if contract.protocol in self.leaves)
        return next(kinds, None)

    @property
    def is_tuple(self) -> bool:
        return any(typing.get_origin(option) is tuple for option in _options(self.hint))

    @property
    def collects_keywords(self) -> bool:
        return self.name == "parameters" and self.is_tuple and self.leaves[:1] == [str]

    @property
    def is_real(self) -> bool:
        """Whether 10 and 10.0 are one value to it."""
        return float in self.leaves and int not in self.leaves

    @cached_property
    def _adapter(self) -> Any:
        from pydantic import ConfigDict, TypeAdapter

        config = ConfigDict(strict=True, arbitrary_types_allowed=True)
        # In a tuple, as pydantic takes no configuration for a bare dataclass.
        boxed: Any = types.GenericAlias(tuple, (self.hint,))
        return TypeAdapter(boxed, config=config)

    def validated(self, value: Any) -> Any:
        """The value in this parameter's type. Raises `ValueError` saying what would fit."""
        from pydantic import ValidationError

        for candidate in (value, self._converted(value)):
            try:
                return self._adapter.validate_python((candidate,))[0]
            except ValidationError as error:
                fault = error.errors()[0]
        annotated = typing.get_origin(self.hint) is typing.Annotated
        constrained = annotated and not fault["type"].endswith("_type")
        reason = f" ({fault['msg'].lower()})" if constrained else ""
        raise ValueError(describe(self.hint) + reason)

    def _converted(self, value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(self._converted, value))
        if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
            return int(value)
        return Path(value) if value and isinstance(value, str) and Path in self.leaves else value


@cache
def declared(cls: type) -> dict[str, Parameter]:
    """The parameters of a method class, in order."""
    return {
        field.name: Parameter(field.name, _hint(cls, field.name, field.type), _default(field))
        for field in dataclasses.fields(cls)
        if field.init
    }


def _default(field: dataclasses.Field[Any]) -> Any:
    # A class that was pickled by value holds a copy of MISSING, so `is` would not know it.
    if callable(field.default_factory):
        return field.default_factory()
    return MISSING if isinstance(field.default, type(MISSING)) else field.default


def values_of(method: Any) -> list[tuple[Parameter, Any]]:
    cls: type = type(method)
    return [(parameter, getattr(method, name)) for name, parameter in declared(cls).items()]


def construct(cls: Any, values: dict[str, Any]) -> Any:
    """A method, whose objection to its values is the user's fault to mend."""
    try:
        with nullcontext() if is_built_in(cls) else fixed_globals(cls.name):
            return cls(**values)
    except InputError:
        raise
    except ValueError as error:
        raise InputError(str(error)) from error
    except (Exception, SystemExit) as error:
        raise InputError(f"{cls.name} raised {type(error).__name__}: {error}") from error


def describe(hint: Any) -> str:
    """A type in the words of the spec language."""
    words = []
    for option in _options(hint):
        arguments = typing.get_args(option)
        if typing.get_origin(option) is Literal:
            words += [f'"{v}"' if isinstance(v, str) else str(v).lower() for v in arguments]
        elif typing.get_origin(option) is tuple:
            inside = ("..." if item is ... else describe(item) for item in arguments)
            words.append(f"a tuple ({', '.join(inside)})")
        else:
            words.append(_WORDS.get(option) or f"a {getattr(option, '__name__', option)} object")
    return " or ".join(words)


def _hint(cls: type, name: str, annotation: Any) -> Any:
    """One field at a time, so that a name imported for type checkers alone spoils no other."""
    owner = next(base for base in cls.__mro__ if name in getattr(base, "__annotations__", {}))
    names = {"Path": Path, "Literal": Literal, "sb": sys.modules["speakerbench"]}
    names |= getattr(module_of(owner), "__dict__", {})
    holder = types.SimpleNamespace(__annotations__={name: annotation})
    try:
        return typing.get_type_hints(holder, names, include_extras=True)[name]
    except (NameError, AttributeError, TypeError):
        return Any


def _options(hint: Any) -> Iterator[Any]:
    if typing.get_origin(hint) is typing.Annotated:
        yield from _options(typing.get_args(hint)[0])
    elif typing.get_origin(hint) in (typing.Union, types.UnionType):
        for option in typing.get_args(hint):
            yield from _options(option)
    else:
        yield hint


def _leaves(hint: Any) -> Iterator[Any]:
    for option in _options(hint):
        if typing.get_origin(option) is tuple:
            for item in typing.get_args(option):
                yield from _leaves(item)
        else:
            yield option
