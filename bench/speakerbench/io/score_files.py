"""Read another toolkit's scores, and join them to a trial list by the names in each pair."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from speakerbench.contracts.arrays import Float64, Mask
from speakerbench.contracts.corpus import TrialList
from speakerbench.errors import InputError, some_of
from speakerbench.io.columns import TextColumn, first_faults, sort_keys
from speakerbench.io.names import name_finder, split_side, with_side
from speakerbench.io.pair_layout import EMBEDDINGS_ADVICE, PairFormat
from speakerbench.io.pairs import PairColumn, PairFile, label_share, read_pairs
from speakerbench.io.tables import BinaryFileError
from speakerbench.io.trial_lists import TrialFile

_SCORE = {"score": ("llr", "similarity", "cosine", "cosine_score")}
_EXAMPLE = "'enrol test 0.5' (Kaldi) or '0.5 enrol test' (VoxCeleb)"
# WeSpeaker's normalised scores have four columns of statistics after the label.
_FORMAT = PairFormat(_SCORE, (3, 4, 8), _EXAMPLE)
_TRIALS_AT_ONCE = 2**18

_Finder: TypeAlias = Callable[[str], int]


@dataclass(frozen=True, eq=False)
class JoinedScores:
    """What some files say of each trial."""

    scores: Float64
    """Minus infinity for a trial that failed."""
    missing: Mask
    unlisted: int
    """How many lines score a pair that is no trial."""
    faults: list[str]
    """All but the missing scores."""
    readings: list[str]
    """Each file, and which of its columns were and were not used."""


@dataclass(frozen=True, eq=False)
class _Match:
    rows: NDArray[np.int32]
    """For each trial, the first row that spells it, or -1."""
    repeats: NDArray[np.int32]
    """Two lists: rows that spell the pair of an earlier row, and the first rows to do so."""
    hits: int


def read_scores(
    paths: Path | Sequence[Path], trials: TrialList, failed: Mask | None = None
) -> JoinedScores:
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
    return joined


def join_scores(
    paths: Sequence[Path], trials: TrialList, failed: Mask | None = None
) -> JoinedScores:
    """As `read_scores`, but the caller judges what is missing."""
    count, faults, readings, unlisted = len(trials.test), [], [], 0
    scores, lines = np.empty(count), np.zeros(count, np.int32)
    files = np.zeros(count, np.min_scalar_type(len(paths)))
    labels = [path.name if len(paths) == 1 else str(path) for path in paths]
    finders = _name_finders(trials)
    for number, path in enumerate(paths):
        numbers, cells, match, reading = _read(path, trials, finders)
        readings.append(reading)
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
    return JoinedScores(scores, missing, unlisted, faults, readings)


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
    cells: PairColumn,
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


def _read(
    path: Path, trials: TrialList, finders: Sequence[_Finder]
) -> tuple[NDArray[np.int32], PairColumn, _Match, str]:
    try:
        pairs = read_pairs(path, _FORMAT, lambda cell: any(find(cell) >= 0 for find in finders))
    except BinaryFileError as error:
        advice = f"Scores are lines such as {_EXAMPLE}. {EMBEDDINGS_ADVICE}"
        raise InputError(f"{error} {advice}") from None
    first, match = _first_name_column(pairs, trials, finders)
    place = _score_column(pairs, first)
    cells = pairs.columns[place]
    is_binary = isinstance(cells, TextColumn) and sorted(cells.spellings[:3]) == ["0", "1"]
    if trials.target is not None and is_binary:
        raise InputError(
            f"{path} holds only 0 and 1, as a trial list does. Give the file of scores, or write "
            "hard decisions as 0.0 and 1.0."
        )
    reading = pairs.reading(("enrol", first), ("test", first + 1), ("score", place))
    return pairs.lines, cells, match, reading


def _match(enrol: PairColumn, test: PairColumn, find: _Finder, trials: TrialList) -> _Match | None:
    if not (isinstance(enrol, TextColumn) and isinstance(test, TextColumn)):
        return None
    if any(all(find(cell) < 0 for cell in column.spellings) for column in (enrol, test)):
        return None
    keys, second = enrol.mapped(find, np.int64), test.mapped(find, np.int32)
    keys *= len(trials.names)
    keys += second
    keys[(keys < 0) | (second < 0)] = -1
    del second
    order = sort_keys(keys)
    again = np.flatnonzero((keys[1:] == keys[:-1]) & (keys[1:] >= 0))
    rows = np.empty(len(trials.test), np.int32)
    for start in range(0, len(rows), _TRIALS_AT_ONCE):
        part = slice(start, start + _TRIALS_AT_ONCE)
        wanted = trials.enrol[part].astype(np.int64) * len(trials.names) + trials.test[part]
        # Keys that are sought in order stay in the processor's cache.
        asked = sort_keys(wanted)
        at = keys.searchsorted(wanted).clip(max=len(keys) - 1)
        rows[part][asked] = np.where(keys[at] == wanted, order[at], -1)
    repeats = order[np.stack((again + 1, keys.searchsorted(keys[again])))]
    return _Match(rows, repeats, int(np.count_nonzero(rows >= 0)))


def _name_finders(trials: TrialList) -> list[_Finder]:
    """For names as listed, and then without their extension, which SpeechBrain drops."""
    stems = [
        with_side(name.rsplit(".", 1)[0], side) for name, side in map(split_side, trials.names)
    ]
    spellings = [trials.names, stems] if len(set(stems)) == len(stems) else [trials.names]
    return list(map(name_finder, spellings))


def _first_name_column(
    pairs: PairFile, trials: TrialList, finders: Sequence[_Finder]
) -> tuple[int, _Match]:
    """The pair is in the two neighbouring columns that spell the most trials."""
    path, columns = pairs.path, pairs.columns
    starts = range(1 if pairs.layout.is_ordered else len(columns) - 1)
    for find in finders:
        matches = [_match(columns[at], columns[at + 1], find, trials) for at in starts]
        if any(match and match.hits for match in matches):
            break
    hits = [match.hits if match else 0 for match in matches]
    best = matches[hits.index(max(hits))]
    if best is None or not best.hits:
        line = " ".join(column.cell(0) for column in columns)
        raise InputError(
            f"{path} scores none of the listed trials: line {pairs.lines[0]} reads '{line}'. "
            "Spell the names and any sides as the trial list does, with the enrolment first."
        )
    if hits.count(len(trials.test)) > 1:
        raise InputError(
            f"{path}: more than one column could be the scores. "
            "Add a header line, such as 'enrol test score'."
        )
    return hits.index(best.hits), best


def _score_column(pairs: PairFile, first_name: int) -> int:
    places = [at for at in range(len(pairs.columns)) if at not in (first_name, first_name + 1)]
    if len(places) > 1:
        places = [at for at in places if label_share(pairs.columns[at]) < 1]
    if len(places) != 1:
        raise InputError(
            f"{pairs.path} has spare columns, and it is unclear which holds the scores. Keep "
            f"three, as in {_EXAMPLE}, or add a header line that names enrol, test and score."
        )
    return places[0]
