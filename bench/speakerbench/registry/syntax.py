"""The text of a spec as a tree, and its sweeps spelt out. Nothing in the text is ever run."""

import ast
import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from speakerbench.errors import InputError

MOST_CHOICES = 100_000
_MOST_CHARACTERS = 20_000
_MOST_DEPTH = 40
_TOO_DEEP = f"it is nested or chained more than {_MOST_DEPTH} deep"
_SPELLING = 'Write name or name(parameter=value), with text in quotes, as in ar(segment="whole")'


@dataclass(frozen=True)
class Call:
    """A method with its arguments, or any bare name."""

    name: str
    positional: tuple[Any, ...] = ()
    keywords: tuple[tuple[str, Any], ...] = ()


@dataclass(frozen=True)
class Chain:
    parts: tuple[Any, ...]


@dataclass(frozen=True)
class Sweep:
    values: tuple[Any, ...]


@dataclass(frozen=True)
class Swept:
    """One value of a sweep."""

    value: Any


def read(spec: Any) -> Iterator[Any]:
    """One tree for each combination of the sweeps, the rightmost varying fastest.

    From Python, a tuple is a chain, and a method or its class is a leaf.
    """
    tree = _from_python(spec)
    if _count(tree) > MOST_CHOICES:
        raise InputError(f"its sweeps pass the limit of {MOST_CHOICES:,} cells. Sweep fewer values")
    return _spelt_out(tree)


def _from_python(spec: Any) -> Any:
    if isinstance(spec, tuple) and spec:
        return Chain(tuple(map(_from_python, spec)))
    return _parsed(spec) if isinstance(spec, str) else spec


def _parsed(text: str) -> Any:
    if len(text) > _MOST_CHARACTERS:
        raise InputError(f"it is longer than the limit of {_MOST_CHARACTERS:,} characters")
    try:
        body = ast.parse(text.strip(), mode="eval").body
    except (SyntaxError, ValueError) as error:
        raise InputError(f"{getattr(error, 'msg', error)}. {_SPELLING}") from None
    except (RecursionError, MemoryError):
        raise InputError(_TOO_DEEP) from None
    return _tree(body, 0)


def _tree(node: ast.expr, depth: int) -> Any:
    if depth > _MOST_DEPTH:
        raise InputError(_TOO_DEEP)

    def trees(nodes: list[ast.expr]) -> tuple[Any, ...]:
        return tuple(_tree(child, depth + 1) for child in nodes)

    match node:
        case ast.Constant(value=int() as number) if abs(number) >= 2**64:
            raise InputError("a whole number in it is too large")
        case ast.Constant(value=bool() | int() | float() | str() | None as value):
            return value
        case ast.Name(id="inf"):
            return math.inf
        case ast.Name(id=name):
            return Call(name)
        case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign, operand=operand):
            [size] = trees([operand])
            if type(size) in (int, float):
                return -size if isinstance(sign, ast.USub) else size
        case ast.Tuple(elts=items):
            return trees(items)
        case ast.List(elts=items):
            if not items or any(isinstance(item, ast.List) for item in items):
                raise InputError("a list is a sweep over one or more values, such as [16,32]")
            return Sweep(trees(items))
        case ast.BinOp(left=left, op=ast.Add(), right=right):
            return Chain(trees([left, right]))
        case ast.Call(func=ast.Name(id=name), args=positional, keywords=keywords):
            names = [keyword.arg for keyword in keywords if keyword.arg]
            if len(names) == len(keywords):
                values = trees([keyword.value for keyword in keywords])
                return Call(name, trees(positional), tuple(zip(names, values, strict=True)))
    raise InputError(f"the part from character {node.col_offset + 1} is not a spec. {_SPELLING}")


def _children(tree: Any) -> tuple[Any, ...]:
    match tree:
        case Call(_, positional, keywords):
            return (*positional, *(value for _, value in keywords))
        case Chain(items) | Sweep(items) | (tuple() as items):
            return items
    return ()


def _count(tree: Any) -> int:
    counts = map(_count, _children(tree))
    return sum(counts) if isinstance(tree, Sweep) else math.prod(counts)


def _spelt_out(tree: Any) -> Iterator[Any]:
    if isinstance(tree, Sweep):
        yield from (Swept(value) for item in tree.values for value in _spelt_out(item))
        return
    for children in itertools.product(*map(_spelt_out, _children(tree))):
        match tree:
            case Call(name, positional, keywords):
                values = children[len(positional) :]
                named = zip((key for key, _ in keywords), values, strict=True)
                yield Call(name, children[: len(positional)], tuple(named))
            case Chain():
                yield Chain(children)
            case tuple():
                yield children
            case _:
                yield tree
