"""The columns of a file with one line for each pair of utterances, with or without a header."""

import csv
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from speakerbench.errors import InputError
from speakerbench.files.tables import Headings, content_lines, find_table, read_text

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

TARGET_WORDS = {
    **dict.fromkeys(("1", "1.0", "target", "tgt", "true", "same", "genuine", "yes"), True),
    **dict.fromkeys(("0", "0.0", "-1", "nontarget", "non-target", "imp", "false", "no"), False),
    **dict.fromkeys(("different", "impostor", "imposter"), False),
}


@dataclass(frozen=True)
class Pairs:
    lines: Sequence[int]
    columns: Sequence[Sequence[str]]
    headed: bool
    """If so, the columns are enrol, test and the value, whatever their order in the file."""


def read_pairs(path: Path, value: Headings, widths: range, example: str) -> Pairs:
    """Split a file whose lines should read like `example`, and have one of `widths` columns."""
    text = read_text(path)
    if table := find_table(path, text, _PAIR, value):
        found = [table.columns[name] for name in (*_PAIR, *value) if name in table.columns]
        if len(found) == len(_PAIR) and (table.other_headings or len(found) not in widths):
            raise InputError(f"{path} has no column '{next(iter(value))}'. Give one that heading.")
        if blank := [row for row, cells in enumerate(zip(*found, strict=True)) if not all(cells)]:
            raise InputError(*(f"{table.origin(row)} has a blank cell." for row in blank))
        return Pairs(table.lines, found, headed=True)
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
    return Pairs(numbers, [cells[at::width] for at in range(width)], headed=False)


def plain_name(name: str) -> str:
    """One spelling for a path, whichever system wrote it."""
    return name.replace("\\", "/").removeprefix("./")


def share_of_labels(cells: Sequence[str]) -> float:
    """The fraction of these cells that say target or non-target, from a sample if they are many."""
    counts = Counter(cells[:: len(cells) // _CELLS_SAMPLED + 1])
    return sum(n for cell, n in counts.items() if cell.lower() in TARGET_WORDS) / counts.total()


def _layout(lines: Sequence[str], widths: range) -> tuple[str | None, int]:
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
