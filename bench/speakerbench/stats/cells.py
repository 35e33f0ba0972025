"""Every metric of each cell."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from speakerbench.contracts.arrays import Float32
from speakerbench.results.record import Measurement
from speakerbench.results.run import Run
from speakerbench.results.trials import Trials
from speakerbench.stats.detection import Roc
from speakerbench.stats.estimates import Estimate, mean_of
from speakerbench.stats.formulas import OF_ROC, standard_metric
from speakerbench.stats.identification import Identifier
from speakerbench.stats.jackknife import Jackknife, Statistic, by_speaker
from speakerbench.stats.metrics import METRICS, RunMetric, metrics_of
from speakerbench.stats.verification import DCF_PRIORS, Verifier

_NOT_LLR = (
    "it needs log-likelihood ratios, and these scores are not. Add +calibrate after the "
    'classifier, or declare scores = "llr" if they are'
)
_NOT_STORED = "the run did not measure it. Repeat that run with this --metric"
_INFINITE = "it is infinite, as where a target trial has no score"


@dataclass(frozen=True, eq=False)
class CellMeasures:
    estimates: Mapping[str, Estimate]
    columns: Mapping[str, float]
    """The metrics that have no interval, and the counts, by their names in `results.csv`."""
    lacking: Mapping[str, str] = field(default_factory=dict)
    """Why it has no estimate of a metric that its trials allow."""


@dataclass(frozen=True, eq=False)
class ProtocolMeasures:
    cells: Mapping[tuple[str, str], CellMeasures]
    """The `ok` cells, by system and condition."""
    all_wrong: Mapping[str, Estimate]
    """What a failed cell counts as, in each metric that these trials allow."""


@dataclass(frozen=True, eq=False)
class Evaluator:
    """Measures any cell of one protocol."""

    trials: Trials
    metrics: Mapping[str, RunMetric]
    """Those that the trials allow."""
    identifier: Identifier | None
    verifier: Verifier | None

    @classmethod
    def of(cls, trials: Trials, metrics: Iterable[RunMetric] = METRICS.values()) -> "Evaluator":
        identifier, verifier = Identifier.of(trials), Verifier.of(trials)
        allowed = {m.name: m for m in metrics if (identifier if m.identification else verifier)}
        return cls(trials, allowed, identifier, verifier)

    def measure(
        self, scores: Float32, llr: bool = False, stored: Mapping[str, Measurement] | None = None
    ) -> CellMeasures:
        """`stored` has what `by_jackknife` found of the metrics that have no formula."""
        # NaN loses every comparison, so a rival with it would make a probe look right.
        if scores.shape != self.trials.target.shape or np.isnan(scores).any():
            raise ValueError("A cell needs one score for each pair, and none may be NaN.")
        # These count pairs. Identification replaces them with counts of probes.
        columns: dict[str, float] = {
            "trials": len(scores),
            "failed": int(np.count_nonzero(scores == -np.inf)),
        }
        found: dict[str, Estimate | str] = {}
        if self.identifier:
            accuracy, further = self.identifier.measure(scores)
            columns |= further
            found = {name: accuracy for name, m in self.metrics.items() if m.formula == "accuracy"}
        if self.verifier:
            roc = Roc.of(scores, self.trials.target)
            columns |= {name: roc.min_dcf(prior) for name, prior in DCF_PRIORS.items()}
            columns |= {"min_cllr": roc.min_cllr()} | ({"cllr": roc.cllr()} if llr else {})
        for name, metric in self.metrics.items():
            if metric.needs_llr and not llr:
                found[name] = _NOT_LLR
            elif self.verifier and metric.formula in OF_ROC:
                found[name] = self._by_formula(metric, scores, roc, self.verifier)
            elif name not in found:
                own = (stored or {}).get(name, Measurement(fault=_NOT_STORED))
                found[name] = own.fault or self._estimate(metric, own)
        return CellMeasures(
            {
                n: self.metrics[n].on_scale(e)
                for n in self.metrics
                if not isinstance(e := found[n], str)
            },
            columns,
            {name: why for name, why in found.items() if isinstance(why, str)},
        )

    def by_jackknife(self, metric: RunMetric, statistic: Statistic, scores: Float32) -> Measurement:
        value, deviations = self._jackknife(metric).estimate(statistic, scores)
        return Measurement(value=value, deviations=deviations.tolist())

    def all_wrong(self) -> dict[str, Estimate]:
        nobody = np.zeros(len(self.trials.speakers))
        return {
            name: metric.on_scale(Estimate(metric.worst, nobody, *self._size(metric)))
            for name, metric in self.metrics.items()
        }

    def _by_formula(
        self, metric: RunMetric, scores: Float32, roc: Roc, verifier: Verifier
    ) -> Estimate | str:
        formula, arguments = metric.formula, metric.arguments
        if not math.isfinite(value := OF_ROC[formula](roc, *arguments)):
            return _INFINITE
        if formula == "eer":
            return verifier.eer(scores, roc)
        if formula == "cllr":
            return verifier.cllr(scores, value)
        if formula in ("min_dcf", "act_dcf"):
            best = roc if formula == "min_dcf" else None
            costs = [verifier.detection_cost(scores, prior, best) for prior in arguments]
            return replace(mean_of(costs), value=value, cells=1, is_minimum=best is not None)
        jackknife, ordered = self._over_pairs.in_order(scores)
        _, deviations = jackknife.estimate(
            lambda own, targets: standard_metric(own, targets, formula, *arguments), ordered
        )
        estimate = self._estimate(metric, Measurement(value=value, deviations=deviations.tolist()))
        if formula == "min_cllr" and isinstance(estimate, Estimate):
            return replace(estimate, optimism=verifier.unseen_bits)
        return estimate

    def _estimate(self, metric: RunMetric, found: Measurement) -> Estimate | str:
        jackknife, (low, high) = self._jackknife(metric), metric.limits
        if len(found.deviations) != jackknife.groups or not low <= found.value <= high:
            return "what run.json holds of it does not fit the run. Run the experiment again"
        deviations = by_speaker(self.trials, np.array(found.deviations))
        return Estimate(found.value, deviations, jackknife.degrees, self._size(metric)[1])

    def _size(self, metric: RunMetric) -> tuple[float, float]:
        """The degrees of freedom, and the distinct target trials."""
        if metric.identification and self.identifier:
            return self.identifier.degrees, self.identifier.effective_probes
        assert self.verifier
        return self.verifier.degrees, self.verifier.effective[0]

    def _jackknife(self, metric: RunMetric) -> Jackknife:
        return self._over_probes if metric.identification else self._over_pairs

    @cached_property
    def _over_probes(self) -> Jackknife:
        return Jackknife.of(self.trials, identification=True)

    @cached_property
    def _over_pairs(self) -> Jackknife:
        return Jackknife.of(self.trials)


# A run's summary and its report both need these, and each cell should be sorted only once.
_MEASURED: WeakKeyDictionary[Run, dict[str, ProtocolMeasures]] = WeakKeyDictionary()


def measure(run: Run) -> Mapping[str, ProtocolMeasures]:
    """By protocol label."""
    if run not in _MEASURED:
        _MEASURED[run] = {p.label: _measure_protocol(run, p.label) for p in run.record.protocols}
    return _MEASURED[run]


def _measure_protocol(run: Run, protocol: str) -> ProtocolMeasures:
    evaluator = Evaluator.of(run.trials[protocol], metrics_of(run.record.metrics).values())
    cells = {
        (cell.system, cell.condition): evaluator.measure(run.scores(cell), cell.llr, cell.metrics)
        for cell in run.record.cells
        if cell.protocol == protocol and cell.status == "ok"
    }
    return ProtocolMeasures(cells, evaluator.all_wrong())
