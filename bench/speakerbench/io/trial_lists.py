"""Read a list of verification trials in Kaldi's or VoxCeleb's columns."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import cast

import numpy as np
from numpy.typing import NDArray

from speakerbench.contracts.arrays import Indices, Mask
from speakerbench.contracts.corpus import TrialList
from speakerbench.errors import InputError
from speakerbench.io.columns import TextColumn, first_faults, sort_keys
from speakerbench.io.names import plain_name
from speakerbench.io.pair_layout import TARGET_WORDS, PairFormat
from speakerbench.io.pairs import PairFile, label_share, read_pairs

_LABEL = {"label": ("target", "target_type", "is_target", "key", "same", "same_speaker", "type")}
_EXAMPLE = "'enrol test target' (Kaldi) or '1 enrol test' (VoxCeleb)"
_FORMAT = PairFormat(_LABEL, (2, 3), _EXAMPLE)


@dataclass(frozen=True, eq=False)
class TrialFile(TrialList):
    """A trial list that knows the line of each trial."""

    lines: NDArray[np.int32] = field(kw_only=True)
    repeated: Indices = field(kw_only=True)
    """For each line that lists an earlier pair again, that trial."""
    reading: str = field(kw_only=True)
    """The file, and which of its columns were and were not used."""


def read_trial_list(path: Path) -> TrialFile:
    """Read a trial list.

    A pair that is listed twice is one trial. A column of sides, as in NIST's keys, gives names such
    as `segment:b`.

    Args:
        path: A file with lines of `enrol test target|nontarget`, `1|0 enrol test` or `enrol test`.

    Returns:
        A `TrialList`. Its names and pairs are sorted, so the order of the lines has no effect.
    """
    path = Path(path)
    pairs = read_pairs(path, _FORMAT)
    order = _kaldi_order(pairs)
    left, right, *labels = (cast(TextColumn, pairs.columns[at]) for at in order)
    plain = [replace(x, spellings=list(map(plain_name, x.spellings))) for x in (left, right)]
    names = sorted({*plain[0].spellings, *plain[1].spellings})
    position = {name: at for at, name in enumerate(names)}
    keys = plain[0].mapped(position.__getitem__, np.int64)
    keys *= len(names)
    keys += plain[1].mapped(position.__getitem__, np.int32)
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
    reading = pairs.reading(*zip(("enrol", "test", "label"), order, strict=False))
    return TrialFile(
        names, enrol, keys, target, path.name, lines=lines, repeated=repeated, reading=reading
    )


def _kaldi_order(pairs: PairFile) -> Sequence[int]:
    """The positions of enrol, test and any label among the columns."""
    path, columns = pairs.path, pairs.columns
    if pairs.layout.is_ordered:
        return range(len(columns))
    first, last = label_share(columns[0]), label_share(columns[-1])
    ends_in_words = columns[-1].cell(0)[:1].isalpha()
    if len(columns) == 2:
        if last == 1 and ends_in_words:
            raise InputError(f"{path} has one name a line, and a trial needs two: {_EXAMPLE}.")
        return 0, 1
    if first == last == 1 and not ends_in_words:
        raise InputError(
            f"{path}: its first and last columns could both be the labels. "
            "Add a header line, such as 'enrol test label'."
        )
    return (1, 2, 0) if first > last else (0, 1, 2)


def _targets(path: Path, lines: NDArray[np.int32], labels: TextColumn) -> Mask:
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
