"""The standard metrics. Each names a formula of the harness, so a saved run needs no plugin.

Cllr: Brümmer and du Preez (2006), "Application-independent evaluation of speaker detection".
"""

import math
from dataclasses import dataclass
from typing import Any, ClassVar

import speakerbench as sb


class _Standard:
    name: ClassVar[str]

    @property
    def formula(self) -> tuple[Any, ...]:
        return (self.name,)

    def measure(self, scores: sb.Float32, targets: sb.Mask) -> float:
        return sb.standard_metric(scores, targets, *self.formula)


class _Rate(_Standard):
    limits: ClassVar = (0, 1)
    percent: ClassVar = True


@dataclass(frozen=True)
class Accuracy(_Rate):
    """The share of probes whose speaker alone ranks first."""

    name: ClassVar[str] = "accuracy"
    higher_is_better: ClassVar = True
    identification: ClassVar = True


@dataclass(frozen=True)
class Eer(_Rate):
    """The equal error rate, interpolated on the ROC."""

    name: ClassVar[str] = "eer"


@dataclass(frozen=True)
class Fnmr(_Rate):
    """The false non-match (miss) rate, at a false match (false-alarm) rate of at most `fmr`."""

    name: ClassVar[str] = "fnmr"
    fmr: float = 0.01

    def __post_init__(self) -> None:
        if not 0 <= self.fmr < 1:
            raise ValueError(f"fmr must be a fraction below 1, such as 0.01 for 1%, not {self.fmr}")

    @property
    def title(self) -> str:
        return f"FNMR at {100 * self.fmr:g}% FMR"

    @property
    def formula(self) -> tuple[Any, ...]:
        return self.name, self.fmr


class _Cost(_Standard):
    """The mean of the normalised detection costs at some effective priors."""

    @property
    def needs_llr(self) -> bool:
        return bool(self.formula[0] == "act_dcf")

    @property
    def limits(self) -> tuple[float, float]:
        """At worst every target is missed, and at a fixed threshold every other trial accepted."""
        priors = self.formula[1:]
        return 0, max((1 if self.needs_llr else p) / min(p, 1 - p) for p in priors)


def _check_prior(prior: float) -> None:
    if not 1e-9 <= prior <= 1 - 1e-9:
        raise ValueError(f"a prior must be between 0 and 1, such as 0.01, not {prior}")


@dataclass(frozen=True)
class _Dcf(_Cost):
    prior: float = 0.01
    c_miss: float = 1.0
    c_fa: float = 1.0

    def __post_init__(self) -> None:
        _check_prior(self.prior)
        if not all(0 < cost < math.inf for cost in (self.c_miss, self.c_fa)):
            raise ValueError(f"c_miss and c_fa must be above 0, not {self.c_miss} and {self.c_fa}")
        _check_prior(self.formula[1])

    @property
    def title(self) -> str:
        shown = (self.prior, self.c_miss, self.c_fa)[: 1 if self.c_miss == self.c_fa == 1 else 3]
        return f"{self.name.removesuffix('_dcf')}DCF({', '.join(f'{x:g}' for x in shown)})"

    @property
    def formula(self) -> tuple[Any, ...]:
        """A normalised cost depends on the prior and the costs through one effective prior."""
        miss, alarm = self.c_miss * self.prior, self.c_fa * (1 - self.prior)
        return self.name, miss / (miss + alarm)


@dataclass(frozen=True)
class MinDcf(_Dcf):
    """The normalised detection cost at the best threshold.

    `prior` is that of a target. `c_miss` and `c_fa` are the costs of a miss and of a false alarm.
    """

    name: ClassVar[str] = "min_dcf"


@dataclass(frozen=True)
class ActDcf(_Dcf):
    """The normalised detection cost of log-likelihood ratios at the Bayes threshold.

    `prior` is that of a target. `c_miss` and `c_fa` are the costs of a miss and of a false alarm.
    """

    name: ClassVar[str] = "act_dcf"


@dataclass(frozen=True)
class CPrimary(_Cost):
    """NIST's primary cost: the mean of the actual DCFs at `priors`, or of the `minimum` ones.

    The default priors are SRE18's for telephone speech. Trials are not equalised over partitions.
    """

    name: ClassVar[str] = "c_primary"
    priors: tuple[float, ...] = (0.01, 0.005)
    minimum: bool = False

    def __post_init__(self) -> None:
        if not self.priors:
            raise ValueError("priors must hold at least one, as in (0.01,0.005)")
        for prior in self.priors:
            _check_prior(prior)

    @property
    def title(self) -> str:
        return f"{'min' * self.minimum}Cprimary({', '.join(f'{p:g}' for p in self.priors)})"

    @property
    def formula(self) -> tuple[Any, ...]:
        return "min_dcf" if self.minimum else "act_dcf", *self.priors


@dataclass(frozen=True)
class Cllr(_Standard):
    """The cost of log-likelihood ratios, in bits."""

    name: ClassVar[str] = "cllr"
    title: ClassVar = "Cllr"
    limits: ClassVar = (0, math.inf)
    needs_llr: ClassVar = True


@dataclass(frozen=True)
class MinCllr(_Standard):
    """Cllr after the best monotonic calibration, in bits."""

    name: ClassVar[str] = "min_cllr"
    title: ClassVar = "minCllr"
    limits: ClassVar = (0, 1)


@sb.hookimpl
def speakerbench_metrics() -> list[type[sb.Metric]]:
    return [Accuracy, Eer, Fnmr, MinDcf, ActDcf, CPrimary, Cllr, MinCllr]
