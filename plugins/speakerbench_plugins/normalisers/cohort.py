"""Standardises a score by those that its two sides get against a cohort of impostors.

Auckenthaler, Carey and Lloyd-Thomas, "Score Normalization for Text-Independent Speaker Verification
Systems", 2000, doi:10.1006/dspr.1999.0360. Matějka and others, "Analysis of Score Normalization in
Multilingual Speaker Recognition", 2017, doi:10.21437/Interspeech.2017-803.
"""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np

import speakerbench as sb
from speakerbench_plugins.limits import Bounded, Within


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
        first = max(0, cohort.shape[1] - self.top)
        return super().summarise(np.partition(cohort, first, axis=1)[:, first:])


@sb.hookimpl
def speakerbench_normalisers() -> list[type[sb.Normaliser]]:
    return [ZNorm, TNorm, SNorm, AsNorm]
