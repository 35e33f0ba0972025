"""Whether groups differ by more than chance, where they may be small or share speakers."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

from scipy import special

from speakerbench.stats.estimates import ALPHA, Estimate, Interval, difference, interval, t_quantile


@dataclass(frozen=True)
class Gap(Interval):
    """The group `higher` minus the group `lower`. Its interval is not corrected."""

    higher: str
    lower: str
    p_value: float
    """Corrected for every pair of groups, by Bonferroni's bound."""


def clearest_gap(groups: Mapping[str, Estimate]) -> Gap | None:
    """That of the two groups which differ most surely. Each needs several speakers."""
    bounds = {name: interval(estimate) for name, estimate in groups.items()}
    highest_first = sorted(groups, key=lambda name: -groups[name].value)
    pairs, gaps = list(combinations(highest_first, 2)), []
    for higher, lower in pairs:
        one, other = groups[higher], groups[lower]
        paired = difference(one, other)
        quantile = t_quantile(paired.degrees, 1 - ALPHA / 2)
        correlation = _correlation(one, other)
        least = quantile * max(paired.standard_error, _pooled_error(one, other, correlation))
        down = _reach(one.value - bounds[higher].low, bounds[lower].high - other.value, correlation)
        up = _reach(bounds[higher].high - one.value, other.value - bounds[lower].low, correlation)
        down, up, value = max(down, least), max(up, least), paired.value
        p_value = 2 * float(special.stdtr(paired.degrees, -quantile * value / down))
        span = one.limits[1] - one.limits[0]
        found = value, max(value - down, -span), min(value + up, span), higher, lower
        gaps.append((p_value, Gap(*found, min(p_value * len(pairs), 1.0))))
    return min(gaps, key=lambda each: each[0])[1] if gaps else None


def _reach(first: float, second: float, correlation: float) -> float:
    """How far a difference's interval reaches, from how far its two terms' do.

    This is Zou and Donner (2008), "Construction of confidence limits about effect measures". A
    small group that happens to have no errors has no variance, but its interval is still wide.
    """
    return math.sqrt(max(first**2 + second**2 - 2 * correlation * first * second, 0.0))


def _pooled_error(first: Estimate, second: Estimate, correlation: float) -> float:
    """The standard error if both groups' speakers vary alike, as they do where there is no gap.

    A large group thus speaks for the few bad speakers that a small one happens to lack.
    """
    both = first, second
    spread = sum(float(e.deviations @ e.deviations) * (e.degrees + 1) * e.degrees for e in both)
    one, other = (
        math.sqrt(spread / (first.degrees + second.degrees) / (e.degrees + 1)) for e in both
    )
    return _reach(one, other, correlation)


def _correlation(first: Estimate, second: Estimate) -> float:
    """Zero where the groups share no speaker."""
    one, other = first.deviations, second.deviations
    scale = math.sqrt(float(one @ one) * float(other @ other))
    return float(one @ other) / scale if scale else 0.0
