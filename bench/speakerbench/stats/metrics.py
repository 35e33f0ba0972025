"""The metrics that have intervals. Rankings, tests, baselines and the gate all read this table."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Protocol

from speakerbench.contracts.arrays import Float32
from speakerbench.results.record import ScoreNorm
from speakerbench.results.trials import Trials
from speakerbench.stats.estimates import Estimate
from speakerbench.stats.identification import Identifier
from speakerbench.stats.verification import DCF_PRIORS, Verifier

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


class MetricEvaluator(Protocol):
    """Measures one metric on the trials that it was prepared for."""

    def measure(self, scores: Float32, llr: bool) -> tuple[Estimate, Mapping[str, float]]:
        """The metric, and any further columns of `results.csv` that the same work gives."""
        ...

    def all_wrong(self) -> Estimate:
        """What a failed cell counts as."""
        ...


@dataclass(frozen=True)
class Metric:
    name: str
    """Its column in `results.csv`, and its name for `compare --metric`."""
    title: str
    """As it is written within a sentence."""
    best: float
    worst: float
    prepare: Callable[[Trials], MetricEvaluator | None]
    """Returns None for trials that do not allow it."""
    companions: tuple[str, ...] = ()
    """The columns, with no interval, that follow it in `results.csv`."""
    needs_threshold: bool = False
    """It compares scores across probes, so it gains from knowing the evaluated speakers."""

    @property
    def direction(self) -> int:
        """1 if higher is better, and -1 if lower is."""
        return 1 if self.best > self.worst else -1

    @property
    def columns(self) -> tuple[str, str, str]:
        return self.name, f"{self.name}_low", f"{self.name}_high"

    def group(self, score_norm: ScoreNorm) -> str:
        """Which of `GROUPS` such scores are ranked and tested within."""
        return _GROUP_OF[score_norm] if self.needs_threshold else INDEPENDENT


ACCURACY = Metric(
    "accuracy",
    "accuracy",
    best=1.0,
    worst=0.0,
    prepare=Identifier.of,
    companions=("top5", "speaker_accuracy"),
)
EER = Metric(
    "eer",
    "EER",
    best=0.0,
    worst=1.0,
    prepare=Verifier.of,
    companions=(*DCF_PRIORS, "min_cllr", "cllr"),
    needs_threshold=True,
)
METRICS = {metric.name: metric for metric in (ACCURACY, EER)}
"""A protocol is ranked by the first that its trials allow."""
