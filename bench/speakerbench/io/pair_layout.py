"""How the lines of a trial list or score file are laid out, judged by the first of them."""

import math
import re
from collections import Counter
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from speakerbench.errors import InputError
from speakerbench.io.tables import (
    FileHeader,
    Headings,
    content_lines,
    find_header,
    parse_number,
    split_line,
    unquoted,
)

TARGET_WORDS = {
    **dict.fromkeys(("1", "1.0", "target", "tgt", "true", "same", "genuine", "yes"), True),
    **dict.fromkeys(("0", "0.0", "-1", "nontarget", "non-target", "imp", "false", "no"), False),
    **dict.fromkeys(("different", "impostor", "imposter"), False),
}
EMBEDDINGS_ADVICE = "If it holds embeddings, give it as --embeddings NAME=FILE."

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
_SIDES: Headings = {
    "enrol_side": [
        *(f"{who}_{side}" for who in ("enrol", "enroll", "model") for side in ("side", "channel")),
        *("side1", "channel1"),
    ],
    "test_side": [
        *(f"{who}_{side}" for who in ("test", "probe", "segment") for side in ("side", "channel")),
        *("side2", "channel2", "side", "channel"),
    ],
}
_LINES_SAMPLED = 200
# Kaldi's archive as text, its index into an archive, or a row of many decimals.
_EMBEDDING = re.compile(r"\S+\s+(\[|\S+\.ark:\d+$)|(\S+?[\s,;]+)?(-?\d+\.[\de+-]+[\s,;]+){9}")


@dataclass(frozen=True)
class PairFormat:
    """What a kind of file has beside the two names on each line."""

    value: Headings
    widths: Container[int]
    """How many columns it may have without a header, not counting a side."""
    example: str


@dataclass(frozen=True)
class PairLayout:
    separator: str
    headings: Sequence[str]
    """For every column, its heading, or words such as "column 2"."""
    places: Sequence[int]
    """The columns to read. If `is_ordered`, they are enrol, test and any value."""
    is_ordered: bool
    sides: Mapping[int, int]
    """For enrol (0) and test (1), any column that may give its channel."""
    scores: Container[int]
    """The columns that are read as numbers."""
    header: FileHeader | None = None

    @property
    def wanted(self) -> tuple[int, ...]:
        return *self.places, *self.sides.values()


def share_of_labels(cells: Iterable[str]) -> float:
    """The fraction of these cells that say target or non-target."""
    counts = Counter(cells)
    return sum(n for cell, n in counts.items() if cell.lower() in TARGET_WORDS) / counts.total()


def cells_of(line: str, separator: str, width: int) -> list[str]:
    """One line's cells. A TSV's quote may be text, and its `width` cells parted by spaces."""
    if separator != "\t":
        return split_line(line, separator)
    cells = list(map(unquoted, line.split("\t")))
    if (len(cells) != width or not all(cells)) and len(line.split()) == width:
        return split_line(line, " ")
    return cells


def find_layout(
    path: Path, head: str, kind: PairFormat, is_name: Callable[[str], bool] | None
) -> PairLayout:
    """The layout of the file that begins with `head`.

    For a score file, `is_name` tells a name such as 103.1240 from a score.
    """
    if header := find_header(path, head, _PAIR, {**kind.value, **_SIDES}):
        return _headed(path, header, kind, has_scores=is_name is not None)
    trimmed = (line.rstrip(",; \t") for _, line in content_lines(head))
    lines = list(islice(filter(None, trimmed), _LINES_SAMPLED))
    if not lines:
        raise InputError(f"{path} is empty. Its lines should read {kind.example}.")
    if any(_EMBEDDING.match(line[:500]) for line in lines[:2]):
        raise InputError(
            f"{path} has a vector for each name, and its lines should read {kind.example}. "
            f"{EMBEDDINGS_ADVICE}"
        )
    separator, width = _separator(lines, kind.widths)
    columns = _columns(lines, separator, width)
    scores = [
        at
        for at, cells in enumerate(columns)
        if is_name and _are_scores(cells) and not any(map(is_name, cells))
    ]
    headings = [f"column {at + 1}" for at in range(width)]
    if _has_sides(columns):
        return PairLayout(separator, headings, (0, 1, 3), True, {1: 2}, {3}.intersection(scores))
    return PairLayout(separator, headings, range(min(width, 4)), False, {}, scores)


def _headed(path: Path, header: FileHeader, kind: PairFormat, has_scores: bool) -> PairLayout:
    places = [header.places[name] for name in (*_PAIR, *kind.value) if name in header.places]
    if len(places) == len(_PAIR) and (header.others or len(places) not in kind.widths):
        raise InputError(f"{path} has no column '{next(iter(kind.value))}'. Give one that heading.")
    sides = {at: header.places[name] for at, name in enumerate(_SIDES) if name in header.places}
    scores = places[2:] if has_scores else ()
    return PairLayout(header.separator, header.cells, places, True, sides, scores, header)


def _separator(lines: Sequence[str], widths: Container[int]) -> tuple[str, int]:
    """The separator that gives most lines most columns, and how many."""
    layouts = []
    for separator in "\t;, ":
        width = Counter(len(split_line(line, separator)) for line in lines).most_common(1)[0][0]
        if width in widths or _has_sides(_columns(lines, separator, width)):
            layouts.append((separator, width))
    # One tab parts two names that may hold spaces, unless a label follows or leads.
    ends = ([line.split()[at] for line in lines] for at in (0, -1))
    if ("\t", 2) in layouts and not any(share_of_labels(cells) == 1 for cells in ends):
        return "\t", 2
    return max(layouts, key=lambda layout: min(layout[1], 3), default=(" ", 3))


def _columns(lines: Sequence[str], separator: str, width: int) -> list[Sequence[str]]:
    rows = (cells_of(line, separator, width) for line in lines)
    return list(zip(*(row for row in rows if len(row) == width), strict=True))


def _has_sides(columns: Sequence[Sequence[str]]) -> bool:
    """NIST's older keys have no header, and begin with model, segment, side and answer."""
    if len(columns) < 4 or not set(columns[2]) <= set("abAB"):
        return False
    return share_of_labels(columns[0]) < 1 and not _are_scores(columns[0])


def _are_scores(cells: Sequence[str]) -> bool:
    """Whole numbers may be names or labels."""
    decimal = sum(not (cell.isdigit() or math.isnan(parse_number(cell))) for cell in cells)
    return 2 * decimal > len(cells) and share_of_labels(cells) < 1
