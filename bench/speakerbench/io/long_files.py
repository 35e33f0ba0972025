"""Read millions of regular lines a block at a time, with no Python object for each cell."""

from collections.abc import Collection, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from speakerbench.errors import InputError
from speakerbench.io import scanning
from speakerbench.io.columns import Column
from speakerbench.io.tables import parse_number

BLOCK_BYTES = 2**20
_LARGEST_POOL = 2**31 - 1

_Bytes = NDArray[np.uint8]
_Places = NDArray[np.uint32]
# With 64 bits of mantissa, a score that was printed in full comes back as the same double.
_POWERS_OF_TEN = np.array([np.longdouble(f"1e{power}") for power in range(256)])


@dataclass
class _Growing:
    """One allocation, as many small ones would not go back to the system when they are freed."""

    room: NDArray[Any]
    count: int = 0

    def more(self, count: int) -> NDArray[Any]:
        if self.count + count > len(self.room):
            earlier, self.room = self.filled(), np.empty(4 * (self.count + count), self.room.dtype)
            self.room[: self.count] = earlier
        self.count += count
        return self.filled()[self.count - count :]

    def filled(self) -> NDArray[Any]:
        return self.room[: self.count]


@dataclass
class _Words:
    slots: NDArray[np.int32] = field(default_factory=lambda: np.array([-1, -1, 0], np.int32))
    pool: _Bytes = field(default_factory=lambda: np.empty(1, np.uint8))
    edges: NDArray[np.int32] = field(default_factory=lambda: np.zeros(1, np.int32))
    hashes: _Places = field(default_factory=lambda: np.empty(0, np.uint32))
    codes: _Growing = field(default_factory=lambda: _Growing(np.empty(0, np.int32)))

    def add(self, block: _Bytes, starts: _Places, ends: _Places, hashes: _Places) -> None:
        codes = self.codes.more(len(starts))
        while True:
            known = self.slots[-1]
            done = scanning.look_up(
                block, starts, ends, hashes, self.slots, self.pool, self.edges, codes
            )
            new = np.flatnonzero(codes[:done] >= known)
            self.hashes[codes[new]] = hashes[new]
            if done == len(starts):
                break
            self._grow(int(ends[done] - starts[done]))

    def _grow(self, cell_bytes: int) -> None:
        count, pool, edges = int(self.slots[-1]), self.pool, self.edges.astype(np.uint32)
        if len(pool) == _LARGEST_POOL:
            raise InputError("A list has gigabytes of distinct names. Shorten them.")
        room = 1 << (2 * count + 1).bit_length()
        self.slots = np.full(2 * room + 1, -1, np.int32)
        self.slots[-1] = 0
        self.pool = np.empty(min(4 * (int(edges[count]) + cell_bytes), _LARGEST_POOL), np.uint8)
        self.edges, self.hashes = np.zeros(room + 1, np.int32), np.resize(self.hashes, room)
        scanning.look_up(
            pool, edges[:count], edges[1 : count + 1], self.hashes[:count],
            self.slots, self.pool, self.edges, np.empty(count, np.int32),
        )  # fmt: skip

    def column(self) -> Column:
        edges, pool = self.edges[: self.slots[-1] + 1].tolist(), self.pool.data
        spellings = [_text(pool[start:end]) for start, end in pairwise(edges)]
        return Column(spellings, self.codes.filled().astype(np.min_scalar_type(len(spellings))))


@dataclass
class _Numbers:
    values: _Growing = field(default_factory=lambda: _Growing(np.empty(0)))
    odd: dict[int, str] = field(default_factory=dict)

    def add(self, block: _Bytes, starts: _Places, ends: _Places, _: _Places) -> None:
        count, first = len(starts), self.values.count
        mantissas, exponents = np.empty(count, np.int64), np.empty(count, np.int64)
        is_plain = np.empty(count, np.bool_)
        scanning.decimals(block, starts, ends, mantissas, exponents, is_plain)
        values, powers = self.values.more(count), _POWERS_OF_TEN[np.abs(exponents)]
        values[:] = mantissas / powers
        large = np.flatnonzero(exponents > 0)
        values[large] = mantissas[large] * powers[large]
        for row in np.flatnonzero(~is_plain).tolist():
            self.odd[first + row] = _text(block[starts[row] : ends[row]].data)
            values[row] = parse_number(self.odd[first + row])

    def column(self) -> Column:
        odd = Column.of(["", *self.odd.values()])
        codes = np.zeros(self.values.count, np.min_scalar_type(len(odd.spellings)))
        codes[list(self.odd)] = odd.codes[1:]
        return Column(odd.spellings, codes, self.values.filled())


def read_regular(
    path: Path, first_line: int, width: int, mark: str, numeric: Collection[int]
) -> tuple[NDArray[np.int32], list[Column]] | None:
    """Each row's line, and the columns. None unless every line is blank or has `width` cells.

    `mark` is the comma or semicolon that parts cells, or "" for white space.
    """
    readers = [_Numbers() if at in numeric else _Words() for at in range(width)]
    numbers, line = _Growing(np.empty(0, np.int32)), first_line
    reading: list[Future[None]] = []
    with path.open("rb") as file, ThreadPoolExecutor(width) as threads:
        file.seek(3 if file.read(3) == "\ufeff".encode() else 0)
        for _ in range(first_line - 1):
            file.readline()
        for block in _blocks(file):
            most = len(block) // (2 * width) + 1
            starts, ends, hashes = np.empty((3, width, most), np.uint32)
            lines = np.empty(most, np.int32)
            rows, count = scanning.cut(block, ord(mark or "\0"), starts, ends, hashes, lines)
            if rows < 0:
                return None
            # Each column reads one block while the next is cut.
            for column in reading:
                column.result()
            reading = [
                threads.submit(
                    reader.add, block, starts[at, :rows], ends[at, :rows], hashes[at, :rows]
                )
                for at, reader in enumerate(readers)
            ]
            numbers.more(rows)[:] = lines[:rows] + line
            line += count
        for column in reading:
            column.result()
    return numbers.filled(), [readers.pop(0).column() for _ in range(width)]


def _blocks(file: BinaryIO) -> Iterator[_Bytes]:
    while data := file.read(BLOCK_BYTES) + file.readline():
        yield np.frombuffer(bytearray(data if data.endswith(b"\n") else data + b"\n"), np.uint8)


def _text(cell: memoryview) -> str:
    return str(cell, "utf-8", "surrogateescape")
