"""The cells of one protocol, as systems by conditions."""

import math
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
from speakerbench.stats.metrics import EER, GROUPS, METRICS, RunMetric, metrics_of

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
    """In each metric that the trials allow, and that is not lacking in every cell."""
    metrics: Mapping[str, RunMetric]
    """All of the run's."""

    @classmethod
    def of(cls, run: Run, protocol: str, measured: Mapping[str, ProtocolMeasures]) -> "CellGrid":
        cells = {(c.system, c.condition): c for c in run.record.cells if c.protocol == protocol}
        names, labels = {name for name, _ in cells}, {label for _, label in cells}
        found = measured[protocol]
        known = {*METRICS, *(name for own in found.cells.values() for name in own.estimates)}
        return cls(
            protocol,
            {s.name: s for s in run.record.systems if s.name in names},
            {c.label: c for c in run.record.conditions if c.label in labels},
            cells,
            found.cells,
            {name: worst for name, worst in found.all_wrong.items() if name in known},
            metrics_of(run.record.metrics),
        )

    @cached_property
    def metric(self) -> str:
        """What the systems are ranked by: the first metric in which any has a mean."""
        usable = (m for m in self.all_wrong if any(self.has(name, m) for name in self._whole))
        return next(usable, next(iter(self.all_wrong), EER.name))

    def has(self, system: str, metric: str) -> bool:
        """Whether each cell in which the system scored or failed has a figure in the metric."""
        return metric in self.all_wrong and not self.why_lacking(system, metric)

    def why_lacking(self, system: str, metric: str) -> str:
        labels = self.tried.get(system, ())
        return next(filter(None, (self._lack(system, label, metric) for label in labels)), "")

    def _lack(self, system: str, condition: str, metric: str) -> str:
        if own := self.measured.get((system, condition)):
            return own.lacking.get(metric, "")
        is_endless = math.isinf(self.metrics[metric].worst)
        return "a cell failed, and it has no worst value to count that as" if is_endless else ""

    @cached_property
    def pooled(self) -> tuple[str, ...]:
        """The conditions in a ranked system's mean: those of the system that has the most.

        A few newcomers with more conditions must not unseat a board, so those of the first system
        stand if at least twice as many systems have them.
        """
        systems = Counter(self.tried.values())
        most, leading = max(systems, key=len, default=()), next(iter(self.tried), "")
        first = tuple(label for label in self.conditions if (leading, label) in self.cells)
        return first if systems[first] >= 2 * systems[most] else most

    @cached_property
    def ranked(self) -> tuple[str, ...]:
        return tuple(name for name in self._whole if self.has(name, self.metric))

    @cached_property
    def _whole(self) -> tuple[str, ...]:
        """A mean is over all of a system's own conditions, so no other system can change it."""
        return tuple(name for name, own in self.tried.items() if own == self.pooled)

    @cached_property
    def score_norms(self) -> Mapping[str, ScoreNorm]:
        """For each system that has scores, the most biased among its cells."""
        cells = (self.cells[place] for place in self.measured)
        least_first = sorted(cells, key=lambda cell: get_args(ScoreNorm).index(cell.score_norm))
        return {cell.system: cell.score_norm for cell in least_first}

    @cached_property
    def tried(self) -> Mapping[str, tuple[str, ...]]:
        """For each system that has scores, the conditions under which it scored or failed."""
        tried = {place for place, cell in self.cells.items() if cell.status != "not_applicable"}
        return {
            name: tuple(label for label in self.conditions if (name, label) in tried)
            for name in self.systems
            if name in self.score_norms
        }

    def group(self, system: str, metric: str) -> int:
        """The position in `GROUPS` of the ranking that a system with scores belongs to."""
        return GROUPS.index(self.metrics[metric].group(self.score_norms[system]))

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
        if not (cell and cell.status == "failed"):
            self.scored_cell(system, condition)
        if why := self._lack(system, condition, metric):
            raise InputError(f"'{system}' has no {metric} under '{condition}': {why}.")
        own = self.measured.get((system, condition))
        return own.estimates[metric] if own else self.all_wrong[metric]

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
