"""Every metric of each cell."""

from collections.abc import Mapping
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from speakerbench.contracts.arrays import Float32
from speakerbench.results.run import Run
from speakerbench.results.trials import Trials
from speakerbench.stats.estimates import Estimate
from speakerbench.stats.metrics import METRICS, MetricEvaluator


@dataclass(frozen=True, eq=False)
class CellMeasures:
    estimates: Mapping[str, Estimate]
    columns: Mapping[str, float]
    """The metrics that have no interval, and the counts, by their names in `results.csv`."""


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
    metrics: Mapping[str, MetricEvaluator]
    """Those that the trials allow."""

    @classmethod
    def of(cls, trials: Trials) -> "Evaluator":
        return cls(trials, {n: own for n, m in METRICS.items() if (own := m.prepare(trials))})

    def measure(self, scores: Float32, llr: bool = False) -> CellMeasures:
        # NaN loses every comparison, so a rival with it would make a probe look right.
        if scores.shape != self.trials.target.shape or np.isnan(scores).any():
            raise ValueError("A cell needs one score for each pair, and none may be NaN.")
        estimates = {}
        # These count pairs. Identification replaces them with counts of probes.
        columns: dict[str, float] = {
            "trials": len(scores),
            "failed": int(np.count_nonzero(scores == -np.inf)),
        }
        for name, metric in self.metrics.items():
            estimates[name], further = metric.measure(scores, llr)
            columns |= further
        return CellMeasures(estimates, columns)

    def all_wrong(self) -> dict[str, Estimate]:
        return {name: metric.all_wrong() for name, metric in self.metrics.items()}


# A run's summary and its report both need these, and each cell should be sorted only once.
_MEASURED: WeakKeyDictionary[Run, dict[str, ProtocolMeasures]] = WeakKeyDictionary()


def measure(run: Run) -> Mapping[str, ProtocolMeasures]:
    """By protocol label."""
    if run not in _MEASURED:
        _MEASURED[run] = {p.label: _measure_protocol(run, p.label) for p in run.record.protocols}
    return _MEASURED[run]


def _measure_protocol(run: Run, protocol: str) -> ProtocolMeasures:
    evaluator = Evaluator.of(run.trials[protocol])
    cells = {
        (cell.system, cell.condition): evaluator.measure(run.scores(cell), cell.llr)
        for cell in run.record.cells
        if cell.protocol == protocol and cell.status == "ok"
    }
    return ProtocolMeasures(cells, evaluator.all_wrong())
