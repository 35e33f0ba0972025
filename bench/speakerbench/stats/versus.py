"""Any two systems, of one run or two."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd

from speakerbench.errors import InputError, suggestion
from speakerbench.results.comparability import shared_protocols
from speakerbench.stats import planning
from speakerbench.stats.comparisons import POOLED, Row, verdict
from speakerbench.stats.estimates import Estimate, difference, holm
from speakerbench.stats.findings import Analysis
from speakerbench.stats.naming import grids_named, system_named
from speakerbench.stats.selection import RowSelection, require_comparable

NOT_COMPARABLE, NOT_TESTED = "not comparable", "not tested"


@dataclass(frozen=True, eq=False)
class SystemPair:
    """Two systems on one protocol's trials, under the conditions that both were tried under."""

    first: RowSelection
    second: RowSelection
    metric: str

    @property
    def conditions(self) -> list[str]:
        return [label for _, label in self.first.cells]

    @property
    def is_comparable(self) -> bool:
        """Not if they are ranked apart, as where one was trained on the evaluated speakers."""
        one, other = (
            side.analysis.grids[side.protocol.label].group(side.cells[0][0], self.metric)
            for side in (self.first, self.second)
        )
        return one == other

    def estimates(self, condition: str) -> tuple[Estimate, Estimate]:
        if condition not in (POOLED, *self.conditions):
            raise InputError(
                f"The two systems do not share the condition '{condition}'. They share: "
                f"{', '.join(self.conditions)}."
            )
        one, other = (
            replace(side, cells=[c for c in side.cells if condition in (POOLED, c[1])])
            for side in (self.first, self.second)
        )
        return one.mean(self.metric), other.mean(self.metric)

    def speakers_needed(self, gap: float, power: float, condition: str = POOLED) -> int:
        if not self.is_comparable:
            raise InputError(
                f"These two are ranked apart in {self.metric}: there is no test to plan."
            )
        if not (speakers := self.first.protocol.speakers):
            raise InputError(
                "The run's speakers are unknown, so it does not show how speakers vary. Score it "
                "again with --utterances or --speakers."
            )
        return planning.speakers_needed(*self.estimates(condition), gap, speakers, power)


def system_pairs(
    first: Analysis, a: str, second: Analysis, b: str, protocol: str | None, metric: str | None
) -> list[SystemPair]:
    """One for each protocol that has both. Raises `InputError` if two runs cannot be paired."""
    a, b = system_named(first, a), system_named(second, b)
    if metric not in (None, *first.metrics):
        raise InputError(
            f"The run has no metric '{metric}'. {suggestion(str(metric), first.metrics)}"
        )
    protocols = {each.label: each for each in first.record.protocols}
    twins = protocols
    if first is not second:
        twins = shared_protocols(first.record, second.record, "The two runs cannot be paired")
    found = []
    for grid in (grid for grid in grids_named(first, protocol) if grid.protocol in twins):
        own, twin = protocols[grid.protocol], twins[grid.protocol]
        theirs = second.grids[twin.label].tried.get(b, ())
        if shared := [label for label in grid.tried.get(a, ()) if label in theirs]:
            one = RowSelection(first, own, [(a, label) for label in shared])
            other = RowSelection(second, twin, [(b, label) for label in shared])
            require_comparable(one, other)
            found.append(SystemPair(one, other, metric or grid.metric))
    if not found:
        raise InputError(
            f"'{a}' and '{b}' do not both have scores under any one protocol and condition."
        )
    return found


def versus_table(found: Sequence[SystemPair]) -> pd.DataFrame:
    """A minus B: for each protocol, in the mean over the conditions and then under each."""
    return pd.DataFrame([row for pair in found for row in _rows(pair)])


def _rows(pair: SystemPair) -> list[Row]:
    labels = [POOLED, *pair.conditions]
    estimates = [pair.estimates(label) for label in labels]
    tests = [difference(*both) for both in estimates]
    adjusted = [tests[0].p_value, *holm([test.p_value for test in tests[1:]])]
    direction = pair.first.analysis.metrics[pair.metric].direction
    rows: list[Row] = []
    for label, (one, other), test, p_value in zip(labels, estimates, tests, adjusted, strict=True):
        row: Row = {
            "protocol": pair.first.protocol.label,
            "condition": label,
            "metric": pair.metric,
            "system": pair.first.cells[0][0],
            "reference": pair.second.cells[0][0],
            "value": one.value,
            "reference_value": other.value,
            "difference": test.value,
            "difference_low": test.low,
            "difference_high": test.high,
            "p_value": test.p_value,
            "p_adjusted": p_value,
            "verdict": verdict(test.value * direction, p_value),
        }
        if not pair.first.protocol.speakers:
            unknown = "difference_low", "difference_high", "p_value", "p_adjusted"
            row |= {**dict.fromkeys(unknown, math.nan), "verdict": NOT_TESTED}
        if not pair.is_comparable:
            row |= {"p_value": math.nan, "p_adjusted": math.nan, "verdict": NOT_COMPARABLE}
        rows.append(row)
    return rows
