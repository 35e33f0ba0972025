"""From a spec, a class or a method object to methods with their labels."""

import math
import numbers
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import MISSING, dataclass, field
from pathlib import Path
from typing import Any

from speakerbench.contracts.methods import Kind
from speakerbench.errors import InputError, suggestion
from speakerbench.locations import locate
from speakerbench.registry import syntax
from speakerbench.registry.kinds import CONTRACTS, class_faults, is_method
from speakerbench.registry.labels import label_of, spell
from speakerbench.registry.parameters import Parameter, construct, declared, values_of
from speakerbench.registry.pickling import pickle_cached_functions_by_value
from speakerbench.registry.plugins import Registry, same_definition
from speakerbench.registry.sources import package_of
from speakerbench.registry.syntax import Call, Chain, Swept

_LITERALS = {"true": True, "false": False, "none": None}
_LONGEST_QUOTE = 120
_MOST_FAULTS = 10


@dataclass(frozen=True)
class Choice:
    """One value on one axis of the grid: a method, or a chain of them."""

    kind: Kind
    label: str
    parts: tuple[Any, ...]
    swept: Mapping[str, float] = field(default_factory=dict, hash=False)
    """Numeric swept parameters by name, and `snr` whenever there is one."""
    snr: float | None = None
    """In decibels, where exactly one part has an SNR."""
    family: str = ""
    """The label without that SNR."""

    @property
    def normalisers(self) -> tuple[Any, ...]:
        """The parts that follow a classifier, or that stand alone."""
        return {"classifier": self.parts[1:], "normaliser": self.parts}.get(self.kind, ())

    @property
    def kinds(self) -> list[Kind]:
        """Of each part."""
        return [_kind_at(position, self.kind) for position in range(len(self.parts))]

    @property
    def methods(self) -> list[Any]:
        """Its parts, and the methods nested in them."""
        return [method for part in self.parts for method in walk(part)]


def choices(spec: Any, kind: Kind, registry: Registry, base: Path) -> list[Choice]:
    """What a spec, method, class, or tuple of those (a chain) stands for, sweeps spelt out.

    Paths are found from `base`. Raises `InputError`.
    """
    pickle_cached_functions_by_value()
    found: dict[str, Choice] = {}
    faults: dict[str, None] = {}
    try:
        for tree in syntax.read(spec):
            try:
                choice = Builder(registry, base).choice(tree, kind)
                found.setdefault(choice.label, choice)
            except InputError as error:
                faults |= dict.fromkeys(error.args)
                if len(faults) >= _MOST_FAULTS:
                    break
    except InputError as error:
        faults = dict.fromkeys(error.args)
    if faults:
        raise InputError(*(f"{kind} {_quoted(spec)}: {fault}" for fault in faults))
    return list(found.values())


def walk(method: Any) -> list[Any]:
    """A method and those nested in it."""
    inside = (item for item in _items(method) if is_method(item))
    return [method, *(nested for item in inside for nested in walk(item))]


def files_named(method: Any) -> list[Path]:
    """The files and folders that a method, or one nested in it, names."""
    items = (item for each in walk(method) for item in _items(each))
    return list(dict.fromkeys(item for item in items if isinstance(item, Path)))


def credits_of(chosen: Iterable[Choice]) -> list[str]:
    """The `credit` of each method that has one, nested or not, without repeats."""
    stated = (getattr(method, "credit", "") for choice in chosen for method in choice.methods)
    return list(dict.fromkeys(credit for credit in stated if credit and isinstance(credit, str)))


def with_parameters(method: Any, /, **changes: Any) -> Any:
    """The method with some parameters changed. Raises `InputError` if it objects."""
    return construct(type(method), {p.name: value for p, value in values_of(method)} | changes)


@dataclass
class Builder:
    """Builds one choice, and keeps what its label and columns need."""

    registry: Registry
    base: Path
    typed: dict[Path, str] = field(default_factory=dict)
    swept: list[tuple[str, str, float]] = field(default_factory=list)

    def choice(self, tree: Any, kind: Kind) -> Choice:
        parts = tuple(
            self._method(part, _kind_at(n, kind)) for n, part in enumerate(_chained(tree))
        )
        if len(parts) > 1 and kind not in ("features", "corruptor", "classifier", "normaliser"):
            raise InputError(
                f"+ joins features or chains corruptors or normalisers. Give each {kind} by itself"
            )
        label = family = "+".join(label_of(part, self.typed) for part in parts)
        swept, snr = self._columns(), None
        levels = [
            v for part in parts for p, v in values_of(part) if p.name == "snr" and _is_number(v)
        ]
        if kind == "corruptor" and len(levels) == 1:
            swept["snr"] = snr = float(levels[0])
            family = "+".join(label_of(part, self.typed, without="snr") for part in parts)
        return Choice(kind, label, parts, swept, snr, family)

    def _columns(self) -> dict[str, float]:
        """A name that is swept twice takes its method's name too, and then a number."""
        uses = Counter(name for _, name, _ in self.swept)
        seen: Counter[str] = Counter()
        columns = {}
        for method, name, value in self.swept:
            column = name if uses[name] == 1 else f"{method}_{name}"
            seen[column] += 1
            columns[column if seen[column] == 1 else f"{column}_{seen[column]}"] = value
        return columns

    def _method(self, tree: Any, kind: Kind) -> Any:
        match tree:
            case Swept(value):
                return self._method(value, kind)
            case Call():
                return self._called(self.registry.find(kind, tree.name), tree)
            case Chain():
                raise InputError("+ cannot be used inside another method")
            case tuple():
                raise InputError("give one method at a time, or sweep several as [first,second]")
            case None | str() | int() | float():
                raise InputError(
                    f"{spell(tree)} is not a {CONTRACTS[kind].noun}. Give a name, without quotes"
                )
            case type():
                self._check_class(tree, kind)
                return self._called(tree, Call(tree.__name__))
        self._check_class(type(tree), kind)
        return self._adopted(tree)

    def _check_class(self, cls: Any, kind: Kind) -> None:
        if faults := class_faults(cls, kind):
            raise InputError(*faults)
        for entry in self.registry.entries(kind):
            if entry.name == cls.name and not same_definition(entry.cls, cls):
                raise InputError(
                    f"{entry.package} and {package_of(cls)[0]} both have a {CONTRACTS[kind].noun} "
                    f"named '{cls.name}'. Give {cls.__name__} a `name` of its own"
                )

    def _adopted(self, method: Any) -> Any:
        """A method made in Python, with its paths found as a spec's are."""
        changes = {}
        for parameter, value in values_of(method):
            if parameter.nested_kind and value is not None:
                changes[parameter.name] = self._nested(value, parameter.nested_kind)
            elif Path in parameter.leaves and value is not None:
                fitted = self._fitted(method.name, parameter, value)
                changes[parameter.name] = self._located(fitted)
        changes = {name: new for name, new in changes.items() if new != getattr(method, name)}
        return with_parameters(method, **changes) if changes else method

    def _called(self, cls: Any, call: Call) -> Any:
        parameters = declared(cls)
        extras = next((p for p in parameters.values() if p.collects_keywords), None)
        known = {name: p for name, p in parameters.items() if p is not extras}
        given = _bound(cls.name, list(known.values()), call)
        values, collected = {}, {}
        faults: list[str] = []
        for name, tree in given.items():
            try:
                if name in known:
                    value = values[name] = self._value(cls.name, known[name], tree)
                elif extras:
                    value = collected[name] = _literal(tree)
                else:
                    raise InputError(
                        f"{cls.name} has no parameter '{name}'. {suggestion(name, known)}"
                    )
            except InputError as error:
                faults += error.args
                continue
            if isinstance(tree, Swept) and _is_number(value):
                self.swept.append((cls.name, name, float(value)))
        for name, parameter in known.items():
            if name not in given and parameter.default is MISSING:
                faults.append(f"{cls.name} needs its '{name}', as in {cls.name}({name}=...)")
            elif name not in given and isinstance(parameter.default, Path):
                values[name] = self._located(parameter.default)
        if faults:
            raise InputError(*faults)
        if extras and collected:
            values[extras.name] = tuple(sorted(collected.items()))
        return construct(cls, values)

    def _value(self, method: str, parameter: Parameter, tree: Any) -> Any:
        inner = tree.value if isinstance(tree, Swept) else tree
        if parameter.nested_kind:
            if inner in (None, Call("none")) and type(None) in parameter.leaves:
                return None
            alone = parameter.is_tuple and not isinstance(inner, tuple)
            return self._nested((inner,) if alone else inner, parameter.nested_kind)
        try:
            return self._located(self._fitted(method, parameter, _literal(tree)))
        except InputError as error:
            if isinstance(tree, Swept) and parameter.is_tuple and not isinstance(inner, tuple):
                raise InputError(f"{error}. A [list] is a sweep; a (tuple) is one value") from None
            raise

    def _nested(self, tree: Any, kind: Kind) -> Any:
        if isinstance(tree, tuple | list):
            return tuple(self._method(item, kind) for item in tree)
        return self._method(tree, kind)

    def _fitted(self, method: str, parameter: Parameter, value: Any) -> Any:
        # Where it may be either, text that names a file is a path, and other text is a name.
        is_either = isinstance(value, str) and Path in parameter.leaves and str in parameter.leaves
        if is_either and value and existing(Path(value), self.base):
            value = Path(value)
        try:
            return parameter.validated(value)
        except ValueError as error:
            raise InputError(
                f"{method}'s {parameter.name} must be {error}, not {_quoted(spell(value), '')}"
            ) from None

    def _located(self, value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(self._located, value))
        if not isinstance(value, Path):
            return value
        path = existing(value, self.base)
        if path is None:
            raise InputError(f"there is no file or folder '{value}' (looked from {self.base})")
        self.typed.setdefault(path, value.as_posix())
        return path


def existing(typed: Path, base: Path) -> Path | None:
    """Where a typed path leads, if anything is there."""
    try:
        path = locate(typed, base)
        path.stat()
    except (OSError, ValueError, RuntimeError):  # also too long, a NUL, or ~ of no user
        return None
    return path


def _bound(method: str, parameters: list[Parameter], call: Call) -> dict[str, Any]:
    """Each argument by the name of its parameter."""
    positional = call.positional
    gathers = parameters and parameters[0].nested_kind and parameters[0].is_tuple
    if gathers and positional and not (len(positional) == 1 and isinstance(positional[0], tuple)):
        positional = (positional,)
    if len(positional) > len(parameters):
        names = ", ".join(parameter.name for parameter in parameters) or "no parameters"
        raise InputError(f"too many values for {method}, which takes {names}")
    given = {p.name: value for p, value in zip(parameters, positional, strict=False)}
    for name, value in call.keywords:
        if name in given:
            raise InputError(f"{method}'s {name} is given twice. To sweep it, write {name}=[a,b]")
        given[name] = value
    return given


def _literal(tree: Any) -> Any:
    match tree:
        case Swept(value):
            return _literal(value)
        case tuple():
            return tuple(map(_literal, tree))
        case Call(name, (), ()) if name in _LITERALS:
            return _LITERALS[name]
        case Call(name, (), ()):
            raise InputError(f'{name} is not a value. If it is text, put it in quotes: "{name}"')
        case Call() | Chain():
            raise InputError("a value is a number, text in quotes, true, false, none or a tuple")
    return tree


def _kind_at(position: int, kind: Kind) -> Kind:
    return "normaliser" if position and kind == "classifier" else kind


def _chained(tree: Any) -> Iterator[Any]:
    match tree:
        case Swept(value):
            yield from _chained(value)
        case Chain(parts):
            for part in parts:
                yield from _chained(part)
        case _:
            yield tree


def _items(method: Any) -> Iterator[Any]:
    def flat(value: Any) -> Iterator[Any]:
        if isinstance(value, tuple | list):
            for item in value:
                yield from flat(item)
        else:
            yield value

    return flat([value for _, value in values_of(method)])


def _is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool) and math.isfinite(value)


def _quoted(spec: Any, mark: str = "'") -> str:
    if isinstance(spec, tuple):
        spec = "+".join(_quoted(part, "") for part in spec)
    elif not isinstance(spec, str):
        spec = (spec if isinstance(spec, type) else type(spec)).__name__
    cut = spec if len(spec) <= _LONGEST_QUOTE else f"{spec[:_LONGEST_QUOTE]}..."
    return f"{mark}{cut}{mark}"
