"""The cells of one protocol, as systems by conditions."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import get_args

from speakerbench.errors import InputError, suggestion
from speakerbench.results.record import Cell, ConditionRecord, ScoreNorm, SystemRecord
from speakerbench.results.run import Run
from speakerbench.stats.cells import CellMeasures, ProtocolMeasures
from speakerbench.stats.estimates import Estimate, mean_of
from speakerbench.stats.metrics import EER, GROUPS, METRICS

CLEAN = "clean"


@dataclass(frozen=True, eq=False)
class CellGrid:
    protocol: str
    systems: Mapping[str, SystemRecord]
    conditions: Mapping[str, ConditionRecord]
    cells: Mapping[tuple[str, str], Cell]
    """By system and condition, as is `measured`, which holds the `ok` ones."""
    measured: Mapping[tuple[str, str], CellMeasures]
    all_wrong: Mapping[str, Estimate]

    @classmethod
    def of(cls, run: Run, protocol: str, measured: Mapping[str, ProtocolMeasures]) -> "CellGrid":
        cells = {(c.system, c.condition): c for c in run.record.cells if c.protocol == protocol}
        names, labels = {name for name, _ in cells}, {label for _, label in cells}
        return cls(
            protocol,
            {s.name: s for s in run.record.systems if s.name in names},
            {c.label: c for c in run.record.conditions if c.label in labels},
            cells,
            measured[protocol].cells,
            measured[protocol].all_wrong,
        )

    @property
    def metric(self) -> str:
        """What the systems are ranked by."""
        return next(iter(self.all_wrong), EER.name)

    @cached_property
    def pooled(self) -> tuple[str, ...]:
        """The conditions in a ranked system's mean: those of the system that has the most.

        A few newcomers with more conditions must not unseat a board, so those of the first system
        stand if at least twice as many systems have them.
        """
        systems = Counter(self._own_conditions.values())
        most, leading = max(systems, key=len, default=()), next(iter(self._own_conditions), "")
        first = tuple(label for label in self.conditions if (leading, label) in self.cells)
        return first if systems[first] >= 2 * systems[most] else most

    @cached_property
    def ranked(self) -> tuple[str, ...]:
        """A mean is over all of a system's own conditions, so no other system can change it."""
        whole = (name for name, own in self._own_conditions.items() if own == self.pooled)
        return tuple(whole) if self.all_wrong else ()

    @cached_property
    def score_norms(self) -> Mapping[str, ScoreNorm]:
        """For each system that has scores, the most biased among its cells."""
        cells = (self.cells[place] for place in self.measured)
        least_first = sorted(cells, key=lambda cell: get_args(ScoreNorm).index(cell.score_norm))
        return {cell.system: cell.score_norm for cell in least_first}

    @cached_property
    def _own_conditions(self) -> Mapping[str, tuple[str, ...]]:
        """For each system that has scores, the conditions under which it scored or failed."""
        tried = {place for place, cell in self.cells.items() if cell.status != "not_applicable"}
        return {
            name: tuple(label for label in self.conditions if (name, label) in tried)
            for name in self.systems
            if name in self.score_norms
        }

    def group(self, system: str, metric: str) -> int:
        """The position in `GROUPS` of the ranking that a system with scores belongs to."""
        return GROUPS.index(METRICS[metric].group(self.score_norms[system]))

    def scored_cell(self, system: str, condition: str) -> Cell:
        if system not in self.systems:
            raise InputError(f"There is no system '{system}'. {suggestion(system, self.systems)}")
        if (system, condition) not in self.cells:
            known = [label for name, label in self.cells if name == system]
            raise InputError(
                f"'{system}' was not run under '{condition}'. {suggestion(condition, known)}"
            )
        cell = self.cells[system, condition]
        if cell.status != "ok":
            raise InputError(f"'{system}' has no scores under '{condition}': {cell.reason}")
        return cell

    def estimate(self, system: str, condition: str, metric: str) -> Estimate:
        """Every trial of a failed cell is wrong, so that failing never helps a mean."""
        cell = self.cells.get((system, condition))
        if cell and cell.status == "failed":
            return self.all_wrong[metric]
        self.scored_cell(system, condition)
        return self.measured[system, condition].estimates[metric]

    def mean(self, cells: Iterable[tuple[str, str]], metric: str | None = None) -> Estimate:
        metric = metric or self.metric
        if metric not in self.all_wrong:
            raise InputError(
                f"These trials give no '{metric}'. {suggestion(metric, self.all_wrong)}"
            )
        estimates = [self.estimate(system, condition, metric) for system, condition in cells]
        if not estimates:
            raise InputError(
                "There are no cells to average. Give at least one (system, condition)."
            )
        return mean_of(estimates)

    def pool(self, system: str, conditions: Iterable[str], metric: str | None = None) -> Estimate:
        return self.mean(((system, label) for label in conditions), metric)


def has_met(system: SystemRecord, condition: str) -> bool:
    """Whether the condition holds a kind of noise that the system saw in training."""
    return (
        bool(system.met)
        and condition != CLEAN
        and not set(system.met).isdisjoint(re.findall(r"\w+", condition))
    )
