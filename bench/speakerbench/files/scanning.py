"""Kernels that cut a block of text into cells, and read them. A block ends with a line feed."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])
Array = NDArray[Any]

_BREAKS = np.isin(np.arange(256), list(b" \t\r\n,;"))
_LINE_FEED, _PLUS, _MINUS, _POINT, _ZERO, _NINE, _E = b"\n+-.09e"
_LOWER_CASE = 0x20
# Fowler, Noll and Vo's hash.
_FNV_BASIS, _FNV_PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)
_FULL_MANTISSA = 10**17
_LARGEST_EXPONENT = 250


def _kernel(function: Function) -> Function:
    try:
        return cast(Function, numba.njit(cache=True)(function))
    except RuntimeError:  # No folder for the cache can be written to.
        return cast(Function, numba.njit(function))


@_kernel
def cut(block: Array, starts: Array, ends: Array, hashes: Array, lines: Array) -> tuple[int, int]:
    """Fill in each cell's place and hash, by column and row, and each row's line in the block.

    Returns the numbers of rows and lines. Rows are -1 if a line has too few or too many cells.
    """
    width, one = len(starts), np.uint64(1)
    at, row, column, line = np.uint64(0), 0, 0, 0
    while at < len(block):
        if block[at] == _LINE_FEED:
            if column == width:
                lines[row] = line
                row += 1
            elif column:
                return -1, line
            column, line, at = 0, line + 1, at + one
        elif _BREAKS[block[at]]:
            at += one
        elif column == width:
            return -1, line
        else:
            starts[column, row], digest = at, _FNV_BASIS
            while not _BREAKS[block[at]]:
                digest = (digest ^ block[at]) * _FNV_PRIME
                at += one
            ends[column, row], hashes[column, row] = at, digest >> np.uint64(32) ^ digest
            column += 1
    return row, line


@_kernel
def look_up(
    block: Array, starts: Array, ends: Array, hashes: Array,
    slots: Array, pool: Array, edges: Array, codes: Array,
) -> int:  # fmt: skip
    """Give each cell its position among the spellings, and add those that are new.

    Spelling n is `pool[edges[n]:edges[n + 1]]`. `slots` is an open hash table of positions, with -1
    for none and their count in the last. Returns how many cells were done before one was full.
    """
    mask = len(slots) - 2
    for row in range(len(starts)):
        cell, slot = block[starts[row] : ends[row]], hashes[row] & mask
        while slots[slot] >= 0:
            known = pool[edges[slots[slot]] : edges[slots[slot] + 1]]
            if len(known) == len(cell):
                difference = np.uint8(0)
                for at in range(len(cell)):
                    difference = np.uint8(difference | (known[at] ^ cell[at]))
                if not difference:
                    break
            slot = (slot + 1) & mask
        if slots[slot] < 0:
            count = slots[-1]
            if count + 1 == len(edges) or edges[count] + len(cell) > len(pool):
                return row
            for at in range(len(cell)):
                pool[edges[count] + at] = cell[at]
            edges[count + 1] = edges[count] + len(cell)
            slots[slot], slots[-1] = count, count + 1
        codes[row] = slots[slot]
    return len(starts)


@_kernel
def decimals(
    block: Array, starts: Array, ends: Array, mantissas: Array, exponents: Array, is_plain: Array
) -> None:
    """Read each cell as a whole number of up to 18 digits times a power of ten, if it is one."""
    for row in range(len(starts)):
        at = np.intp(starts[row])
        sign = -1 if block[at] == _MINUS else 1
        at += block[at] == _MINUS or block[at] == _PLUS
        mantissa, exponent, digits, past_point = 0, 0, 0, 0
        while _ZERO <= block[at] <= _NINE or (block[at] == _POINT and not past_point):
            if block[at] == _POINT:
                past_point = 1
            elif mantissa < _FULL_MANTISSA:
                mantissa = 10 * mantissa + (block[at] - _ZERO)
                exponent, digits = exponent - past_point, digits + 1
            else:
                exponent += 1 - past_point
            at += 1
        if digits and block[at] | _LOWER_CASE == _E:
            direction = -1 if block[at + 1] == _MINUS else 1
            at += 1 + (block[at + 1] == _MINUS or block[at + 1] == _PLUS)
            power, digits = 0, 0
            while _ZERO <= block[at] <= _NINE and digits < 4:
                power, digits, at = 10 * power + (block[at] - _ZERO), digits + 1, at + 1
            exponent += direction * power
        is_plain[row] = digits > 0 and at == ends[row] and abs(exponent) <= _LARGEST_EXPONENT
        mantissas[row], exponents[row] = sign * mantissa, exponent * is_plain[row]
