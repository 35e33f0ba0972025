"""What came of each cell, and the fusions of systems."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import median
from typing import get_args

import numpy as np

from speakerbench.contracts.arrays import Float32
from speakerbench.engine.guard import Inapplicable
from speakerbench.engine.runner import Runner
from speakerbench.engine.scoring import MOST_FAULTS
from speakerbench.engine.training import TrainingReport
from speakerbench.experiment import Fusion
from speakerbench.protocol.protocol import Protocol
from speakerbench.results.record import Cell, Cost, Fault, ScoreNorm

_MOST_BIASED_FIRST: tuple[ScoreNorm, ...] = get_args(ScoreNorm)[::-1]


@dataclass(frozen=True)
class Outcome:
    """Of one protocol."""

    runner: Runner
    protocol: Protocol

    @cached_property
    def fusions(self) -> dict[str, Fusion]:
        return {fusion.name: fusion for fusion in self.runner.graph.grid.fusions}

    @cached_property
    def cells(self) -> dict[tuple[str, str], Cell]:
        """By system and condition."""
        grid = self.runner.graph.grid
        labels = [condition.label for condition in grid.conditions]
        cells = {(s.name, c): self._cell(s.name, c) for s in grid.systems for c in labels}
        for fusion in grid.fusions:
            for label in labels:
                members = [cells[name, label] for name in fusion.systems]
                cells[fusion.name, label] = _fused(fusion.name, members)
        return cells

    def scores(self, system: str, condition: str) -> Float32:
        if fusion := self.fusions.get(system):
            total = np.zeros(self.protocol.pair_count, np.float32)
            for name, weight in zip(fusion.systems, fusion.weights or (), strict=True):
                total += np.float32(weight) * self.scores(name, condition)
            return total
        scores, start = np.empty(self.protocol.pair_count, np.float32), 0
        for each in self.protocol.rounds:
            work, end = self.runner.graph.rounds[each], start + int(each.starts[-1])
            self.runner.scores.read_into(
                scores[start:end], work.jobs[system, condition], each, work
            )
            start = end
        return scores

    def costs(self) -> list[Cost]:
        graph, measured = self.runner.graph, {}
        works = [graph.rounds[each] for each in self.protocol.rounds]
        for system in graph.grid.systems:
            keys = [(system.name, condition.label) for condition in graph.grid.conditions]
            done = [key for key in keys if self.cells[key].status == "ok"]
            if done:
                entries = (self.runner.scores.entries(w.jobs[k], w) for k in done for w in works)
                rate = median(entry.rate for listed in entries for entry in listed or ())
                trainings = sum(
                    self.runner.session.reports[w.jobs[done[0]].recipe.key].seconds for w in works
                )
                measured[system.name] = (
                    3600 * rate,
                    trainings / (self.protocol.rounds[-1].repeat + 1),
                )
        for fusion in graph.grid.fusions:
            if all(name in measured for name in fusion.systems):
                hourly, training = zip(*(measured[name] for name in fusion.systems), strict=True)
                measured[fusion.name] = sum(hourly), sum(training)
        label = self.protocol.label
        return [
            Cost(protocol=label, system=name, seconds_per_hour=hourly, training_seconds=training)
            for name, (hourly, training) in measured.items()
        ]

    def _cell(self, system: str, condition: str) -> Cell:
        session = self.runner.session
        cell = Cell(protocol=self.protocol.label, system=system, condition=condition)
        reports: list[TrainingReport] = []
        norms: set[ScoreNorm] = set()
        entries, notes = [], []
        for work in map(self.runner.graph.rounds.__getitem__, self.protocol.rounds):
            job = work.jobs[system, condition]
            found = self.runner.scores.entries(job, work)
            if found is None or job.recipe.key not in session.reports:
                return set_back(cell, session.setbacks(job.depends_on))
            entries += found
            reports.append(session.reports[job.recipe.key])
            fits = job.depends_on & session.chains.fits.keys() & session.reports.keys()
            notes += sorted(note for fit in fits for note in session.reports[fit].notes)
            notes += reports[-1].notes
            norms.add(reports[-1].score_norm)
            of_system = fits & job.recipe.front_end.depends_on
            if any(session.reports[fit].heard_enrolment for fit in of_system):
                norms.add("enrolment")
        faults = sorted({fault for entry in entries for fault in entry.faults}, key=repr)
        if faults and not np.isfinite(self.scores(system, condition)).any():
            return set_back(cell, faults)
        unlearnt = [fault for report in reports for fault in report.faults]
        losses = {
            f"on {sum(e.faulty_probes for e in entries)} probes, which count as wrong": faults,
            f"on {len(unlearnt)} utterances, which training did without": unlearnt,
        }
        measured = sorted({name for report in reports for name in report.diagnostics})
        return cell.model_copy(
            update={
                "reason": "; ".join(f"{on}, {_said(f[0])}" for on, f in losses.items() if f),
                "score_norm": min(norms, key=_MOST_BIASED_FIRST.index),
                "llr": reports[0].llr,
                "notes": tuple(dict.fromkeys(notes)),
                "diagnostics": {
                    name: tuple(r.diagnostics[name] for r in reports if name in r.diagnostics)
                    for name in measured
                },
                "faults": tuple(dict.fromkeys(faults + unlearnt))[:MOST_FAULTS],
            }
        )


def set_back(cell: Cell, setbacks: Sequence[Fault | Inapplicable]) -> Cell:
    faults = tuple(setback for setback in setbacks if isinstance(setback, Fault))[:MOST_FAULTS]
    if faults:
        return cell.model_copy(
            update={"status": "failed", "reason": _said(faults[0]), "faults": faults}
        )
    reason = next(setback.reason for setback in setbacks if isinstance(setback, Inapplicable))
    return cell.model_copy(update={"status": "not_applicable", "reason": reason})


def _said(fault: Fault) -> str:
    return f"{fault.method}: {fault.message.partition(chr(10))[0][:300]}"


def _fused(name: str, members: list[Cell]) -> Cell:
    worst = min(members, key=lambda cell: (cell.status, not cell.reason))
    return Cell(
        protocol=worst.protocol,
        system=name,
        condition=worst.condition,
        status=worst.status,
        reason=worst.reason and f"in {worst.system}, {worst.reason}",
        score_norm=min((cell.score_norm for cell in members), key=_MOST_BIASED_FIRST.index),
    )
