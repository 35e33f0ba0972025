"""The trials that outside systems are scored on, whether of a bare list or of an export."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from speakerbench.contracts.arrays import Float64, Indices, Mask
from speakerbench.contracts.corpus import TrialList
from speakerbench.engine.guard import Setback
from speakerbench.engine.normalisation import Normalised
from speakerbench.io.utterances import UtteranceTable
from speakerbench.registry.spec import Choice
from speakerbench.results.record import RunRecord
from speakerbench.results.trials import Trials

CellScores: TypeAlias = Normalised | Setback | None
"""A cell's scores, or why there are none. None if none were given."""


@dataclass(frozen=True, eq=False)
class TrialSet:
    """Trials that share one training of a classifier."""

    trials: Indices
    enrolment: Mapping[str, Sequence[str]]
    """The utterances of each model that is not itself an utterance."""
    background: Mapping[str, str]
    """The speaker of each background utterance."""
    aliases: Mapping[str, str] = field(default_factory=dict)
    """Another id that an utterance's embedding may have."""


@dataclass(frozen=True, eq=False)
class Evaluation:
    record: RunRecord
    """With no system and no cell."""
    trials: Mapping[str, Trials]
    """By protocol."""
    listed: TrialList
    """Every trial by its ids, the dev trials too. All positions below are in this list."""
    cells: Mapping[tuple[str, str], Indices]
    """By protocol and condition, its trials in the order of `trials`."""
    place: Callable[[int], str]
    """The file and line that list a trial."""
    sets: Callable[[str, str], Sequence[TrialSet]]
    """Of a protocol and condition."""
    dev: Indices = field(default_factory=lambda: np.empty(0, np.intp))
    table: UtteranceTable | None = None
    enrolment: Mapping[str, Sequence[str]] = field(default_factory=dict)
    met: tuple[str, ...] = ()
    """The kinds of noise in enrolment."""

    @property
    def target(self) -> Mask:
        assert self.listed.target is not None
        return self.listed.target

    def quality(self, names: Sequence[str], are_models: bool = False) -> dict[str, Float64]:
        """The table's columns of numbers, which only a normaliser with dev trials can use.

        A model has the sum of its utterances' durations, and the mean of any other measure.
        """
        if not (self.table and len(self.dev)):
            return {}
        owned = [self.enrolment.get(name, [name]) if are_models else [name] for name in names]
        owner = np.arange(len(names)).repeat(counts := list(map(len, owned)))
        return {
            column: np.bincount(owner, values) / (1 if column == "duration" else np.array(counts))
            for column, values in self.table.numbers([x for own in owned for x in own]).items()
        }


@dataclass(frozen=True, eq=False)
class SystemScores:
    source: str
    """The name of its embeddings or scores."""
    back_end: Choice | None
    cells: Mapping[tuple[str, str], CellScores]
    """By protocol and condition."""
    notes: tuple[str, ...]
