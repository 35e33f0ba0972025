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
    channel: int | None = None
    """The file's channel that holds it, counted from 0. None is all of them, mixed down."""
    attributes: Mapping[str, str] = field(default_factory=dict, hash=False)
    """What else the corpus says of it or of its speaker, such as {"gender": "female"}."""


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
    used: tuple[str, ...] = ()
    """The lists that were read, with their columns, such as "split.csv (path, speaker)"."""
    passed_over: tuple[str, ...] = ()
    """Lists and columns that were found and not read, though they could change the result."""
    published_lists: tuple[Path, ...] = ()
    """The makers' own trial lists beside the corpus. A leak in one is counted, not refused."""
