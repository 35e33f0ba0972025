"""The columns of a file with one line for each pair of utterances, with or without a header."""

import csv
import math
import re
from collections import Counter
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from speakerbench.errors import InputError
from speakerbench.io.columns import Column
from speakerbench.io.tables import (
    Headings,
    content_lines,
    find_header,
    parse_number,
    read_table,
    read_text,
)

_PAIR: Headings = {
    "enrol": (
        *("enroll", "enrolment", "enrollment", "enrol_id", "enroll_id", "model", "model_id"),
        *("path1", "file1", "utt1", "wav1", "audio1"),
    ),
    "test": (
        *("test_id", "probe", "probe_id", "segment", "segment_id"),
        *("path2", "file2", "utt2", "wav2", "audio2"),
    ),
}
_LINES_SAMPLED = 25
_CELLS_SAMPLED = 5000
_MOST_FAULTS = 20
_HEAD_BYTES = 2**16
_CELL = re.compile(r"[^\s,;]+")
_IRREGULAR = re.compile(r'^#|["\s\0\ufeff\udc80-\udcff]')

# Below this, loading the kernels takes longer than they save.
LONG_FILE_BYTES = 2**23

TARGET_WORDS = {
    **dict.fromkeys(("1", "1.0", "target", "tgt", "true", "same", "genuine", "yes"), True),
    **dict.fromkeys(("0", "0.0", "-1", "nontarget", "non-target", "imp", "false", "no"), False),
    **dict.fromkeys(("different", "impostor", "imposter"), False),
}


@dataclass(frozen=True)
class Pairs:
    lines: NDArray[np.int32]
    columns: Sequence[Column]
    headed: bool
    """If so, the columns are enrol, test and the value, whatever their order in the file."""


def read_pairs(path: Path, value: Headings, widths: Container[int], example: str) -> Pairs:
    """Split a file whose lines should read like `example`, and have one of `widths` columns."""
    is_long = path.is_file() and path.stat().st_size > LONG_FILE_BYTES
    pairs = _long_pairs(path, value, widths, example) if is_long else None
    return pairs or _pairs_in(path, read_text(path), value, widths, example)


def _long_pairs(path: Path, value: Headings, widths: Container[int], example: str) -> Pairs | None:
    """None unless the whole file is regular, and its head reads the same way as a short file."""
    from speakerbench.io.long_files import read_regular

    try:
        with path.open("rb") as file:
            text = (file.read(_HEAD_BYTES) + file.readline(_HEAD_BYTES)).decode("utf-8-sig")
        if "\r" in text.replace("\r\n", ""):
            return None
        head = _pairs_in(path, text, value, widths, example)
    except (InputError, OSError, UnicodeDecodeError):
        return None
    lines = text.split("\n")
    rows = [_CELL.findall(lines[number - 1]) for number in head.lines.tolist()]
    if len(set(map(len, rows))) > 1:
        return None
    cut = [list(cells) for cells in zip(*rows, strict=True)]
    known = [[column.cell(row) for row in range(len(rows))] for column in head.columns]
    if any(cut.count(cells) != 1 for cells in known) if head.headed else cut != known:
        return None
    numeric = [at for at, cells in enumerate(cut) if "score" in value and _are_scores(cells)]
    first = int(head.lines[0])
    mark = next((mark for mark in ";," if mark in lines[first - 1].rstrip(",; \t\r")), "")
    whole = read_regular(path, first, len(cut), mark, numeric)
    if whole is None:
        return None
    numbers, columns = whole
    if any(_IRREGULAR.search(spelling) for column in columns for spelling in column.spellings):
        return None
    if not head.headed:
        return Pairs(numbers, columns, headed=False)
    headings = _CELL.findall(" ".join(lines[: first - 1]))
    if all(not set(headings).isdisjoint(column.spellings) for column in columns):
        return None  # The header comes again.
    return Pairs(numbers, [columns[cut.index(cells)] for cells in known], headed=True)


def _are_scores(cells: Sequence[str]) -> bool:
    """Whole numbers may be names or labels."""
    decimal = sum("." in cell and not math.isnan(parse_number(cell)) for cell in cells)
    return 2 * decimal > len(cells) and share_of_labels(cells) < 1


def _pairs_in(
    path: Path, text: str, value: Headings, widths: Container[int], example: str
) -> Pairs:
    if find_header(path, text, _PAIR, value):
        table = read_table(path, _PAIR, value)
        found = [table.columns[name] for name in (*_PAIR, *value) if name in table.columns]
        if len(found) == len(_PAIR) and (table.other_headings or len(found) not in widths):
            raise InputError(f"{path} has no column '{next(iter(value))}'. Give one that heading.")
        if blank := [row for row, cells in enumerate(zip(*found, strict=True)) if not all(cells)]:
            raise InputError(*(f"{table.origin(row)} has a blank cell." for row in blank))
        return Pairs(np.array(table.lines, np.int32), list(map(Column.of, found)), headed=True)
    numbers, lines = [], []
    for number, line in content_lines(text):
        if line := line.rstrip(",; \t"):
            numbers.append(number)
            lines.append(line)
    if not lines:
        raise InputError(f"{path} is empty. Its lines should read {example}.")
    separator, width = _layout(lines, widths)
    cells: list[str] = []
    faults = []
    for number, line in zip(numbers, lines, strict=True):
        row = line.split() if separator is None and '"' not in line else _split(line, separator)
        if separator == "\t" and (len(row) != width or not all(row)):
            row = line.split()
        if len(row) != width or not all(row):
            faults.append(
                f"{path.name}, line {number}: expected {width} columns, as in {example}, and found "
                f"'{line[:80]}'. If names hold spaces, separate the columns with tabs."
            )
        cells += row
    if faults:
        raise InputError(*faults)
    columns = [Column.of(cells[at::width]) for at in range(width)]
    return Pairs(np.array(numbers, np.int32), columns, headed=False)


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


def plain_name(name: str) -> str:
    """One spelling for a path, whichever system wrote it."""
    return name.replace("\\", "/").removeprefix("./")


def share_of_labels(cells: Sequence[str] | Column) -> float:
    """The fraction of these cells that say target or non-target, from a sample if they are many."""
    cell_at = cells.cell if isinstance(cells, Column) else cells.__getitem__
    counts = Counter(map(cell_at, range(0, len(cells), len(cells) // _CELLS_SAMPLED + 1)))
    return sum(n for cell, n in counts.items() if cell.lower() in TARGET_WORDS) / counts.total()


def _layout(lines: Sequence[str], widths: Container[int]) -> tuple[str | None, int]:
    """The separator that gives most lines most columns, and how many. None is white space."""
    sample = lines[:: len(lines) // _LINES_SAMPLED + 1]
    layouts = []
    for separator in ("\t", ";", ",", None):
        width = Counter(len(_split(line, separator)) for line in sample).most_common(1)[0][0]
        if width in widths:
            layouts.append((separator, width))
    # One tab parts two names that may hold spaces, unless a label follows or leads.
    if ("\t", 2) in layouts and not any(share_of_labels(ends) == 1 for ends in _ends(sample)):
        return "\t", 2
    return max(layouts, key=lambda layout: min(layout[1], 3), default=(None, 3))


def _ends(lines: Sequence[str]) -> list[list[str]]:
    return [[line.split()[at] for line in lines] for at in (0, -1)]


def _split(line: str, separator: str | None) -> list[str]:
    if '"' not in line or len(line) > csv.field_size_limit():
        return list(map(str.strip, line.split(separator)))
    line = line if separator else line.replace("\t", " ")
    row = next(csv.reader([line], delimiter=separator or " ", skipinitialspace=True))
    return list(map(str.strip, row))
