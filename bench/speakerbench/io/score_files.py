"""Read another toolkit's scores, and join them to a trial list by the names in each pair."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from speakerbench.contracts.arrays import Float64, Mask
from speakerbench.contracts.corpus import TrialList
from speakerbench.errors import InputError, some_of
from speakerbench.io.columns import Column
from speakerbench.io.pairs import (
    Pairs,
    first_faults,
    plain_name,
    read_pairs,
    share_of_labels,
    sort_keys,
)
from speakerbench.io.trial_lists import TrialFile

_SCORE = {"score": ("llr", "similarity", "cosine", "cosine_score")}
_EXAMPLE = "'enrol test 0.5' (Kaldi) or '0.5 enrol test' (VoxCeleb)"
# WeSpeaker's normalised scores have four columns of statistics after the label.
_WIDTHS = (3, 4, 8)
_TRIALS_AT_ONCE = 2**18


@dataclass(frozen=True, eq=False)
class Joined:
    """What some files say of each trial."""

    scores: Float64
    """Minus infinity for a trial that failed."""
    missing: Mask
    unlisted: int
    """How many lines score a pair that is no trial."""
    faults: list[str]
    """All but the missing scores."""


@dataclass(frozen=True, eq=False)
class _Match:
    rows: NDArray[np.int32]
    """For each trial, the first row that spells it, or -1."""
    repeats: NDArray[np.int32]
    """Two lists: rows that spell the pair of an earlier row, and the first rows to do so."""
    hits: int


def read_scores(
    paths: Path | Sequence[Path], trials: TrialList, failed: Mask | None = None
) -> Float64:
    """One score for each trial, in the trials' order. Those that `failed` need none.

    Lines read `enrol test score` or `score enrol test`, in any order. A fourth column of labels is
    passed over, and so are pairs that are not in the list.
    """
    paths = [Path(paths)] if isinstance(paths, str | Path) else paths
    joined = join_scores(paths, trials, failed)

    def place(trial: int) -> str:
        line = f", line {trials.lines[trial]}" if isinstance(trials, TrialFile) else ""
        return f"{trials.origin or 'trial list'}{line}"

    if faults := joined.faults + unscored(paths, trials, joined.missing, place):
        raise InputError(*faults)
    return joined.scores


def join_scores(paths: Sequence[Path], trials: TrialList, failed: Mask | None = None) -> Joined:
    """As `read_scores`, but the caller judges what is missing."""
    count, faults, unlisted = len(trials.test), [], 0
    scores, lines = np.empty(count), np.zeros(count, np.int32)
    files = np.zeros(count, np.min_scalar_type(len(paths)))
    labels = [path.name if len(paths) == 1 else str(path) for path in paths]
    for number, path in enumerate(paths):
        numbers, cells, match = _read(path, trials)
        values, label = cells.numbers(), labels[number]
        found = match.rows >= 0
        wanted = found if failed is None else found & ~failed
        unusable = match.rows[wanted & ~np.isfinite(values)[match.rows]]
        repeats = _unasked_repeats(match, values, trials)
        faults += _line_faults(label, numbers, cells, np.sort(unusable), repeats)
        if len(twice := np.flatnonzero(found & (lines > 0))):
            faults.append(
                f"{label}, line {numbers[match.rows[twice[0]]]} scores the pair of "
                f"{labels[files[twice[0]]]}, line {lines[twice[0]]} again. Remove what they "
                f"share: {len(twice):,} in all."
            )
        for start in range(0, count, _TRIALS_AT_ONCE):
            part = slice(start, start + _TRIALS_AT_ONCE)
            np.copyto(scores[part], values[match.rows[part]], where=found[part])
            np.copyto(lines[part], numbers[match.rows[part]], where=found[part])
        files[found] = number
        unlisted += len(cells) - match.hits
    missing = lines == 0
    if failed is not None:
        scores[failed], missing[failed] = -np.inf, False
    return Joined(scores, missing, unlisted, faults)


def unscored(
    paths: Sequence[Path], trials: TrialList, missing: Mask, place: Callable[[int], str]
) -> list[str]:
    """`place` gives the file and line that list a trial."""
    files = some_of([path.name for path in paths], 3)
    return first_faults(
        np.flatnonzero(missing),
        lambda at: (
            f"{place(at)}: '{trials.names[trials.enrol[at]]} {trials.names[trials.test[at]]}' "
            f"has no score in {files}. Add one."
        ),
    )


def _unasked_repeats(match: _Match, values: Float64, trials: TrialList) -> NDArray[np.int32]:
    """A toolkit scores each line of its list, so a pair listed twice has one score twice."""
    if not isinstance(trials, TrialFile):
        return match.repeats
    later, first = match.repeats
    asked = np.isin(first, match.rows[trials.repeated]) & (values[later] == values[first])
    return match.repeats[:, ~asked]


def _line_faults(
    label: str,
    lines: NDArray[np.int32],
    cells: Column,
    unusable: NDArray[np.int32],
    repeats: NDArray[np.int32],
) -> list[str]:
    later, earlier = repeats
    return first_faults(
        unusable,
        lambda row: (
            f"{label}, line {lines[row]}: the score '{cells.cell(row)}' is not a finite number."
        ),
    ) + first_faults(
        later.argsort(),
        lambda at: (
            f"{label}, line {lines[later[at]]} scores the pair of line {lines[earlier[at]]} "
            "again. Remove one."
        ),
    )


def _read(path: Path, trials: TrialList) -> tuple[NDArray[np.int32], Column, _Match]:
    pairs = read_pairs(path, _SCORE, _WIDTHS, _EXAMPLE)
    pairs = replace(pairs, columns=pairs.columns[:4])
    first, match = _first_name_column(path, pairs, trials)
    cells = _score_column(path, [*pairs.columns[:first], *pairs.columns[first + 2 :]])
    if trials.target is not None and len(cells.spellings) == 2 and {*cells.spellings} == {"0", "1"}:
        raise InputError(
            f"{path} holds only 0 and 1, as a trial list does. Give the file of scores, or write "
            "hard decisions as 0.0 and 1.0."
        )
    return pairs.lines, cells, match


def _match(
    enrol: Column, test: Column, position: Mapping[str, int], trials: TrialList
) -> _Match | None:
    def code(cell: str) -> int:
        return position[cell] if cell in position else position.get(plain_name(cell), -1)

    if any(all(code(cell) < 0 for cell in column.spellings) for column in (enrol, test)):
        return None
    keys, second = enrol.mapped(code, np.int64), test.mapped(code, np.int32)
    keys *= len(position)
    keys += second
    keys[(keys < 0) | (second < 0)] = -1
    del second
    order = sort_keys(keys)
    again = np.flatnonzero((keys[1:] == keys[:-1]) & (keys[1:] >= 0))
    rows = np.empty(len(trials.test), np.int32)
    for start in range(0, len(rows), _TRIALS_AT_ONCE):
        part = slice(start, start + _TRIALS_AT_ONCE)
        wanted = trials.enrol[part].astype(np.int64) * len(position) + trials.test[part]
        # Keys that are sought in order stay in the processor's cache.
        asked = sort_keys(wanted)
        at = keys.searchsorted(wanted).clip(max=len(keys) - 1)
        rows[part][asked] = np.where(keys[at] == wanted, order[at], -1)
    repeats = order[np.stack((again + 1, keys.searchsorted(keys[again])))]
    return _Match(rows, repeats, int(np.count_nonzero(rows >= 0)))


def _spellings(trials: TrialList) -> Iterator[dict[str, int]]:
    """Each name's position: as listed, then less its extension, which SpeechBrain drops."""
    yield {name: at for at, name in enumerate(trials.names)}
    stems = {name.rsplit(".", 1)[0]: at for at, name in enumerate(trials.names)}
    if len(stems) == len(trials.names):
        yield stems


def _first_name_column(path: Path, pairs: Pairs, trials: TrialList) -> tuple[int, _Match]:
    """The pair is in the two neighbouring columns that spell the most trials."""
    columns = pairs.columns
    starts = range(1 if pairs.headed else len(columns) - 1)
    for position in _spellings(trials):
        matches = [_match(columns[at], columns[at + 1], position, trials) for at in starts]
        if any(match and match.hits for match in matches):
            break
    hits = [match.hits if match else 0 for match in matches]
    best = matches[hits.index(max(hits))]
    if best is None or not best.hits:
        line = " ".join(column.cell(0) for column in columns)
        raise InputError(
            f"{path} scores none of the listed trials: line {pairs.lines[0]} reads '{line}'. "
            "Spell the names as the trial list does, with the enrolment first."
        )
    if hits.count(len(trials.test)) > 1:
        raise InputError(
            f"{path}: more than one column could be the scores. "
            "Add a header line, such as 'enrol test score'."
        )
    return hits.index(best.hits), best


def _score_column(path: Path, columns: Sequence[Column]) -> Column:
    if len(columns) > 1:
        columns = [column for column in columns if share_of_labels(column) < 1]
    if len(columns) != 1:
        raise InputError(
            f"{path} has spare columns, and it is unclear which holds the scores. Keep three, "
            f"as in {_EXAMPLE}, or add a header line that names enrol, test and score."
        )
    return columns[0]
