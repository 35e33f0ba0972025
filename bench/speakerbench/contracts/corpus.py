"""What a dataset returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeAlias

from speakerbench.contracts.arrays import Indices, Mask, Seconds
from speakerbench.contracts.segments import Segments

Role: TypeAlias = Literal["enrol", "test", "background", "dev"]
"""`dev` speech is neither enrolled nor tested. It is kept for back ends to learn from."""


@dataclass(frozen=True, slots=True)
class Utterance:
    """One speaker's audio file, or the part of it from `start` to `end`."""

    path: Path
    """The audio file."""
    speaker: str
    """The speaker's name."""
    session: str = ""
    """A name that the speaker's recordings of one day or channel share. Empty if unknown."""
    text: str = ""
    """What is said, for text-dependent trials."""
    start: Seconds = 0.0
    """Where it starts in the file, in seconds."""
    end: Seconds | None = None
    """Where it ends in the file, in seconds. None is the end of the file."""
    role: Role | None = None
    """What it is used for. Give every utterance a role, or give none and the protocol splits."""
    id: str = ""
    """The corpus's own name for it, as trial lists spell it. By default, its relative path."""
    origin: str = ""
    """Where it was listed, such as "split.csv, line 7", for error messages."""
    speech: Segments | None = None
    """Speech labels, in seconds from `start`, where the corpus has them."""
    channel: int | None = None
    """The file's channel that holds it, counted from 0. None is all of them, mixed down."""
    attributes: Mapping[str, str] = field(default_factory=dict, hash=False)
    """What else the corpus says of it or of its speaker, such as the value under "gender"."""


@dataclass(frozen=True, eq=False)
class TrialList:
    """The pairs to score in a verification test."""

    names: Sequence[str]
    """The names of the utterances or speakers that the list mentions."""
    enrol: Indices
    """For each pair, the position in `names` of its enrolment side."""
    test: Indices
    """For each pair, the position in `names` of its test side."""
    target: Mask | None
    """Whether each pair is a target trial, or None where the list has no labels."""
    origin: str = ""
    """The name of the list's file, for error messages."""


@dataclass(frozen=True, eq=False)
class Corpus:
    """A table of utterances, and a trial list if the corpus has one."""

    utterances: Sequence[Utterance]
    """Every utterance. Their order has no effect."""
    trials: TrialList | None = None
    """The corpus's own trial list. Without one, the run tests identification too."""
    credit: str = ""
    """Makers, licence and citation, for the report."""
    caveats: tuple[str, ...] = ()
    """Sentences that every report on this corpus opens with."""
    used: tuple[str, ...] = ()
    """The lists that were read, with their columns, such as "split.csv (path, speaker)"."""
    passed_over: tuple[str, ...] = ()
    """Lists and columns that were found and not read, though they could change the result."""
    published_lists: tuple[Path, ...] = ()
    """The makers' own trial lists beside the corpus. A leak in one is counted, not refused."""
