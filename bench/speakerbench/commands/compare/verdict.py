"""What the gate found."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

from speakerbench.stats.estimates import Interval
from speakerbench.stats.metrics import RunMetric

GateOutcome: TypeAlias = Literal["pass", "regression", "large drop", "missing", "newly failed"]


@dataclass(frozen=True)
class Evidence:
    """Rates are fractions. A drop is a change for the worse, so for the EER it is a rise."""

    metric: RunMetric
    base: float
    new: float
    drop: Interval
    p_holm: float
    detectable: float
    """The smallest drop sure to fail, if it were spread over the speakers as evenly as this one."""


@dataclass(frozen=True)
class GateCheck:
    """One metric of a cell or of a system's conditions pooled; or a cell that has no scores."""

    protocol: str
    system: str
    condition: str
    outcome: GateOutcome
    evidence: Evidence | None = None
    reason: str = ""


@dataclass(frozen=True)
class GateVerdict:
    checks: tuple[GateCheck, ...]
    tolerance: float
    notes: tuple[str, ...] = ()
    cautions: tuple[str, ...] = ()
    """Where a label of the base may not mean the same method in the new run."""

    @property
    def failures(self) -> tuple[GateCheck, ...]:
        return tuple(check for check in self.checks if check.outcome != "pass")

    @property
    def passed(self) -> bool:
        return not self.failures
