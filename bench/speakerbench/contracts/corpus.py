"""What a dataset returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias

from speakerbench.contracts.arrays import Indices, Mask, Seconds
from speakerbench.contracts.segments import Segments

Role: TypeAlias = Literal["enrol", "test", "background"]


@dataclass(frozen=True, slots=True)
class Utterance:
    """One speaker's audio file, or the part of it from `start` to `end`."""

    path: Path
    speaker: str
    session: str = ""
    text: str = ""
    start: Seconds = 0.0
    end: Seconds | None = None
    role: Role | None = None
    id: str = ""
    """The corpus's own name for it, as trial lists spell it. By default, its relative path."""
    origin: str = ""
    """Where it was listed, such as "split.csv, line 7", for error messages."""
    speech: Segments | None = None
    """Speech labels, in seconds from `start`, where the corpus has them."""


@dataclass(frozen=True, eq=False)
class TrialList:
    """Pairs to score. `enrol` and `test` index `names`, which spell utterances or speakers."""

    names: Sequence[str]
    enrol: Indices
    test: Indices
    target: Mask | None
    """Whether each pair is one speaker, or None where the list does not say."""
    origin: str = ""


@dataclass(frozen=True, eq=False)
class Corpus:
    """A table of utterances, and a trial list if the corpus has one."""

    utterances: Sequence[Utterance]
    trials: TrialList | None = None
    credit: str = ""
    """Makers, licence and citation, for the report."""
    caveats: tuple[str, ...] = ()
    """Sentences that every report on this corpus opens with."""
