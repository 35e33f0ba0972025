"""Every metric of each cell."""

from collections.abc import Mapping
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from speakerbench.contracts.arrays import Float32
from speakerbench.results.run import Run
from speakerbench.results.trials import Trials
from speakerbench.stats.detection import Roc
from speakerbench.stats.estimates import Estimate, Metric
from speakerbench.stats.identification import Identifier
from speakerbench.stats.verification import Verifier

DCF_PRIORS = {"min_dcf_0.01": 0.01, "min_dcf_0.05": 0.05}
OPEN_SET_FALSE_ALARMS = {"dir_0.01": 0.01, "dir_0.1": 0.1}


@dataclass(frozen=True, eq=False)
class Measures:
    estimates: Mapping[Metric, Estimate]
    columns: Mapping[str, float]
    """The metrics that have no interval, and the counts, by their names in `results.csv`."""


@dataclass(frozen=True, eq=False)
class ProtocolMeasures:
    cells: Mapping[tuple[str, str], Measures]
    """The `ok` cells, by system and condition."""
    all_wrong: Mapping[Metric, Estimate]
    """What a failed cell counts as, in each metric that these trials allow."""


@dataclass(frozen=True, eq=False)
class Scorer:
    trials: Trials
    identifier: Identifier | None
    verifier: Verifier | None

    @classmethod
    def of(cls, trials: Trials) -> "Scorer":
        return cls(trials, Identifier.of(trials), Verifier.of(trials))

    def measure(self, scores: Float32, llr: bool = False) -> Measures:
        # NaN loses every comparison, so a rival with it would make a probe look right.
        if scores.shape != self.trials.target.shape or np.isnan(scores).any():
            raise ValueError("A cell needs one score for each pair, and none may be NaN.")
        estimates: dict[Metric, Estimate] = {}
        columns: dict[str, float] = {}
        if identifier := self.identifier:
            outcomes = identifier.outcomes(scores)
            estimates["accuracy"] = identifier.accuracy(outcomes.correct)
            columns["trials"] = int(identifier.enrolled.sum())
            columns["unknown"] = len(identifier.enrolled) - columns["trials"]
            columns["failed"] = int(np.count_nonzero(outcomes.best == -np.inf))
            columns["top5"] = int(outcomes.in_top5.sum()) / columns["trials"]
            columns["speaker_accuracy"] = identifier.speaker_accuracy(outcomes.correct)
            for name, rate in OPEN_SET_FALSE_ALARMS.items():
                columns[name] = identifier.open_set_rate(outcomes, rate)
        else:
            columns["trials"] = len(scores)
            columns["failed"] = int(np.count_nonzero(scores == -np.inf))
        if self.verifier:
            roc = Roc.of(scores, self.trials.target)
            estimates["eer"] = self.verifier.eer(scores, roc)
            columns |= {name: roc.min_dcf(prior) for name, prior in DCF_PRIORS.items()}
            columns["min_cllr"] = roc.min_cllr()
            if llr:
                columns["cllr"] = roc.cllr()
        return Measures(estimates, columns)

    def all_wrong(self) -> dict[Metric, Estimate]:
        judges: dict[Metric, Identifier | Verifier | None]
        judges = {"accuracy": self.identifier, "eer": self.verifier}
        return {metric: judge.all_wrong() for metric, judge in judges.items() if judge}


# A run's summary and its report both need these, and each cell should be sorted only once.
_MEASURED: WeakKeyDictionary[Run, dict[str, ProtocolMeasures]] = WeakKeyDictionary()


def measure(run: Run) -> Mapping[str, ProtocolMeasures]:
    """By protocol label."""
    if run not in _MEASURED:
        _MEASURED[run] = {p.label: _measure_protocol(run, p.label) for p in run.record.protocols}
    return _MEASURED[run]


def _measure_protocol(run: Run, protocol: str) -> ProtocolMeasures:
    scorer = Scorer.of(run.trials[protocol])
    cells = {
        (cell.system, cell.condition): scorer.measure(run.scores(cell), cell.llr)
        for cell in run.record.cells
        if cell.protocol == protocol and cell.status == "ok"
    }
    return ProtocolMeasures(cells, scorer.all_wrong())
