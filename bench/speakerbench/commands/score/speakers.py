"""Who speaks in each utterance of a bare trial list, where that can be known."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from speakerbench.contracts.corpus import TrialList
from speakerbench.errors import InputError, some_of
from speakerbench.io.names import name_finder, plain_name
from speakerbench.io.tables import read_lines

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

    @classmethod
    def of(cls, speakers: list[str], source: str) -> "Speakers":
        names, positions = np.unique(speakers, return_inverse=True)
        return cls(names, positions.astype(np.int32), source)


def read_speakers(path: Path, trials: TrialList) -> Speakers:
    """From lines of `utterance speaker`. A trial may also name a speaker."""
    speaker_of: dict[str, str] = {}
    find, faults = name_finder(trials.names), []
    for line, text in read_lines(path):
        cells = text.rsplit("\t" if "\t" in text else None, 1)
        name, speaker = plain_name(cells[0].strip()), cells[-1].strip()
        name = trials.names[at] if (at := find(name)) >= 0 else name
        if len(cells) < 2:
            faults.append(f"{path.name}, line {line} should read 'utterance speaker'.")
        elif speaker_of.setdefault(name, speaker) != speaker:
            faults.append(f"{path.name}, line {line} gives '{name}' a second speaker. Keep one.")
    speaker_of = {speaker: speaker for speaker in speaker_of.values()} | speaker_of
    if lacking := [name for name in trials.names if name not in speaker_of]:
        faults.append(f"{path.name} gives no speaker for {some_of(lacking)}. Add a line for each.")
    if faults:
        raise InputError(*faults)
    return Speakers.of([speaker_of[name] for name in trials.names], f"of {path.name}")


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
                found = Speakers.of(starts, source)
                same = found.of_name[trials.enrol] == found.of_name[trials.test]
                if np.array_equal(same, trials.target):
                    return found
    return None


def _start(name: str, separator: str, depth: int) -> str:
    return separator.join(name.split(separator, depth)[:depth])
