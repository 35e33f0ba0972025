"""What came of each cell, once normalisers and fusions have been applied."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from statistics import median
from typing import NamedTuple, get_args

import numpy as np

from speakerbench.contracts.arrays import Float32
from speakerbench.contracts.logistic import fit_logistic
from speakerbench.engine.gathering import Gathered
from speakerbench.engine.graph import as_enrolled
from speakerbench.engine.guard import Inapplicable, Setback
from speakerbench.engine.normalisation import NO_DEV, ONE_KIND, Normalised, normalised
from speakerbench.engine.runner import Runner
from speakerbench.engine.scoring import MOST_FAULTS
from speakerbench.experiment import Fusion
from speakerbench.protocol.grid import Grid, System
from speakerbench.protocol.protocol import Protocol
from speakerbench.registry.calls import changes_length
from speakerbench.results.record import Cell, Cost, Fault, ScoreNorm

_MOST_BIASED_FIRST: tuple[ScoreNorm, ...] = get_args(ScoreNorm)[::-1]


class _Weights(NamedTuple):
    each: Sequence[float]
    offset: float = 0.0


@dataclass(frozen=True)
class Outcome:
    """Of one protocol."""

    runner: Runner
    protocol: Protocol
    grid: Grid
    """The runner's, or some of its systems."""
    _scores: dict[tuple[str, str], Callable[[], Float32]] = field(default_factory=dict)

    @cached_property
    def cells(self) -> dict[tuple[str, str], Cell]:
        """By system and condition."""
        grid = self.grid
        labels = [condition.label for condition in grid.conditions]
        cells = {(s.name, c): self._cell(s, c) for s in grid.systems for c in labels}
        for fusion in grid.fusions:
            weights = self._weights(fusion)
            for label in labels:
                members = [cells[name, label] for name in fusion.systems]
                cells[fusion.name, label] = self._fused(fusion, members, weights)
        return cells

    def scores(self, system: str, condition: str) -> Float32:
        """Of a cell that has been made, and is `ok`."""
        return self._scores[system, condition]()

    def costs(self) -> list[Cost]:
        grid, measured = self.grid, {}
        # A rate is against a probe's own length, so a crop would make every system look cheaper.
        resized = {c.label for c in grid.conditions if any(map(changes_length, c.parts))}
        for system in grid.systems:
            labels = (condition.label for condition in grid.conditions)
            done = [label for label in labels if self.cells[system.name, label].status == "ok"]
            if done:
                done = [label for label in done if label not in resized] or done
                every = Gathered(self.runner, self.protocol, system.name, done)
                rate = median(entry.rate for entry in every.entries())
                rate += median([entry.scoring_rate for entry in every.entries(True)] or [0])
                trainings = sum(r.seconds for r in (*every.reports(), *every.reports(True)))
                repeats = len(done) * (self.protocol.rounds[-1].repeat + 1)
                measured[system.name] = 3600 * rate, trainings / repeats
        for fusion in grid.fusions:
            if all(name in measured for name in fusion.systems):
                hourly, training = zip(*(measured[name] for name in fusion.systems), strict=True)
                measured[fusion.name] = sum(hourly), sum(training)
        label = self.protocol.label
        return [
            Cost(protocol=label, system=name, seconds_per_hour=hourly, training_seconds=training)
            for name, (hourly, training) in measured.items()
        ]

    def _cell(self, system: System, condition: str) -> Cell:
        session = self.runner.session
        cell = Cell(protocol=self.protocol.label, system=system.name, condition=condition)
        own = Gathered(self.runner, self.protocol, system.name, [condition])
        dev = self._dev(system) if system.learns_on_dev else None
        if setbacks := own.setbacks() or (dev and dev.setbacks()):
            return set_back(cell, setbacks)
        reports, norms, notes = own.reports(), set[ScoreNorm](), list[str]()
        for (_, _, job), report in zip(own.parts, reports, strict=True):
            fits = job.depends_on & session.chains.fits.keys() & session.reports.keys()
            notes += sorted(note for fit in fits for note in session.reports[fit].notes)
            notes += report.notes
            norms.add(report.score_norm)
            of_system = fits & job.recipe.front_end.depends_on
            if any(session.reports[fit].heard_enrolment for fit in of_system):
                norms.add("enrolment")
        norm, llr = min(norms, key=_MOST_BIASED_FIRST.index), reports[0].llr
        self._scores[system.name, condition] = own.scores
        if system.normalisers:
            learnt_from = dev.trials() if dev else None
            result = normalised(system.normalisers, own.trials(), learnt_from, norm, llr)
            if isinstance(result, Setback):
                return set_back(cell, [*_faults(own), result])
            self._scores[system.name, condition] = self.runner.scores.set_aside(result.scores)
            norm, llr, notes = result.score_norm, result.llr, [*notes, *result.notes]
        faults = _faults(own)
        if faults and not np.isfinite(self.scores(system.name, condition)).any():
            return set_back(cell, faults)
        unlearnt = [fault for report in reports for fault in report.faults]
        if dev:
            unlearnt += [fault for report in dev.reports() for fault in report.faults]
        losses = {
            f"on {_faulty_probes(own)} probes, which count as wrong": faults,
            f"on {len(unlearnt)} utterances, which training did without": unlearnt,
        }
        if dev:
            losses[f"on {_faulty_probes(dev)} dev probes, which were left out"] = _faults(dev)
        measured = sorted({name for report in reports for name in report.diagnostics})
        distinct = dict.fromkeys(fault for listed in losses.values() for fault in listed)
        return cell.model_copy(
            update={
                "reason": "; ".join(f"{on}, {_said(f[0])}" for on, f in losses.items() if f),
                "score_norm": norm,
                "llr": llr,
                "notes": tuple(dict.fromkeys(notes)),
                "diagnostics": {
                    name: tuple(r.diagnostics[name] for r in reports if name in r.diagnostics)
                    for name in measured
                },
                "faults": tuple(distinct)[:MOST_FAULTS],
            }
        )

    def _dev(self, system: System) -> Gathered | None:
        dev, conditions = self.protocol.dev, as_enrolled(self.grid)
        return Gathered(self.runner, dev, system.name, conditions) if dev else None

    def _weights(self, fusion: Fusion) -> _Weights | Setback:
        if fusion.weights != "dev":
            return _Weights(fusion.weights or ())
        systems, columns = {s.name: s for s in self.grid.systems}, []
        for system in map(systems.__getitem__, fusion.systems):
            if not (dev := self._dev(system)):
                return Inapplicable(f"{fusion.name}: {NO_DEV}")
            if setbacks := dev.setbacks():
                return setbacks[0]
            trials = dev.trials()
            if not isinstance(result := normalised(system.normalisers, trials, trials), Normalised):
                return result
            columns.append(result.scores)
        scores = np.column_stack(columns).astype(np.float64)
        scored = np.isfinite(scores).all(axis=1)
        if len(np.unique(trials.target[scored])) < 2:
            return Inapplicable(f"{fusion.name}: {ONE_KIND}")
        weights, offset = fit_logistic(scores[scored], trials.target[scored])
        return _Weights(weights.tolist(), offset)

    def _fused(self, fusion: Fusion, members: list[Cell], weights: _Weights | Setback) -> Cell:
        worst = min(members, key=lambda cell: (cell.status, not cell.reason))
        cell = Cell(
            protocol=worst.protocol,
            system=fusion.name,
            condition=worst.condition,
            status=worst.status,
            reason=worst.reason and f"in {worst.system}, {worst.reason}",
            score_norm=min((cell.score_norm for cell in members), key=_MOST_BIASED_FIRST.index),
        )
        if isinstance(weights, Setback):
            return set_back(cell, [weights]) if cell.status == "ok" else cell
        self._scores[fusion.name, cell.condition] = partial(self._sum, members, weights)
        if fusion.weights != "dev":
            return cell
        listed = (f"{w:.4g} for {n}" for w, n in zip(weights.each, fusion.systems, strict=True))
        note = f"The weights were learnt on dev: {', '.join(listed)}; offset {weights.offset:.4g}."
        return cell.model_copy(update={"llr": True, "notes": (note,)})

    def _sum(self, members: list[Cell], weights: _Weights) -> Float32:
        total = np.full(self.protocol.pair_count, weights.offset, np.float32)
        for member, weight in zip(members, weights.each, strict=True):
            # A learnt weight may be negative, and a failed trial must still fail.
            scores = self.scores(member.system, member.condition)
            total += np.multiply(scores, weight, out=scores.copy(), where=scores > -np.inf)
        return total


def _faults(gathered: Gathered) -> list[Fault]:
    entries = (*gathered.entries(), *gathered.entries(of_cohort=True))
    return sorted({fault for entry in entries for fault in entry.faults}, key=repr)


def _faulty_probes(gathered: Gathered) -> int:
    """One whose features failed has failed against the cohort too."""
    return max(sum(e.faulty_probes for e in gathered.entries(side)) for side in (False, True))


def set_back(cell: Cell, setbacks: Sequence[Fault | Inapplicable]) -> Cell:
    """The cell as failed, or else as not applicable."""
    faults = tuple(setback for setback in setbacks if isinstance(setback, Fault))[:MOST_FAULTS]
    if faults:
        return cell.model_copy(
            update={"status": "failed", "reason": _said(faults[0]), "faults": faults}
        )
    reason = next(setback.reason for setback in setbacks if isinstance(setback, Inapplicable))
    return cell.model_copy(update={"status": "not_applicable", "reason": reason})


def _said(fault: Fault) -> str:
    return f"{fault.method}: {fault.message.partition(chr(10))[0][:300]}"
