"""Judges a study's claims by paired tests, corrected as one family."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

from speakerbench.stats.estimates import ALPHA, Difference, Estimate, difference, holm, mean_of
from speakerbench.studies.declaration import Claim, Selection
from speakerbench.studies.parts import StudyRun, pairs, parts_of

ClaimVerdict: TypeAlias = Literal["holds", "does not hold", "too close to call", "not tested"]
VERDICTS: tuple[ClaimVerdict, ...] = "holds", "does not hold", "too close to call", "not tested"


@dataclass(frozen=True)
class Judged:
    claim: Claim
    part: StudyRun
    difference: Difference | None
    """None where the run lacks the claim's cells."""
    p_holm: float = math.nan

    @property
    def verdict(self) -> ClaimVerdict:
        if self.difference is None:
            return "not tested"
        if self.p_holm >= ALPHA:
            return "too close to call"
        return "holds" if self.difference.value > 0 else "does not hold"


def judge(claims: Sequence[Claim], parts: list[StudyRun]) -> list[Judged]:
    judged = [
        Judged(claim, part, _test(claim, part))
        for claim in claims
        for part in parts_of(parts, claim.experiment)
    ]
    corrected = iter(holm([one.difference.p_value for one in judged if one.difference]))
    return [replace(one, p_holm=next(corrected)) if one.difference else one for one in judged]


def _test(claim: Claim, part: StudyRun) -> Difference | None:
    here = _sides(claim, claim.where, part)
    if claim.more_than_where is None:
        return difference(*here) if here else None
    there = _sides(claim, claim.more_than_where, part)
    if not (here and there):
        return None
    # (a − b) − (c − d) is twice the mean of a and d minus the mean of b and c.
    half = difference(mean_of([here[0], there[1]]), mean_of([here[1], there[0]]))
    return replace(
        half,
        value=2 * half.value,
        low=2 * half.low,
        high=2 * half.high,
        standard_error=2 * half.standard_error,
    )


def _sides(claim: Claim, where: Selection, part: StudyRun) -> tuple[Estimate, Estimate] | None:
    higher, lower = part.cells(where, claim.higher), part.cells(where, claim.lower)
    protocols = {*higher["protocol"], *lower["protocol"]}
    # Trials pair up within one protocol only, and the sides must have the same conditions.
    if len(protocols) != 1 or set(higher["condition"]) != set(lower["condition"]):
        return None
    grid = part.analysis.grids[protocols.pop()]
    return grid.mean(pairs(higher)), grid.mean(pairs(lower))
