"""The bounds of a method's parameters, declared in their types."""

from dataclasses import dataclass
from functools import cache
from inspect import get_annotations
from typing import Annotated, Any, Literal, TypeAlias, get_args, get_origin


@dataclass(frozen=True)
class Within:
    """Inclusive bounds, for `Annotated`. Each is a number, or the name of an earlier field."""

    low: float | str
    high: float | str

    def check(self, method: object, name: str) -> None:
        value = getattr(method, name)
        low, high = (getattr(method, e) if isinstance(e, str) else e for e in (self.low, self.high))
        if not low <= value <= high:  # written so that NaN fails
            raise ValueError(f"{name} must be from {low:g} to {high:g}, not {value}")


Share: TypeAlias = Annotated[float, Within(0, 1)]
Milliseconds: TypeAlias = Annotated[float, Within(1, 1000)]


class Bounded:
    """A dataclass that raises `ValueError` for a value outside its field's `Within` or `Literal`.

    The annotations are read as they stand, so its module must not postpone their evaluation.
    """

    def __post_init__(self) -> None:
        cls: type = type(self)
        for name, hint in _limited_fields(cls).items():
            value, arguments = getattr(self, name), get_args(hint)
            if get_origin(hint) is Literal:
                if value not in arguments:
                    choices = " or ".join(f'"{choice}"' for choice in arguments)
                    raise ValueError(f"{name} must be {choices}, not {value!r}")
            elif value is not None or type(None) not in get_args(arguments[0]):
                arguments[1].check(self, name)


@cache
def _limited_fields(cls: type) -> dict[str, Any]:
    """A subclass that only gives a field another default keeps the field's bounds."""
    return {
        name: hint
        for base in reversed(cls.__mro__)
        for name, hint in get_annotations(base).items()
        if _is_limited(hint)
    }


def _is_limited(hint: Any) -> bool:
    return get_origin(hint) is Literal or any(isinstance(a, Within) for a in get_args(hint)[1:2])
