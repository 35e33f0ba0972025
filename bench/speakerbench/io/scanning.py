"""Kernels that cut a block of text into cells, and read them. A block ends with a line feed."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Function = TypeVar("Function", bound=Callable[..., Any])
Array = NDArray[Any]

_BREAKS = np.isin(np.arange(256), list(b" \t\r\n,;"))
_LINE_FEED, _RETURN, _SPACE, _PLUS, _MINUS, _POINT, _ZERO, _NINE, _E = b"\n\r +-.09e"
_LOWER_CASE = 0x20
# Fowler, Noll and Vo's hash.
_FNV_BASIS, _FNV_PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)
_CELLS_FETCHED = 128
_FULL_MANTISSA = 10**17
_LARGEST_EXPONENT = 250


def _kernel(function: Function) -> Function:
    try:
        return cast(Function, numba.njit(cache=True, nogil=True)(function))
    except RuntimeError:  # No folder for the cache can be written to.
        return cast(Function, numba.njit(nogil=True)(function))


@_kernel
def cut(
    block: Array, mark: int, starts: Array, ends: Array, hashes: Array, lines: Array
) -> tuple[int, int]:
    """Fill in each cell's place and hash, by column and row, and each row's line in the block.

    `mark` is the comma or semicolon that parts cells, or 0 for white space. Returns the numbers of
    rows and lines. Rows are -1 if a line has too few or too many cells, or parts them otherwise.
    """
    width, one = len(starts), np.uint64(1)
    at, row, column, line, marks = np.uint64(0), 0, 0, 0, 0
    while at < len(block):
        if block[at] == _LINE_FEED:
            if column == width:
                lines[row] = line
                row += 1
            elif column:
                return -1, line
            column, marks, line, at = 0, 0, line + 1, at + one
        elif _BREAKS[block[at]]:
            if block[at] > _SPACE:
                if block[at] != mark:
                    return -1, line
                marks += 1
            elif block[at] == _RETURN and block[at + one] != _LINE_FEED:
                return -1, line
            at += one
        elif column == width or (mark and marks != column):
            return -1, line
        else:
            starts[column, row], digest = at, _FNV_BASIS
            while not _BREAKS[block[at]]:
                digest = (digest ^ block[at]) * _FNV_PRIME
                at += one
            ends[column, row], hashes[column, row] = at, digest >> np.uint64(32) ^ digest
            column += 1
    return row, line


def look_up(
    block: Array, starts: Array, ends: Array, hashes: Array,
    slots: Array, pool: Array, edges: Array, codes: Array,
) -> int:  # fmt: skip
    """Give each cell its position among the spellings, and add those that are new.

    Spelling n is `pool[edges[n]:edges[n + 1]]`. `slots` is an open hash table of positions, with -1
    for none and their count in the last. Returns how many cells were done before one was full.
    """
    return _look_up(
        block, starts, ends, hashes, slots, pool, edges, codes, *map(_words, (block, pool))
    )


def _words(text: Array) -> Array:
    """The eight bytes from each position, to be compared at once."""
    padded = text if len(text) > 8 else np.resize(text, 9)
    return np.ndarray(len(padded) - 7, np.uint64, padded, strides=(1,))


@_kernel
def _look_up(
    block: Array, starts: Array, ends: Array, hashes: Array,
    slots: Array, pool: Array, edges: Array, codes: Array, block_words: Array, pool_words: Array,
) -> int:  # fmt: skip
    mask, word = len(slots) - 2, np.uint64(8)
    for row in range(len(starts)):
        if row % _CELLS_FETCHED == 0:
            # Loads that wait for no other overlap, so the search below finds all in the cache.
            ahead = min(row + _CELLS_FETCHED, len(starts))
            for other in range(row, ahead):
                codes[other] = max(slots[hashes[other] & mask], 0)
            for other in range(row, ahead):
                codes[other] = edges[codes[other]]
            for other in range(row, ahead):
                codes[other] = pool[codes[other]] + pool[min(codes[other] + 31, len(pool) - 1)]
        start, length = np.uint64(starts[row]), np.uint64(ends[row] - starts[row])
        slot = hashes[row] & mask
        while slots[slot] >= 0:
            edge = np.uint64(edges[slots[slot]])
            if np.uint64(edges[slots[slot] + 1]) - edge == length:
                at = np.uint64(0)
                while at + word <= length and pool_words[edge + at] == block_words[start + at]:
                    at += word
                while at < length and pool[edge + at] == block[start + at]:
                    at += np.uint64(1)
                if at == length:
                    break
            slot = (slot + 1) & mask
        if slots[slot] < 0:
            count, edge = slots[-1], np.uint64(edges[slots[-1]])
            if count + 1 == len(edges) or edge + length > len(pool):
                return row
            for place in range(length):
                pool[edge + place] = block[start + place]
            edges[count + 1] = edge + length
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
