"""Read a list of verification trials in Kaldi's or VoxCeleb's columns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from speakerbench.contracts.arrays import Indices, Mask
from speakerbench.contracts.corpus import TrialList
from speakerbench.errors import InputError
from speakerbench.io.columns import Column
from speakerbench.io.pairs import (
    TARGET_WORDS,
    Pairs,
    first_faults,
    plain_name,
    read_pairs,
    share_of_labels,
    sort_keys,
)

_LABEL = {"label": ("target", "target_type", "is_target", "key", "same", "same_speaker", "type")}
_EXAMPLE = "'enrol test target' (Kaldi) or '1 enrol test' (VoxCeleb)"


@dataclass(frozen=True, eq=False)
class TrialFile(TrialList):
    """A trial list that knows the line of each trial."""

    lines: NDArray[np.int32] = field(kw_only=True)
    repeated: Indices = field(kw_only=True)
    """For each line that lists an earlier pair again, that trial."""


def read_trial_list(path: Path) -> TrialFile:
    """Lines of `enrol test target|nontarget`, `1|0 enrol test` or just `enrol test`.

    Names and pairs come back sorted, so the order of lines has no effect. A pair that is listed
    twice is one trial.
    """
    path = Path(path)
    pairs = read_pairs(path, _LABEL, range(2, 4), _EXAMPLE)
    left, right, *labels = _in_kaldi_order(path, pairs)
    names = sorted(set(map(plain_name, (*left.spellings, *right.spellings))))
    position = {name: at for at, name in enumerate(names)}
    keys = left.mapped(lambda cell: position[plain_name(cell)] * len(names), np.int64)
    keys += right.mapped(lambda cell: position[plain_name(cell)], np.int32)
    rows = sort_keys(keys)
    lines, is_new = pairs.lines[rows], np.append(True, keys[1:] != keys[:-1])
    target = _targets(path, pairs.lines, labels[0])[rows] if labels else None
    if target is not None and (
        faults := first_faults(
            np.flatnonzero(~is_new[1:] & (target[1:] != target[:-1])),
            lambda at: (
                f"{path.name}, line {lines[at + 1]} gives the pair of line {lines[at]} "
                "the opposite label. Remove one."
            ),
        )
    ):
        raise InputError(*faults)
    again = np.flatnonzero(~is_new)
    if len(again):
        keys, lines = keys[is_new], lines[is_new]
        target = None if target is None else target[is_new]
    enrol = keys // len(names)
    keys %= len(names)
    repeated = again - np.arange(1, len(again) + 1)
    return TrialFile(names, enrol, keys, target, path.name, lines=lines, repeated=repeated)


def _in_kaldi_order(path: Path, pairs: Pairs) -> Sequence[Column]:
    columns = pairs.columns
    if len(columns) == 2:
        if not pairs.headed and _has_words(columns[1]) and share_of_labels(columns[1]) == 1:
            raise InputError(f"{path} has one name a line, and a trial needs two: {_EXAMPLE}.")
        return columns
    if pairs.headed:
        return columns
    first, last = share_of_labels(columns[0]), share_of_labels(columns[2])
    if first == last == 1 and not _has_words(columns[2]):
        raise InputError(
            f"{path}: its first and last columns could both be the labels. "
            "Add a header line, such as 'enrol test label'."
        )
    return (columns[1], columns[2], columns[0]) if first > last else columns


def _has_words(column: Column) -> bool:
    return column.cell(0)[0].isalpha()


def _targets(path: Path, lines: NDArray[np.int32], labels: Column) -> Mask:
    meanings = labels.mapped(lambda label: TARGET_WORDS.get(label.lower(), -1), np.int8)
    if faults := first_faults(
        np.flatnonzero(meanings < 0),
        lambda row: (
            f"{path.name}, line {lines[row]}: '{labels.cell(row)}' is not a label. Lines read "
            f"{_EXAMPLE}, with 'nontarget' or 0 for different speakers."
        ),
    ):
        raise InputError(*faults)
    return meanings.view(np.bool_)
