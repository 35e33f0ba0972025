"""Paired tests against the leader and the baseline, and the ranks and ties that follow."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TypeAlias

from speakerbench.contracts.arrays import Float64
from speakerbench.results.record import STAGES
from speakerbench.stats.estimates import (
    ALPHA,
    Difference,
    Estimate,
    difference,
    holm,
    model_confidence_set,
)
from speakerbench.stats.grid import CellGrid

POOLED = "all conditions"
COMPARISON_COLUMNS = (
    "protocol", "condition", "metric", "system", "against", "reference",
    "difference", "difference_low", "difference_high", "p_value", "p_holm", "verdict",
    "p_adjusted",
)  # fmt: skip

Row: TypeAlias = dict[str, object]


@dataclass(frozen=True)
class Placing:
    rank: int
    tied: bool


Placings: TypeAlias = dict[tuple[str, str, str], Placing]
"""By system, condition (or `POOLED`) and metric."""


@dataclass(frozen=True)
class _Test:
    condition: str
    system: str
    reference: str
    outcome: Difference


def compare_systems(grid: CellGrid, baseline: Mapping[str, str]) -> tuple[list[Row], Placings]:
    rows: list[Row] = []
    placings: Placings = {}
    references = _baselines(grid, baseline)
    for metric in grid.all_wrong:
        pooled: list[_Test] = []
        by_condition: list[_Test] = []
        for condition, group in _groups(grid, metric):
            ranks = _ranks(group, grid.metrics[metric].direction)
            leader, *rivals = ranks
            tests = _tests(condition, group, dict.fromkeys(ranks, leader))
            # A baseline is named beforehand, but a leader is chosen by these very results.
            adjusted = model_confidence_set(group[leader], [group[name] for name in rivals])
            judged = _judge(grid, metric, "leader", tests, adjusted)
            rows += judged
            behind = {row["system"] for row in judged if row["verdict"] != "tied"}
            for name, rank in ranks.items():
                placings[name, condition, metric] = Placing(rank, name not in behind)
            family = pooled if condition == POOLED else by_condition
            family += _tests(condition, group, references)
        for family in (pooled, by_condition):
            rows += _judge(grid, metric, "baseline", family, _holm(family))
    return rows, placings


def verdict(gain: float, p_value: float) -> str:
    return ("better" if gain > 0 else "worse") if p_value < ALPHA else "tied"


def _groups(grid: CellGrid, metric: str) -> Iterator[tuple[str, dict[str, Estimate]]]:
    """The sets of estimates that may be ranked together."""
    whole = (name for name in grid.ranked if grid.has(name, metric))
    fields = {POOLED: {name: grid.pool(name, grid.pooled, metric) for name in whole}}
    for (name, condition), measures in grid.measured.items():
        if metric in measures.estimates:
            fields.setdefault(condition, {})[name] = measures.estimates[metric]
    for condition, field in fields.items():
        groups: dict[int, dict[str, Estimate]] = {}
        for name, estimate in field.items():
            groups.setdefault(grid.group(name, metric), {})[name] = estimate
        yield from ((condition, groups[position]) for position in sorted(groups))


def _ranks(group: Mapping[str, Estimate], direction: int) -> dict[str, int]:
    """Best first. Equal values share a rank."""
    badness = {n: round(-direction * e.value, 12) for n, e in group.items()}
    first_place: dict[float, int] = {}
    return {
        name: first_place.setdefault(badness[name], place)
        for place, name in enumerate(sorted(group, key=badness.__getitem__), 1)
    }


def _baselines(grid: CellGrid, baseline: Mapping[str, str]) -> dict[str, str]:
    """For each system, the one that differs from it only in the stages that the baseline names.

    Where there is none such, it is the first system that has the baseline's methods.
    """
    if "system" in baseline:
        return dict.fromkeys(grid.systems, baseline["system"])
    others = [stage for stage in STAGES if stage not in baseline]
    fitting: dict[tuple[str, ...], str] = {}
    for name, system in grid.systems.items():
        if all(getattr(system, stage) == baseline[stage] for stage in STAGES if stage in baseline):
            fitting.setdefault(tuple(getattr(system, stage) for stage in others), name)
    if not (baseline and fitting):
        return {}
    first = next(iter(fitting.values()))
    return {
        name: fitting.get(tuple(getattr(system, stage) for stage in others), first)
        for name, system in grid.systems.items()
    }


def _tests(
    condition: str, group: Mapping[str, Estimate], references: Mapping[str, str]
) -> list[_Test]:
    return [
        _Test(condition, name, reference, difference(group[name], group[reference]))
        for name, reference in references.items()
        if name != reference and name in group and reference in group
    ]


def _holm(family: list[_Test]) -> Float64:
    return holm([test.outcome.p_value for test in family])


def _judge(
    grid: CellGrid, metric: str, against: str, family: list[_Test], adjusted: Float64
) -> list[Row]:
    rows = []
    for test, p_holm, p_adjusted in zip(family, _holm(family), adjusted, strict=True):
        found = test.outcome
        values = (
            grid.protocol, test.condition, metric, test.system, against, test.reference,
            found.value, found.low, found.high, found.p_value, p_holm,
            verdict(found.value * grid.metrics[metric].direction, p_adjusted), p_adjusted,
        )  # fmt: skip
        rows.append(dict(zip(COMPARISON_COLUMNS, values, strict=True)))
    return rows
