"""Read another toolkit's scores, and join them to a trial list by the names in each pair."""

from collections.abc import Mapping, Sequence
from itertools import repeat
from pathlib import Path

import numpy as np

from speakerbench.contracts.arrays import Float64, Indices
from speakerbench.contracts.corpus import TrialList
from speakerbench.errors import InputError
from speakerbench.files.pairs import Pairs, plain_name, read_pairs, share_of_labels
from speakerbench.files.tables import parse_number
from speakerbench.files.trial_lists import TrialFile

_SCORE = {"score": ("llr", "similarity", "cosine", "cosine_score")}
_EXAMPLE = "'enrol test 0.5' (Kaldi) or '0.5 enrol test' (VoxCeleb)"


def read_scores(path: Path, trials: TrialList) -> Float64:
    """One score for each trial, in the trials' order.

    Lines read `enrol test score` or `score enrol test`, in any order. A fourth column of labels is
    passed over, and so are pairs that are not in the list.
    """
    path = Path(path)
    pairs = read_pairs(path, _SCORE, range(3, 5), _EXAMPLE)
    position = {name: at for at, name in enumerate(trials.names)}
    codes = [_codes(column, position) for column in pairs.columns]
    wanted = trials.enrol * len(position) + trials.test
    first = _first_name_column(path, pairs, codes, wanted, len(position))
    cells = _score_column(path, [*pairs.columns[:first], *pairs.columns[first + 2 :]])
    if trials.target is not None and len(cells) > 1 and set(cells) == {"0", "1"}:
        raise InputError(
            f"{path} holds only 0 and 1, as a trial list does. Give the file of scores, or write "
            "hard decisions as 0.0 and 1.0."
        )
    scores = np.fromiter(map(parse_number, cells), np.float64, len(cells))
    faults = [
        f"{path.name}, line {pairs.lines[row]}: the score '{cells[row]}' is not a finite number."
        for row in np.flatnonzero(~np.isfinite(scores)).tolist()
    ]
    keys = _keys(codes[first], codes[first + 1], len(position))
    scored, first_row, pair_of = np.unique(keys, return_index=True, return_inverse=True)
    repeated = (first_row[pair_of] != np.arange(len(keys))) & (keys >= 0)
    faults += [
        f"{path.name}, line {pairs.lines[row]} scores the pair of line "
        f"{pairs.lines[first_row[pair_of[row]]]} again. Remove one."
        for row in np.flatnonzero(repeated).tolist()
    ]
    found = np.minimum(scored.searchsorted(wanted), len(scored) - 1)
    missing = np.flatnonzero(scored[found] != wanted).tolist()
    faults += [_unscored(path, trials, trial) for trial in missing]
    if faults:
        raise InputError(*faults)
    return scores[first_row[found]]


def _codes(column: Sequence[str], position: Mapping[str, int]) -> Indices:
    """Where each cell stands among the trials' names, or -1."""
    codes = np.fromiter(map(position.get, column, repeat(-1)), np.intp, len(column))
    for row in np.flatnonzero(codes < 0).tolist():
        if "\\" in column[row] or "./" in column[row]:
            codes[row] = position.get(plain_name(column[row]), -1)
    return codes


def _keys(enrol: Indices, test: Indices, names: int) -> Indices:
    return np.where((enrol < 0) | (test < 0), -1, enrol * names + test)


def _first_name_column(
    path: Path, pairs: Pairs, codes: Sequence[Indices], wanted: Indices, names: int
) -> int:
    """The pair is in the two neighbouring columns that spell the most trials."""
    starts = range(1 if pairs.headed else len(codes) - 1)
    hits = [int(np.isin(wanted, _keys(codes[at], codes[at + 1], names)).sum()) for at in starts]
    if not max(hits):
        line = " ".join(column[0] for column in pairs.columns)
        raise InputError(
            f"{path} scores none of the listed trials: line {pairs.lines[0]} reads '{line}'. "
            "Spell the names as the trial list does, with the enrolment first."
        )
    if hits.count(len(wanted)) > 1:
        raise InputError(
            f"{path}: more than one column could be the scores. "
            "Add a header line, such as 'enrol test score'."
        )
    return hits.index(max(hits))


def _score_column(path: Path, columns: Sequence[Sequence[str]]) -> Sequence[str]:
    if len(columns) > 1:
        columns = [column for column in columns if share_of_labels(column) < 1]
    if len(columns) != 1:
        raise InputError(
            f"{path} has four columns, and it is unclear which holds the scores. Keep three, as in "
            f"{_EXAMPLE}, or add a header line that names enrol, test and score."
        )
    return columns[0]


def _unscored(path: Path, trials: TrialList, trial: int) -> str:
    line = f", line {trials.lines[trial]}" if isinstance(trials, TrialFile) else ""
    pair = f"{trials.names[trials.enrol[trial]]} {trials.names[trials.test[trial]]}"
    return f"{trials.origin or 'trial list'}{line}: '{pair}' has no score in {path.name}. Add one."
