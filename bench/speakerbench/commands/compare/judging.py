"""Which drops fail the gate. One correction covers every test, however many cells there are."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from scipy import special

from speakerbench.commands.compare.verdict import Evidence, GateCheck, GateOutcome
from speakerbench.stats.comparisons import POOLED
from speakerbench.stats.estimates import (
    ALPHA,
    Difference,
    Estimate,
    difference,
    holm,
    mean_of,
    t_quantile,
)
from speakerbench.stats.metrics import METRICS, RunMetric

TOLERANCE = 0.005
LARGE_DROP = 0.10
"""A drop of this size needs no agreement among speakers, only more than chance among trials."""
_LARGE_DROP_ALPHA = 0.005


@dataclass(frozen=True)
class Pair:
    protocol: str
    system: str
    condition: str
    metric: RunMetric
    base: Estimate
    new: Estimate

    @property
    def trials(self) -> float:
        """Both runs have the same, but a format-1 baseline counted a probe again in each repeat."""
        return min(self.base.trials, self.new.trials)


def with_pooled(pairs: Sequence[Pair]) -> list[Pair]:
    """Add each system's mean over its conditions, where a small drop in all of them shows."""
    groups: dict[tuple[str, str, RunMetric], list[Pair]] = {}
    for pair in pairs:
        groups.setdefault((pair.protocol, pair.system, pair.metric), []).append(pair)

    def pooled(group: list[Pair]) -> Pair:
        base, new = mean_of([p.base for p in group]), mean_of([p.new for p in group])
        return replace(group[0], condition=POOLED, base=base, new=new)

    return [*pairs, *(pooled(group) for group in groups.values() if len(group) > 1)]


def judge(pairs: Sequence[Pair], tolerance: float) -> list[GateCheck]:
    drops = [
        difference(p.base, p.new) if p.metric.higher_is_better else difference(p.new, p.base)
        for p in pairs
    ]
    checks = []
    # A gain is no evidence of a drop, and must not ease the correction for the other tests.
    corrected = holm([drop.p_value if drop.value > 0 else 1.0 for drop in drops]).tolist()
    for pair, drop, p_holm in zip(pairs, drops, corrected, strict=True):
        large = _large_drop(pair, len(pairs))
        outcome: GateOutcome = "pass"
        # Rounded, so that a drop of exactly the tolerance passes whatever its last bit.
        if round(drop.value, 12) > tolerance:
            if p_holm < ALPHA:
                outcome = "regression"
            elif round(drop.value, 12) >= large:
                outcome = "large drop"
        detectable = max(tolerance, min(large, _significant_drop(pair, drop, len(pairs))))
        evidence = Evidence(pair.metric, pair.base.value, pair.new.value, drop, p_holm, detectable)
        checks.append(GateCheck(pair.protocol, pair.system, pair.condition, outcome, evidence))
    return checks


def _significant_drop(pair: Pair, drop: Difference, tests: int) -> float:
    if not drop.degrees:
        return math.inf
    quantile = t_quantile(drop.degrees, 1 - ALPHA / 2 / tests)
    apart = math.hypot(*(pair.base.deviations - pair.new.deviations))
    return max(quantile * apart, quantile**2 * pair.base.unit / (pair.trials * pair.base.cells))


def _large_drop(pair: Pair, tests: int) -> float:
    """The least drop that is large, and that two independent sets of trials would not show.

    It solves drop² = z² × 2m(1 − m) / trials, where m is midway between the two error rates.
    Other metrics vary more than a count of errors does, so no drop in them is large by itself.
    """
    if pair.metric.name not in METRICS:
        return math.inf
    error = abs(pair.base.value - pair.metric.best)
    spread = float(special.ndtri(_LARGE_DROP_ALPHA / tests)) ** 2 / pair.trials
    square, linear = 1 + spread / 2, spread * (1 - 2 * error)
    root = math.sqrt(linear**2 + 8 * square * spread * error * (1 - error))
    return max(LARGE_DROP, (linear + root) / (2 * square))
