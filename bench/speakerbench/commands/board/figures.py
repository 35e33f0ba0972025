"""What an entry keeps of a run: each speaker's part in every figure, and no score."""

from collections.abc import Iterator

import numpy as np

from speakerbench.commands.board.paths import message_without_folders
from speakerbench.results.attributes import Grouping
from speakerbench.results.run import Run
from speakerbench.stats.cells import Evaluator, measure
from speakerbench.stats.entries import EntryCell, EntryGroup, FrozenTask, TaskEstimate
from speakerbench.stats.estimates import mean_of
from speakerbench.stats.grid import has_met
from speakerbench.stats.membership import Membership, among


def entry_cells(task: FrozenTask, run: Run) -> Iterator[EntryCell]:
    """`run` has one system and one protocol."""
    (system,), (measured,) = run.record.systems, measure(run).values()
    for cell in run.record.cells:
        found = measured.cells.get((system.name, cell.condition))
        status, estimate = cell.status, None
        reason = cell.reason or next((f"{x.method}: {x.message}" for x in cell.faults), "")
        if found and task.metric.name in found.estimates:
            estimate = TaskEstimate.whole(found.estimates[task.metric.name])
        elif found:
            status, reason = "not_applicable", found.lacking.get(task.metric.name, "")
        yield EntryCell(
            task=task.name,
            condition=cell.condition,
            status=status,
            reason=message_without_folders(reason)[:500],
            score_norm=cell.score_norm,
            seen_in_training=has_met(system, cell.condition),
            estimate=estimate,
        )


def entry_groups(task: FrozenTask, run: Run) -> Iterator[EntryGroup]:
    """There are none where a cell has no scores, or where the metric is a plugin's own."""
    (trials,), metric, cells = run.trials.values(), task.run_metric, run.record.cells
    if not metric.formula or any(cell.status != "ok" for cell in cells):
        return
    for by in task.groups:
        membership = Membership.of(trials, Grouping.parse(by))
        members = membership.pairs(trials, by_probe=metric.identification)
        for name, pairs in zip(membership.names, members, strict=True):
            evaluator = Evaluator.of(among(trials, pairs, metric.identification), [metric])
            found = [evaluator.measure(run.scores(x)[pairs], x.llr).estimates for x in cells]
            if all(found):
                mean = TaskEstimate.whole(mean_of([own[metric.name] for own in found]))
                yield EntryGroup(task=task.name, by=by, group=name, estimate=mean)


def cost_of(runs: list[Run]) -> float | None:
    """Processor seconds for an hour of test audio, with each task weighted by its audio."""
    costs, seconds = [], []
    for run in runs:
        for cost in run.costs:
            if (durations := run.trials[cost.protocol].probe_details.seconds) is not None:
                costs.append(cost.seconds_per_hour)
                seconds.append(float(durations.sum()))
    return float(f"{np.average(costs, weights=seconds):.3g}") if costs else None
