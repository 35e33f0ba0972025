"""Who speaks in each utterance of a bare trial list, where that can be known."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from speakerbench.contracts.corpus import TrialList
from speakerbench.errors import InputError, some_of
from speakerbench.io.names import positions_among
from speakerbench.io.utterances import UtteranceTable

_SEPARATORS = "/-_"
_DEEPEST = 12
_TRIALS_SAMPLED = 2000


@dataclass(frozen=True, eq=False)
class Speakers:
    names: NDArray[np.str_]
    of_name: NDArray[np.int32]
    """For each of the trial list's names, a position in `names`."""
    source: str
    """Completes "the speakers ..."."""
    are_from_names: bool = False

    @classmethod
    def of(cls, speakers: list[str], source: str, are_from_names: bool = False) -> "Speakers":
        names, positions = np.unique(speakers, return_inverse=True)
        return cls(names, positions.astype(np.int32), source, are_from_names)


def speakers_in_table(
    table: UtteranceTable, trials: TrialList, enrolment: Mapping[str, Sequence[str]]
) -> Speakers | None:
    """A trial may also name a model or a speaker. None if the table is of other roles alone."""
    ids, speakers = table.columns["id"], table.columns["speaker"]
    known = set(speakers)
    rows = positions_among(ids, trials.names).tolist()
    found = [
        speakers[row] if row >= 0 else name if name in known else ""
        for name, row in zip(trials.names, rows, strict=True)
    ]
    models = {at: enrolment[name] for at, name in enumerate(trials.names) if name in enrolment}
    enrolled = iter(positions_among(ids, [x for own in models.values() for x in own]).tolist())
    for at, utterances in models.items():
        own = {speakers[row] for row in islice(enrolled, len(utterances)) if row >= 0}
        if len(own) > 1:
            raise InputError(
                f"The model '{trials.names[at]}' enrols with several speakers of {table.origin}: "
                f"{some_of(sorted(own))}. Give it one speaker's utterances."
            )
        found[at] = own.pop() if own else found[at]
    if not any(found) and "test" not in table.columns["role"]:
        return None
    if lacking := [name for name, own in zip(trials.names, found, strict=True) if not own]:
        raise InputError(
            f"{table.origin} gives no speaker for {some_of(lacking)}. Add a line for each."
        )
    return Speakers.of(found, f"of {table.origin}")


def speakers_in_names(trials: TrialList) -> Speakers | None:
    """The shortest beginning of the names which is equal in every target trial, and in no other.

    Chains of target trials would not do: they may cut a speaker in two, and narrow an interval.
    """
    assert trials.target is not None
    sample = slice(None, None, len(trials.target) // _TRIALS_SAMPLED + 1)
    sides = (map(trials.names.__getitem__, side[sample]) for side in (trials.enrol, trials.test))
    sampled = list(zip(*sides, trials.target[sample].tolist(), strict=True))
    for depth in range(1, _DEEPEST + 1):
        for separator in _SEPARATORS:
            if all(
                (_start(one, separator, depth) == _start(other, separator, depth)) == same
                for one, other, same in sampled
            ):
                starts = [_start(name, separator, depth) for name in trials.names]
                source = f"that begin the names, as '{starts[0]}' does, and fit every label"
                found = Speakers.of(starts, source, are_from_names=True)
                same = found.of_name[trials.enrol] == found.of_name[trials.test]
                if np.array_equal(same, trials.target):
                    return found
    return None


def _start(name: str, separator: str, depth: int) -> str:
    return separator.join(name.split(separator, depth)[:depth])
