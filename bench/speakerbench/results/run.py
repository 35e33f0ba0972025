"""A run in memory."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from speakerbench.contracts.arrays import Float32
from speakerbench.results.record import Cell, Cost, RunRecord
from speakerbench.results.trials import Trials


@dataclass(frozen=True, eq=False)
class Run:
    record: RunRecord
    trials: Mapping[str, Trials]
    """By protocol label."""
    scores: Callable[[Cell], Float32] = field(repr=False)
    """Loads an `ok` cell's scores, already normalised. Together they may not fit in memory."""
    costs: tuple[Cost, ...] = ()
