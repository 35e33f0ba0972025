"""Chooses among each sweep on the dev trials, so that only the choice is reported on test."""

import math
from dataclasses import replace
from functools import partial
from statistics import fmean

from speakerbench.commands.metrics import metric_records, with_measurements
from speakerbench.contracts.arrays import Float32
from speakerbench.engine.outcome import Outcome
from speakerbench.engine.runner import Runner
from speakerbench.errors import InputError
from speakerbench.protocol.grid import Grid
from speakerbench.protocol.protocol import Protocol
from speakerbench.results.record import Cell, RunRecord
from speakerbench.results.run import Run

_MOST_RIVALS_NAMED = 8


def selected(record: RunRecord, runner: Runner, dev: list[Protocol]) -> tuple[RunRecord, Grid]:
    """The record and the grid without the systems that lost, unless another row needs them."""
    grid = runner.graph.grid
    title, direction, figures = _dev_figures(record, runner, dev)
    losers, notes = set[str](), []
    for sweep in grid.sweeps:
        best, *rivals = sorted(sweep, key=lambda name: -direction * figures[name][0])
        if math.isinf(figures[best][0]):
            raise InputError(f'select = "dev": {best} has no {title} on dev: {figures[best][1]}')
        losers.update(rivals)
        beaten = (f"{name} ({figures[name][1]})" for name in rivals[:_MOST_RIVALS_NAMED])
        notes.append(
            f"{best} was chosen on the dev trials by its mean {title} ({figures[best][1]}), from "
            f"{len(sweep):,} systems. The next were {', '.join(beaten)}."
        )
    losers -= {grid.baseline.get("system", ""), *(n for f in grid.fusions for n in f.systems)}
    systems = tuple(system for system in record.systems if system.name not in losers)
    baseline = record.baseline
    for kind, label in baseline.items():
        if kind != "system" and all(getattr(system, kind) != label for system in systems):
            baseline = {}
            notes.append(f"The baseline, {label}, was not chosen.")
    update = {"systems": systems, "baseline": baseline, "notes": (*record.notes, *notes)}
    kept = [system for system in grid.systems if system.name not in losers]
    return record.model_copy(update=update), replace(grid, systems=kept)


def _dev_figures(
    record: RunRecord, runner: Runner, dev: list[Protocol]
) -> tuple[str, int, dict[str, tuple[float, str]]]:
    """The ranking metric's title and direction, and each candidate's mean, also in words.

    The mean is over protocols and conditions. A candidate that lacks any of them comes last.
    """
    from speakerbench.stats.cells import Evaluator
    from speakerbench.stats.metrics import metrics_of

    grid = runner.graph.grid
    candidates = [system for system in grid.systems if system.name in grid.chosen_on_dev]
    rivals = replace(grid, systems=candidates, fusions=[])
    found: dict[str, list[float | str]] = {system.name: [] for system in candidates}
    for protocol in dev:
        outcome = Outcome(runner, replace(protocol, dev=protocol), rivals)
        trials = protocol.trials()
        evaluator = Evaluator.of(trials, metrics_of(metric_records(grid.metrics)).values())
        metric = next(iter(evaluator.metrics.values()))
        cells = record.model_copy(update={"cells": tuple(outcome.cells.values())})
        run = Run(cells, {protocol.label: trials}, partial(_scores, outcome), ())
        for cell in with_measurements(run, grid.metrics).record.cells:
            if cell.status != "ok":
                found[cell.system].append(cell.reason)
                continue
            measured = evaluator.measure(run.scores(cell), cell.llr, cell.metrics)
            estimate = measured.estimates.get(metric.name)
            found[cell.system].append(estimate.value if estimate else measured.lacking[metric.name])

    def mean(values: list[float | str]) -> tuple[float, str]:
        if reasons := [value for value in values if isinstance(value, str)]:
            return -metric.direction * math.inf, reasons[0]
        value = fmean(map(float, values))
        return value, f"{value:.2%}" if metric.percent else f"{value:.4g}"

    return metric.title, metric.direction, {name: mean(values) for name, values in found.items()}


def _scores(outcome: Outcome, cell: Cell) -> Float32:
    return outcome.scores(cell.system, cell.condition)
