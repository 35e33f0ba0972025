"""Read a file with one line for each pair of utterances, a block of lines at a time."""

import csv
import io
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from speakerbench.errors import InputError, some_of
from speakerbench.io.columns import GrowingColumn, NumberColumn, TextColumn, first_faults
from speakerbench.io.names import channel_of, with_side
from speakerbench.io.pair_layout import (
    PairFormat,
    PairLayout,
    cells_of,
    find_layout,
    share_of_labels,
)
from speakerbench.io.tables import decoded, opened, parse_number, rows_under

PairColumn: TypeAlias = TextColumn | NumberColumn
_Block: TypeAlias = tuple[NDArray[np.int32], dict[int, PairColumn]]
"""The line of each row, and the columns by their places."""

BLOCK_BYTES = 2**23
_HEAD_CHARACTERS = 2**20
_CELLS_SAMPLED = 5000


@dataclass(frozen=True)
class PairFile:
    path: Path
    lines: NDArray[np.int32]
    columns: Sequence[PairColumn]
    """Those at the layout's `places`. A name ends with its side, if the file gives one."""
    layout: PairLayout
    sides: Sequence[int]
    """The places of the columns that gave a side."""

    def reading(self, *roles: tuple[str, int]) -> str:
        """Which columns were used, given the role and position of each of `columns` that was."""
        used = {self.layout.places[at]: role for role, at in roles}
        used |= dict.fromkeys(self.sides, "side")
        headings = self.layout.headings
        said = [
            role if headings[at].lower() == role else f"{headings[at]} as {role}"
            for at, role in sorted(used.items())
        ]
        unused = [heading for at, heading in enumerate(headings) if heading and at not in used]
        rest = f"; not used: {some_of(unused, 20)}" if unused else ""
        return f"{self.path.name} ({', '.join(said)}{rest})"


def read_pairs(
    path: Path, kind: PairFormat, is_name: Callable[[str], bool] | None = None
) -> PairFile:
    """The columns of a trial list or, given a test of what `is_name`, of a score file."""
    layout, numbers, above = None, [], 0
    growing: dict[int, GrowingColumn] = defaultdict(GrowingColumn)
    with opened(path) as file:
        while (data := file.read(BLOCK_BYTES) + file.readline()) or layout is None:
            text = decoded(path, data, above)
            if layout is None:
                layout = find_layout(path, text[:_HEAD_CHARACTERS], kind, is_name)
                above = layout.header.line if layout.header else 0
                text = "".join(text.split("\n", above)[above:])
            count = text.count("\n") + (not text.endswith("\n"))
            lines = np.arange(above + 1, above + count + 1, dtype=np.int32)
            kept, parts = _as_written(text, lines, layout) or _tidied(
                path, text, lines, layout, kind
            )
            numbers.append(kept)
            for at, part in parts.items():
                growing[at].add(part)
            above += count
    lines = np.concatenate(numbers)
    if not len(lines):
        raise InputError(f"{path} has a header and no rows.")
    columns = [growing.pop(at).whole() for at in layout.places]
    sides = []
    for position, at in layout.sides.items():
        names, words = columns[position], growing.pop(at).whole()
        assert isinstance(names, TextColumn)
        assert isinstance(words, TextColumn)
        # A column of that name may as well hold a kind of channel, such as "phone".
        if any(channel_of(word) is not None for word in words.spellings):
            columns[position] = _with_sides(names, words, _channels(path, lines, words))
            sides.append(at)
    return PairFile(path, lines, columns, layout, sides)


def label_share(column: PairColumn) -> float:
    """The fraction of cells that say target or non-target, from a sample if they are many."""
    rows = range(0, len(column), len(column) // _CELLS_SAMPLED + 1)
    return share_of_labels(map(column.cell, rows))


def _as_written(text: str, lines: NDArray[np.int32], layout: PairLayout) -> _Block | None:
    """The block, cut by pandas. None unless each line is a row with nothing to tidy."""
    import pandas as pd

    separator, width = layout.separator, len(layout.headings)
    if any(each in text for each in '#"\ufeff,;'.replace(separator, "")):
        return None
    try:
        frame = pd.read_csv(
            io.BytesIO(text.encode()),
            sep=r"\s+" if separator == " " else separator,
            header=None,
            dtype={at: object for at in range(width) if at not in layout.scores},
            na_filter=False,
            skipinitialspace=True,
            quoting=csv.QUOTE_NONE,
            low_memory=False,
        )
    except (ValueError, OverflowError):
        return None
    if frame.shape != (len(lines), width):
        return None
    columns = {at: _column(frame[at].to_numpy(), at, layout) for at in layout.wanted}
    for at in layout.places:
        column = columns[at]
        words = column.spellings if isinstance(column, TextColumn) else column.not_numbers.values()
        if "" in words or layout.headings[at] in words:
            return None
    return lines, columns


def _tidied(
    path: Path, text: str, lines: NDArray[np.int32], layout: PairLayout, kind: PairFormat
) -> _Block:
    """The block without its comments, blank lines, quotes and repeats of the header."""
    source, above = text.replace("\ufeff", "").split("\n"), int(lines[0]) - 1
    if layout.header:
        numbers, cells = rows_under(path, layout.header, source, above)
    else:
        numbers, cells = _bare_rows(source, above, layout)
    table = np.array(cells, object).reshape(-1, len(layout.headings))

    def fault(row: int) -> str:
        place, line = f"{path.name}, line {numbers[row]}", source[numbers[row] - above - 1].strip()
        if layout.header:
            return f"{place} has a blank cell. Fill it in."
        return (
            f"{place}: expected {len(layout.headings)} columns, as in {kind.example}, and found "
            f"'{line[:80]}'. If names hold spaces, separate the columns with tabs."
        )

    if faults := first_faults(np.flatnonzero((table[:, layout.places] == "").any(axis=1)), fault):
        raise InputError(*faults)
    columns = {at: _column(table[:, at], at, layout) for at in layout.wanted}
    return np.array(numbers, np.int32), columns


def _bare_rows(
    source: Sequence[str], above: int, layout: PairLayout
) -> tuple[list[int], list[str]]:
    """As `rows_under`, with no header. A row of another width comes back blank."""
    width, numbers, cells = len(layout.headings), [], list[str]()
    for number, written in enumerate(source, above + 1):
        if (line := written.strip().rstrip(",; \t")) and line[0] != "#":
            row = cells_of(line, layout.separator, width)
            numbers.append(number)
            cells += row if len(row) == width else [""] * width
    return numbers, cells


def _column(cells: NDArray[Any], place: int, layout: PairLayout) -> PairColumn:
    import pandas as pd

    if place not in layout.scores:
        codes, spellings = pd.factorize(cells)
        return TextColumn(spellings.tolist(), codes)
    if cells.dtype.kind in "fiu":
        return NumberColumn(cells.astype(np.float64))
    values = np.fromiter(map(parse_number, map(str, cells)), np.float64, len(cells))
    rows = np.flatnonzero(np.isnan(values)).tolist()
    return NumberColumn(values, {row: str(cells[row]).strip() for row in rows})


def _channels(path: Path, lines: NDArray[np.int32], words: TextColumn) -> list[int | None]:
    """The channel that each spelling of a side names. A blank one names none."""
    if "1" in words.spellings and {"0", "2"}.isdisjoint(words.spellings):
        raise InputError(
            f"{path.name} says channel 1, which is the first to some tools and the second to "
            "others. Write a for the first, or b for the second."
        )
    counts_from = 0 if "0" in words.spellings else 1
    if faults := first_faults(
        np.flatnonzero(words.mapped(lambda word: word and channel_of(word) is None, np.bool_)),
        lambda row: (
            f"{path.name}, line {lines[row]}: '{words.cell(row)}' is not a side. Write a or b."
        ),
    ):
        raise InputError(*faults)
    return [channel_of(word, counts_from) for word in words.spellings]


def _with_sides(names: TextColumn, sides: TextColumn, channels: Sequence[int | None]) -> TextColumn:
    import pandas as pd

    codes, pairs = pd.factorize(names.codes.astype(np.int64) * len(channels) + sides.codes)
    places = (divmod(pair, len(channels)) for pair in pairs.tolist())
    spellings = [with_side(names.spellings[name], channels[side]) for name, side in places]
    return TextColumn(spellings, codes).stripped()
