"""Linear calibration, optionally with quality measures.

Mandasari, Saeidi, McLaren and van Leeuwen, "Quality Measure Functions for Calibration of Speaker
Recognition Systems in Various Duration Conditions", 2013, doi:10.1109/TASL.2013.2279332.
Thienpondt, Desplanques and Demuynck, "The IDLab VoxSRC-20 Submission", 2021, arXiv:2010.11255.
"""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np

import speakerbench as sb
from speakerbench_plugins.limits import Bounded, Within

_SHORTEST_SECONDS = 0.01


@dataclass(frozen=True, eq=False)
class Calibration:
    quality: tuple[str, ...]
    weights: sb.Float64
    offset: float

    def normalise(self, scores: sb.Scores) -> sb.Float64:
        return np.asarray((_inputs(scores, self.quality) * self.weights).sum(axis=1) + self.offset)


@dataclass(frozen=True)
class Calibrate(Bounded):
    """Turns scores into log-likelihood ratios, by logistic regression on the dev trials.

    `quality` names more inputs, each taken as the lower and the higher of the trial's two sides:
    "duration" (its logarithm), "magnitude" of the embedding, or "cohort_mean" after S-norm or
    AS-norm. Target trials together weigh `prior` in training.
    """

    name: ClassVar[str] = "calibrate"
    scores: ClassVar[sb.ScoreKind] = "llr"
    quality: tuple[str, ...] | str = ()
    prior: Annotated[float, Within(1e-6, 1 - 1e-6)] = 0.5

    def learn(self, dev: sb.Scores, target: sb.Mask) -> Calibration:
        quality = (self.quality,) if isinstance(self.quality, str) else self.quality
        return Calibration(quality, *sb.fit_logistic(_inputs(dev, quality), target, self.prior))

    def normalise(self, scores: sb.Scores) -> sb.Float64:
        """Until it has learnt, a score stands as it is."""
        return scores.values


def _inputs(scores: sb.Scores, quality: tuple[str, ...]) -> sb.Float64:
    columns = [scores.values]
    for name in quality:
        if name not in scores.model or name not in scores.probe:
            known = ", ".join(sorted(scores.model.keys() & scores.probe.keys())) or "none"
            raise sb.NotApplicable(f"'{name}' is not among the trials' quality measures: {known}")
        sides = np.sort([scores.model[name], scores.probe[name]], axis=0)
        if not np.isfinite(sides).all():
            raise sb.NotApplicable(f"some utterances have no '{name}': give each a number")
        columns += [*(np.log(sides.clip(_SHORTEST_SECONDS)) if name == "duration" else sides)]
    return np.column_stack(columns)


@sb.hookimpl
def speakerbench_normalisers() -> list[type[sb.Normaliser]]:
    return [Calibrate]
