"""Read a list of verification trials in Kaldi's or VoxCeleb's columns."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from speakerbench.contracts.arrays import Indices, Mask
from speakerbench.contracts.corpus import TrialList
from speakerbench.errors import InputError
from speakerbench.files.pairs import TARGET_WORDS, Pairs, plain_name, read_pairs, share_of_labels

_LABEL = {"label": ("target", "target_type", "is_target", "key", "same", "same_speaker", "type")}
_EXAMPLE = "'enrol test target' (Kaldi) or '1 enrol test' (VoxCeleb)"


@dataclass(frozen=True, eq=False)
class TrialFile(TrialList):
    """A trial list that knows the line of each trial."""

    lines: Indices = field(kw_only=True)


def read_trial_list(path: Path) -> TrialFile:
    """Lines of `enrol test target|nontarget`, `1|0 enrol test` or just `enrol test`.

    Names and pairs come back sorted, so the order of lines has no effect. A pair that is listed
    twice is one trial.
    """
    path = Path(path)
    pairs = read_pairs(path, _LABEL, range(2, 4), _EXAMPLE)
    left, right, *labels = _in_kaldi_order(path, pairs)
    spellings = {spelling: plain_name(spelling) for spelling in {*left, *right}}
    names = sorted(set(spellings.values()))
    position = {name: at for at, name in enumerate(names)}
    code = {spelling: position[name] for spelling, name in spellings.items()}.__getitem__
    enrol, test = (np.fromiter(map(code, side), np.intp, len(side)) for side in (left, right))
    lines = np.asarray(pairs.lines, np.intp)
    _, kept, trial_of = np.unique(enrol * len(names) + test, return_index=True, return_inverse=True)
    target = None
    if labels:
        said = _targets(path, pairs.lines, labels[0])
        target = said[kept]
        if faults := [
            f"{path.name}, line {lines[row]} gives the pair of line {lines[kept[trial_of[row]]]} "
            "the opposite label. Remove one."
            for row in np.flatnonzero(said != target[trial_of])
        ]:
            raise InputError(*faults)
    return TrialFile(names, enrol[kept], test[kept], target, path.name, lines=lines[kept])


def _in_kaldi_order(path: Path, pairs: Pairs) -> Sequence[Sequence[str]]:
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


def _has_words(cells: Sequence[str]) -> bool:
    return cells[0][0].isalpha()


def _targets(path: Path, lines: Sequence[int], labels: Sequence[str]) -> Mask:
    meaning = {label: TARGET_WORDS.get(label.lower()) for label in set(labels)}
    if None in meaning.values():
        raise InputError(
            *(
                f"{path.name}, line {line}: '{label}' is not a label. Lines read {_EXAMPLE}, "
                "with 'nontarget' or 0 for different speakers."
                for line, label in zip(lines, labels, strict=True)
                if meaning[label] is None
            )
        )
    return np.fromiter(map(meaning.__getitem__, labels), np.bool_, len(labels))
