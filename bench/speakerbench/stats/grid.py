"""The cells of one protocol, as systems by conditions."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from speakerbench.errors import InputError, suggestion
from speakerbench.results.record import Cell, ConditionRecord, SystemRecord
from speakerbench.results.run import Run
from speakerbench.stats.cells import Measures, ProtocolMeasures
from speakerbench.stats.estimates import Estimate, Metric, mean_of

CLEAN = "clean"


@dataclass(frozen=True, eq=False)
class Grid:
    protocol: str
    systems: Mapping[str, SystemRecord]
    conditions: Mapping[str, ConditionRecord]
    cells: Mapping[tuple[str, str], Cell]
    """By system and condition, as is `measured`, which holds the `ok` ones."""
    measured: Mapping[tuple[str, str], Measures]
    all_wrong: Mapping[Metric, Estimate]

    @classmethod
    def of(cls, run: Run, protocol: str, measured: Mapping[str, ProtocolMeasures]) -> "Grid":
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
    def metric(self) -> Metric:
        return "accuracy" if "accuracy" in self.all_wrong else "eer"

    @cached_property
    def pooled(self) -> tuple[str, ...]:
        """The conditions that every system was given and at least one scored."""
        return tuple(
            label
            for label in self.conditions
            if all((name, label) in self.cells for name in self.systems)
            and any((name, label) in self.measured for name in self.systems)
        )

    @cached_property
    def ranked(self) -> tuple[str, ...]:
        """The systems whose pooled metrics mean something."""
        return tuple(name for name in self.systems if self.can_pool(name, self.pooled))

    @cached_property
    def cohort(self) -> frozenset[str]:
        """The systems whose EER is flattered by a cohort that holds the true speaker."""
        return frozenset(c.system for c in self.cells.values() if c.score_norm == "cohort")

    def can_pool(self, system: str, conditions: Iterable[str]) -> bool:
        cells = [self.cells.get((system, label)) for label in conditions]
        statuses = {cell.status if cell else "not_applicable" for cell in cells}
        return "ok" in statuses and "not_applicable" not in statuses and bool(self.all_wrong)

    def apart(self, system: str, metric: Metric) -> bool:
        """Whether the system is ranked apart from the main group."""
        return metric == "eer" and system in self.cohort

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

    def estimate(self, system: str, condition: str, metric: Metric) -> Estimate:
        """Every trial of a failed cell is wrong, so that failing never helps a mean."""
        cell = self.cells.get((system, condition))
        if cell and cell.status == "failed":
            return self.all_wrong[metric]
        self.scored_cell(system, condition)
        return self.measured[system, condition].estimates[metric]

    def mean(self, cells: Iterable[tuple[str, str]], metric: Metric | None = None) -> Estimate:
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

    def pool(
        self, system: str, conditions: Iterable[str], metric: Metric | None = None
    ) -> Estimate:
        return self.mean(((system, label) for label in conditions), metric)


def has_met(system: SystemRecord, condition: str) -> bool:
    """Whether the condition holds a kind of noise that the system met in training."""
    return (
        bool(system.met)
        and condition != CLEAN
        and not set(system.met).isdisjoint(re.findall(r"\w+", condition))
    )
