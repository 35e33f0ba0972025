"""What came of each cell, and the fusions of systems."""

from dataclasses import dataclass
from functools import cached_property
from statistics import median

import numpy as np

from speakerbench.cache.keys import Key
from speakerbench.contracts.arrays import Float32
from speakerbench.engine.graph import Graph
from speakerbench.engine.guard import Inapplicable
from speakerbench.engine.runner import Runner
from speakerbench.engine.scoring import NOISE_SKETCH_SIZE
from speakerbench.engine.training import Summary
from speakerbench.experiment import Fusion
from speakerbench.protocol.protocol import Protocol
from speakerbench.results.record import Cell, Cost, Fault, ScoreNorm

_MOST_FAULTS = 3
_FLATTERING_FIRST: tuple[ScoreNorm, ...] = "cohort", "pooled", "enrolment", "background", "none"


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
            self.runner.ledger.read_into(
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
                entries = (self.runner.ledger.entries(w.jobs[k], w) for k in done for w in works)
                rate = median(entry.rate for listed in entries for entry in listed or ())
                trainings = sum(
                    self.runner.learnt[w.jobs[done[0]].recipe.key].seconds for w in works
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
        runner = self.runner
        cell = Cell(protocol=self.protocol.label, system=system, condition=condition)
        summaries: list[Summary] = []
        entries, notes = [], []
        for work in map(runner.graph.rounds.__getitem__, self.protocol.rounds):
            job = work.jobs[system, condition]
            found = runner.ledger.entries(job, work)
            if found is None or job.recipe.key not in runner.learnt:
                setbacks = [
                    runner.dispatcher.fatal[s] for s in job.steps & runner.dispatcher.fatal.keys()
                ]
                return _set_back(cell, sorted(setbacks, key=repr))
            entries += found
            summaries.append(runner.learnt[job.recipe.key])
            fits = job.steps & runner.graph.fits.keys() & runner.learnt.keys()
            notes += [*sorted(n for fit in fits for n in runner.learnt[fit]), *summaries[-1].notes]
        faults = sorted({fault for entry in entries for fault in entry.faults}, key=repr)
        reason = ""
        if faults:
            if not np.isfinite(self.scores(system, condition)).any():
                return _set_back(cell, [*faults])
            count = sum(entry.faulty_probes for entry in entries)
            reason = f"on {count} probes, which count as wrong, {_said(faults[0])}"
        return cell.model_copy(
            update={
                "reason": reason,
                "score_norm": min((s.score_norm for s in summaries), key=_FLATTERING_FIRST.index),
                "llr": summaries[0].llr,
                "notes": tuple(dict.fromkeys(notes)),
                "diagnostics": {
                    name: tuple(s.diagnostics[name] for s in summaries if name in s.diagnostics)
                    for name in sorted({name for s in summaries for name in s.diagnostics})
                },
                "faults": tuple(faults[:_MOST_FAULTS]),
            }
        )


def protocol_noise(
    graph: Graph, protocol: Protocol, known: dict[tuple[Key, Key], Float32]
) -> dict[str, tuple[float, ...]]:
    """Each condition's sketch, summed from those of its clips by treatment and batch."""
    sketches = {}
    for label in (condition.label for condition in graph.grid.conditions):
        rows = [
            (known.get((work.treatments[label].key, batch)), share)
            for work in map(graph.rounds.__getitem__, protocol.rounds)
            for batch, share in sorted(work.shares.items())
        ]
        total = np.zeros(NOISE_SKETCH_SIZE)
        for clips, share in rows:
            if clips is None:
                break
            total += clips[list(share.request.clips)].sum(axis=0, dtype=np.float64)
        else:
            sketches[label] = tuple(float(f"{value:.5g}") for value in total)
    return sketches


def _set_back(cell: Cell, setbacks: list[Fault | Inapplicable]) -> Cell:
    faults = tuple(setback for setback in setbacks if isinstance(setback, Fault))[:_MOST_FAULTS]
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
        score_norm=min((cell.score_norm for cell in members), key=_FLATTERING_FIRST.index),
    )
