"""The metrics that have intervals. Rankings, tests, baselines and the gate all read them here."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace

from speakerbench.results.record import MetricRecord, ScoreNorm
from speakerbench.stats.estimates import Estimate

INDEPENDENT = "independent of the evaluated speakers"
TRAINED_ON_EVALUATED = "trained on the evaluated speakers"
T_NORMED = "T-norm over the enrolled models"
GROUPS = (INDEPENDENT, TRAINED_ON_EVALUATED, T_NORMED)
"""The rankings of a metric that `needs_threshold`. All but the first are optimistically biased."""
_GROUP_OF: Mapping[ScoreNorm, str] = {
    "none": INDEPENDENT,
    "background": INDEPENDENT,
    "enrolment": TRAINED_ON_EVALUATED,
    "pooled": TRAINED_ON_EVALUATED,
    "cohort": T_NORMED,
}


_RATES = ("accuracy", "eer", "fnmr")


class RunMetric(MetricRecord):
    """What follows from a metric's record."""

    @property
    def direction(self) -> int:
        """1 if higher is better, and -1 if lower is."""
        return 1 if self.higher_is_better else -1

    @property
    def limits(self) -> tuple[float, float]:
        low, high = self.lowest, self.highest
        return -math.inf if low is None else low, math.inf if high is None else high

    @property
    def best(self) -> float:
        return self.limits[self.higher_is_better]

    @property
    def worst(self) -> float:
        """What a failed cell counts as."""
        return self.limits[not self.higher_is_better]

    @property
    def columns(self) -> tuple[str, str, str]:
        return self.name, f"{self.name}_low", f"{self.name}_high"

    def group(self, score_norm: ScoreNorm) -> str:
        """Which of `GROUPS` such scores are ranked and tested within.

        Verification compares scores across probes, so it gains from knowing the evaluated speakers.
        """
        return INDEPENDENT if self.identification else _GROUP_OF[score_norm]

    def on_scale(self, estimate: Estimate) -> Estimate:
        """The estimate, told what values this metric takes."""
        span = self.limits[1] - self.limits[0]
        # A metric without limits has no size but that of its own trials' spread.
        spread = math.hypot(*estimate.deviations) * math.sqrt(estimate.trials)
        unit = 1.0 if self.formula else span if span < math.inf else spread or 1.0
        # Rounding may take a sum of shares just past a limit.
        value = min(max(estimate.value, self.limits[0]), self.limits[1])
        return replace(
            estimate, value=value, limits=self.limits, is_rate=self.formula in _RATES, unit=unit
        )


ACCURACY = RunMetric(
    name="accuracy", title="accuracy", formula="accuracy", lowest=0, highest=1, percent=True,
    higher_is_better=True, identification=True,
)  # fmt: skip
EER = RunMetric(name="eer", title="EER", formula="eer", lowest=0, highest=1, percent=True)
METRICS = {metric.name: metric for metric in (ACCURACY, EER)}
"""Those that every run has."""


def metrics_of(chosen: Iterable[MetricRecord]) -> dict[str, RunMetric]:
    """A run's own, and then `METRICS`. A protocol is ranked by the first that it has."""
    metrics: dict[str, RunMetric] = {}
    for record in (*chosen, *METRICS.values()):
        metrics.setdefault(record.name, METRICS.get(record.name) or RunMetric(**dict(record)))
    return metrics
