"""Standardises a score by those that its two sides get against a cohort of impostors.

Auckenthaler, Carey and Lloyd-Thomas, "Score Normalization for Text-Independent Speaker Verification
Systems", 2000, doi:10.1006/dspr.1999.0360. Matějka and others, "Analysis of Score Normalization in
Multilingual Speaker Recognition", 2017, doi:10.21437/Interspeech.2017-803.
"""

import math
from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np

import speakerbench as sb
from speakerbench_plugins.limits import Bounded, Within

_STRIDE = 8
_SPARE_DEVIATIONS = 3


@dataclass(frozen=True)
class SNorm:
    """Symmetric normalisation: the mean of Z-norm and T-norm."""

    name: ClassVar[str] = "snorm"
    sides: ClassVar[tuple[str, ...]] = ("model", "probe")

    def summarise(self, cohort: sb.Float32) -> dict[str, sb.Float64]:
        mean = cohort.mean(axis=1, dtype=np.float64)
        deviation = (cohort - mean[:, None]).std(axis=1)
        return {"cohort_mean": mean, "cohort_deviation": np.where(deviation > 0, deviation, 1)}

    def normalise(self, scores: sb.Scores) -> sb.Float64:
        sides = (getattr(scores, side) for side in self.sides)
        each = [(scores.values - side["cohort_mean"]) / side["cohort_deviation"] for side in sides]
        return np.asarray(np.mean(each, axis=0))


@dataclass(frozen=True)
class ZNorm(SNorm):
    """Standardises by the model's scores for the background speakers' speech."""

    name: ClassVar[str] = "znorm"
    sides: ClassVar[tuple[str, ...]] = ("model",)


@dataclass(frozen=True)
class TNorm(SNorm):
    """Standardises by the probe's scores against the background speakers' models."""

    name: ClassVar[str] = "tnorm"
    sides: ClassVar[tuple[str, ...]] = ("probe",)


@dataclass(frozen=True)
class AsNorm(SNorm, Bounded):
    """Adaptive S-norm: each side is standardised by its `top` highest cohort scores.

    A cohort of `top` speakers or fewer is used whole, which is S-norm.
    """

    name: ClassVar[str] = "asnorm"
    top: Annotated[int, Within(2, 1e9)] = 300

    def summarise(self, cohort: sb.Float32) -> dict[str, sb.Float64]:
        return super().summarise(_highest(cohort, self.top))


def _highest(scores: sb.Float32, top: int) -> sb.Float32:
    """Each row's `top` highest, in no order.

    Selecting them from thousands costs as much as scoring. So a sample of each row first gives a
    threshold that few scores pass, and only those are searched.
    """
    passing = math.ceil(top / _STRIDE + _SPARE_DEVIATIONS * math.sqrt(top / _STRIDE))
    if 4 * passing * _STRIDE > scores.shape[1]:
        return _selected(scores, top)
    thresholds = _selected(scores[:, ::_STRIDE], passing)[:, :1]
    positions = np.flatnonzero(scores >= thresholds)
    counts = np.diff(positions.searchsorted(np.arange(len(scores) + 1) * scores.shape[1]))
    few = np.full((len(scores), max(top, counts.max())), -np.inf, np.float32)
    few[np.arange(few.shape[1]) < counts[:, None]] = scores.ravel()[positions]
    highest = _selected(few, top)
    highest[counts < top] = _selected(scores[counts < top], top)
    return highest


def _selected(scores: sb.Float32, top: int) -> sb.Float32:
    """Each row's `top` highest, the lowest of them first."""
    first = max(0, scores.shape[1] - top)
    return np.partition(scores, first, axis=1)[:, first:]


@sb.hookimpl
def speakerbench_normalisers() -> list[type[sb.Normaliser]]:
    return [ZNorm, TNorm, SNorm, AsNorm]
