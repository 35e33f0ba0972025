"""A column of a text file, held as each distinct cell once and a small number for each row."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from speakerbench.contracts.arrays import Float64
from speakerbench.io.tables import parse_number


@dataclass(frozen=True, eq=False)
class Column:
    spellings: Sequence[str]
    codes: NDArray[Any]
    """For each row, a position in `spellings`."""
    values: Float64 | None = None
    """For each row of a long column of scores. A plain number there is spelt as ""."""

    @classmethod
    def of(cls, cells: Sequence[str]) -> "Column":
        position = {cell: at for at, cell in enumerate(dict.fromkeys(cells))}
        return cls(list(position), np.fromiter(map(position.get, cells), np.int32, len(cells)))

    def __len__(self) -> int:
        return len(self.codes)

    def cell(self, row: int) -> str:
        spelling: str = self.spellings[self.codes[row]]
        return spelling if spelling or self.values is None else str(self.values[row])

    def mapped(self, meaning: Callable[[str], Any], dtype: DTypeLike) -> NDArray[Any]:
        meanings = np.fromiter(map(meaning, self.spellings), dtype, len(self.spellings))
        return np.asarray(meanings[self.codes])

    def numbers(self) -> Float64:
        """NaN for a cell that is none."""
        return self.mapped(parse_number, np.float64) if self.values is None else self.values
