"""Judges a study's claims by paired tests, corrected as one family."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

from speakerbench.stats.estimates import ALPHA, Difference, Estimate, difference, holm, mean_of
from speakerbench.stats.planning import POWER, speakers_needed
from speakerbench.studies.declaration import Claim, Selection
from speakerbench.studies.parts import StudyRun, pairs, parts_of

ClaimVerdict: TypeAlias = Literal["holds", "does not hold", "too close to call", "not tested"]
VERDICTS: tuple[ClaimVerdict, ...] = "holds", "does not hold", "too close to call", "not tested"
_LEAST_OF_INTEREST = 0.01


@dataclass(frozen=True)
class Judged:
    claim: Claim
    part: StudyRun
    difference: Difference | None
    """None where the run lacks the claim's cells."""
    p_holm: float = math.nan
    settled_by: tuple[int, float] | None = None
    """If it is too close to call: the speakers that would settle it, and for what difference."""

    @property
    def verdict(self) -> ClaimVerdict:
        if self.difference is None:
            return "not tested"
        if self.p_holm >= ALPHA:
            return "too close to call"
        return "holds" if self.difference.value > 0 else "does not hold"


@dataclass(frozen=True)
class _Contrast:
    """`scale` times the difference between two estimates."""

    higher: Estimate
    lower: Estimate
    scale: int = 1

    def test(self) -> Difference:
        found = difference(self.higher, self.lower)
        scaled = ("value", "low", "high", "standard_error")
        return replace(found, **{name: self.scale * getattr(found, name) for name in scaled})


def judge(claims: Sequence[Claim], parts: list[StudyRun]) -> list[Judged]:
    asked = [(claim, part) for claim in claims for part in parts_of(parts, claim.experiment)]
    contrasts = [_contrast(claim, part) for claim, part in asked]
    corrected = holm([contrast.test().p_value for contrast in contrasts if contrast])
    p_values, judged = iter(corrected), []
    for (claim, part), contrast in zip(asked, contrasts, strict=True):
        one = Judged(claim, part, None)
        if contrast:
            one = Judged(claim, part, found := contrast.test(), next(p_values))
            if one.verdict == "too close to call" and found.degrees:
                one = replace(one, settled_by=_settled_by(contrast, found, len(corrected)))
        judged.append(one)
    return judged


def _settled_by(contrast: _Contrast, found: Difference, tests: int) -> tuple[int, float]:
    """For the difference that was measured, at the strictest level of Holm's correction."""
    gap = min(max(abs(found.value), _LEAST_OF_INTEREST), 1 - _LEAST_OF_INTEREST)
    sides, speakers = (contrast.higher, contrast.lower), len(contrast.higher.deviations)
    return speakers_needed(*sides, gap / contrast.scale, speakers, POWER, ALPHA / tests), gap


def _contrast(claim: Claim, part: StudyRun) -> _Contrast | None:
    here = _sides(claim, claim.where, part)
    if claim.more_than_where is None:
        return _Contrast(*here) if here else None
    there = _sides(claim, claim.more_than_where, part)
    if not (here and there):
        return None
    # (a − b) − (c − d) is twice the mean of a and d minus the mean of b and c.
    return _Contrast(mean_of([here[0], there[1]]), mean_of([here[1], there[0]]), 2)


def _sides(claim: Claim, where: Selection, part: StudyRun) -> tuple[Estimate, Estimate] | None:
    higher, lower = part.cells(where, claim.higher), part.cells(where, claim.lower)
    protocols = {*higher["protocol"], *lower["protocol"]}
    # Trials pair up within one protocol only, and the sides must have the same conditions.
    if len(protocols) != 1 or set(higher["condition"]) != set(lower["condition"]):
        return None
    grid = part.analysis.grids[protocols.pop()]
    return grid.mean(pairs(higher)), grid.mean(pairs(lower))
