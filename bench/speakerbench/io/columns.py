"""The columns of a list that may have millions of lines, held without an object for each cell."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from speakerbench.contracts.arrays import Float64
from speakerbench.io.tables import parse_number

_MOST_FAULTS = 20


@dataclass(frozen=True, eq=False)
class TextColumn:
    """Each distinct cell once, and a small number for each row."""

    spellings: Sequence[str]
    codes: NDArray[Any]
    """For each row, a position in `spellings`."""

    def stripped(self) -> "TextColumn":
        """Without the space around its cells. Spellings that are then equal become one."""
        whole = GrowingColumn()
        whole.add(TextColumn(list(map(str.strip, self.spellings)), self.codes))
        return whole.text()

    def __len__(self) -> int:
        return len(self.codes)

    def cell(self, row: int) -> str:
        spelling: str = self.spellings[self.codes[row]]
        return spelling

    def mapped(self, meaning: Callable[[str], Any], dtype: DTypeLike) -> NDArray[Any]:
        """The `meaning` of each row's cell."""
        meanings = np.fromiter(map(meaning, self.spellings), dtype, len(self.spellings))
        return np.asarray(meanings[self.codes])

    def numbers(self) -> Float64:
        """NaN for a cell that is not a number."""
        return self.mapped(parse_number, np.float64)


@dataclass(frozen=True, eq=False)
class NumberColumn:
    """A column of scores, nearly all of which are distinct."""

    values: Float64
    not_numbers: Mapping[int, str] = field(default_factory=dict)
    """By row, the cells whose value is NaN."""

    def __len__(self) -> int:
        return len(self.values)

    def cell(self, row: int) -> str:
        return self.not_numbers.get(row, str(self.values[row]))

    def numbers(self) -> Float64:
        return self.values


class GrowingColumn:
    """Gathers one column from the blocks of a file, and holds each spelling once."""

    def __init__(self) -> None:
        self._code_of: dict[str, int] = defaultdict(count().__next__)
        self._parts: list[NDArray[Any]] = []
        self._not_numbers: dict[int, str] = {}

    def add(self, part: TextColumn | NumberColumn) -> None:
        if isinstance(part, TextColumn):
            dtype = np.min_scalar_type(len(self._code_of) + len(part.spellings))
            self._parts.append(part.mapped(self._code_of.__getitem__, dtype))
        else:
            above = sum(map(len, self._parts))
            self._not_numbers |= {above + row: cell for row, cell in part.not_numbers.items()}
            self._parts.append(part.values)

    def text(self) -> TextColumn:
        return TextColumn(list(self._code_of), np.concatenate(self._parts))

    def whole(self) -> TextColumn | NumberColumn:
        if self._code_of:
            return self.text().stripped()
        return NumberColumn(np.concatenate(self._parts), self._not_numbers)


def sort_keys(keys: NDArray[np.int64]) -> NDArray[np.int32]:
    """Sort keys of -1 and up in place, and return the row that each came from. It is stable."""
    bits = len(keys).bit_length()
    if int(keys.max()).bit_length() + bits > 63:
        rows = keys.argsort(kind="stable").astype(np.int32)
        keys[:] = keys[rows]
        return rows
    # With its row in the low bits, a plain sort does the work of a far slower argsort.
    keys <<= bits
    keys |= np.arange(len(keys), dtype=np.int32)
    keys.sort()
    rows = keys.astype(np.int32)
    rows &= np.int32((1 << bits) - 1)
    keys >>= bits
    return rows


def first_faults(rows: NDArray[np.integer], fault: Callable[[int], str]) -> list[str]:
    """A sentence for each of the first few rows, and a count of the rest."""
    faults = list(map(fault, rows[:_MOST_FAULTS].tolist()))
    rest = len(rows) - len(faults)
    return [*faults[:-1], f"{faults[-1]} So too for {rest:,} more."] if rest else faults
