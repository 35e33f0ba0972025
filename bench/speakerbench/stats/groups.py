"""The rows of `groups.csv`: each metric for each group, and the gap between the groups."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from speakerbench.cache.keys import array_key
from speakerbench.contracts.arrays import Float32, Indices
from speakerbench.results.attributes import Grouping
from speakerbench.results.record import Cell
from speakerbench.results.run import Run
from speakerbench.results.trials import Trials
from speakerbench.stats.cells import CellMeasures, Evaluator
from speakerbench.stats.comparisons import POOLED, Row
from speakerbench.stats.estimates import Estimate, mean_of
from speakerbench.stats.gaps import clearest_gap
from speakerbench.stats.grid import CellGrid
from speakerbench.stats.membership import Membership, among
from speakerbench.stats.metrics import RunMetric, metrics_of
from speakerbench.stats.mistakes import eer_threshold
from speakerbench.stats.table import interval_columns
from speakerbench.stats.verification import DCF_PRIORS

FEWEST_SPEAKERS, FEWEST_TRIALS = 5, 20
"""A group with fewer speakers, or target trials, is too small to judge."""

_NAMES = "by", "group", "protocol", "system", "condition", "sides"
_COUNTS = "speakers", "trials", "targets", "nontargets"
_COMPANIONS = "top5", "speaker_accuracy", *DCF_PRIORS, "min_cllr", "cllr"
_AT_THRESHOLD = "threshold", "false_matches", "false_match_rate", "misses", "miss_rate"
_ERROR_COUNTS = "false_matches", "misses"
_GAP = "gap_metric", "gap_higher", "gap_lower", "gap", "gap_low", "gap_high", "gap_p_value"


@dataclass(frozen=True, eq=False)
class Subset:
    """Some of a protocol's pairs."""

    pairs: Indices
    evaluator: Evaluator

    @cached_property
    def stored_as(self) -> dict[str, str]:
        """For each plugin's metric, the name under which a cell keeps its value on these pairs.

        It follows the pairs, so a group that is drawn anew never finds another's value.
        """
        own = (name for name, metric in self.evaluator.metrics.items() if not metric.formula)
        return {name: f"{name} among {array_key(self.pairs)}" for name in own}


@dataclass(frozen=True, eq=False)
class _Group:
    name: str
    subsets: Sequence[Subset]
    """Its trials for verification, and then those for identification, where there are any."""
    description: Row

    def measure(self, cell: Cell, scores: Float32, threshold: float) -> CellMeasures:
        estimates: dict[str, Estimate] = {}
        columns = {"threshold": threshold}
        for each in self.subsets:
            stored = {m: cell.metrics[x] for m, x in each.stored_as.items() if x in cell.metrics}
            found = each.evaluator.measure(own := scores[each.pairs], cell.llr, stored)
            estimates |= found.estimates
            columns |= {name: found.columns[name] for name in _COMPANIONS if name in found.columns}
            if not each.evaluator.trials.identification:
                columns |= _errors_at(threshold, own, each.evaluator.trials)
        return CellMeasures(estimates, columns)

    def all_wrong(self) -> CellMeasures:
        worst = (each.evaluator.all_wrong() for each in self.subsets)
        return CellMeasures({name: e for own in worst for name, e in own.items()}, {})


def group_subsets(trials: Trials, metrics: Collection[RunMetric]) -> list[Subset]:
    """Those of every group that the run was asked for."""
    groups = (group for x in trials.by for group in _groups(trials, Grouping.parse(x), metrics))
    return [subset for group in groups for subset in group.subsets]


def groups_table(
    run: Run, grids: Mapping[str, CellGrid], by: Sequence[str] | None = None
) -> pd.DataFrame:
    """For the groupings that the run was asked for, or else for `by`."""
    rows: list[Row] = []
    for label, grid in grids.items():
        trials = run.trials[label]
        groupings = map(Grouping.parse, trials.by if by is None else by)
        families = {x.label: list(_groups(trials, x, grid.metrics.values())) for x in groupings}
        for system in grid.systems if families else ():
            rows += _system_rows(run, grid, system, families)
    as_asked = list(dict.fromkeys(row["by"] for row in rows))
    rows.sort(key=lambda row: as_asked.index(row["by"]))
    metrics = [column for m in metrics_of(run.record.metrics).values() for column in m.columns]
    columns = *_NAMES, *_COUNTS, "too_small", *metrics, *_COMPANIONS, *_AT_THRESHOLD, *_GAP
    table = pd.DataFrame(rows, columns=list(dict.fromkeys(columns)))
    return table.astype(dict.fromkeys((*_COUNTS, *_ERROR_COUNTS), "Int64"))


def _groups(trials: Trials, grouping: Grouping, metrics: Collection[RunMetric]) -> Iterator[_Group]:
    membership = Membership.of(trials, grouping)
    members = membership.pairs(trials), membership.pairs(trials, by_probe=True)
    for name, pairs, probes_pairs in zip(membership.names, *members, strict=True):
        subsets = [Subset(pairs, Evaluator.of(among(trials, pairs, False), metrics))]
        if trials.identification:
            ranking = [metric for metric in metrics if metric.identification]
            evaluator = Evaluator.of(among(trials, probes_pairs, True), ranking)
            subsets.append(Subset(probes_pairs, replace(evaluator, verifier=None)))
        own, targets = subsets[-1].evaluator.trials, int(trials.target[pairs].sum())
        tested = np.zeros(len(own.probes), np.bool_)
        tested[own.probe[own.target]] = True
        counted = own.distinct(tested) if trials.identification else len(pairs)
        speakers = len(np.unique(own.probe_speaker[tested]))
        enough = counted if trials.identification else min(targets, len(pairs) - targets)
        description: Row = {
            "by": grouping.label,
            "group": name,
            "sides": "probe" if membership.model_group is None else "both",
            "speakers": speakers,
            "trials": counted,
            "targets": targets,
            "nontargets": len(pairs) - targets,
            "too_small": speakers < FEWEST_SPEAKERS or enough < FEWEST_TRIALS,
        }
        yield _Group(name, subsets, description)


def _system_rows(
    run: Run, grid: CellGrid, system: str, families: Mapping[str, Sequence[_Group]]
) -> Iterator[Row]:
    """Each cell's scores are read once, for all the groupings."""
    groups = [group for family in families.values() for group in family]
    found: dict[str, dict[_Group, CellMeasures]] = {}
    for label in grid.conditions:
        if (system, label) in grid.measured:
            scores = run.scores(cell := grid.cells[system, label])
            threshold = eer_threshold(scores, run.trials[grid.protocol].target)
            found[label] = {group: group.measure(cell, scores, threshold) for group in groups}
    if system in grid.ranked and len(grid.pooled) > 1:
        pooled = {
            group: _pooled(
                [found[c][group] if c in found else group.all_wrong() for c in grid.pooled]
            )
            for group in groups
        }
        found = {POOLED: pooled} | found
    for family in families.values():
        for label, measures in found.items():
            shared = _gap_columns(grid.metric, {group: measures[group] for group in family})
            shared |= {"protocol": grid.protocol, "system": system, "condition": label}
            for group in family:
                row = group.description | shared | dict(measures[group].columns)
                for name, estimate in measures[group].estimates.items():
                    row |= interval_columns(name, estimate)
                yield row


def _pooled(cells: Sequence[CellMeasures]) -> CellMeasures:
    """As on the leaderboard, the mean over conditions, in which a failed cell is all wrong."""
    estimates = {
        name: mean_of([cell.estimates[name] for cell in cells])
        for name in cells[0].estimates
        if all(
            name in cell.estimates and math.isfinite(cell.estimates[name].value) for cell in cells
        )
    }
    columns = {
        name: sum(cell.columns.get(name, math.nan) for cell in cells)
        / (1 if name in _ERROR_COUNTS else len(cells))
        for name in cells[0].columns.keys() - {"threshold"}
    }
    return CellMeasures(estimates, columns)


def _errors_at(threshold: float, scores: Float32, trials: Trials) -> dict[str, float]:
    columns: dict[str, float] = {}
    accepted = scores >= threshold
    for count, rate, wrong in (
        ("false_matches", "false_match_rate", accepted[~trials.target]),
        ("misses", "miss_rate", ~accepted[trials.target]),
    ):
        columns |= {count: int(wrong.sum()), rate: float(wrong.mean()) if len(wrong) else math.nan}
    return columns


def _gap_columns(ranking: str, measures: Mapping[_Group, CellMeasures]) -> Row:
    """In the metric that ranks or, if the groups lack it, in the first that they have."""
    held = [name for own in measures.values() for name in own.estimates]
    metric = ranking if ranking in held or not held else held[0]
    judged = {
        group.name: estimate
        for group, own in measures.items()
        if not group.description["too_small"] and (estimate := own.estimates.get(metric))
    }
    gap = clearest_gap(judged)
    if gap is None:
        return {"gap_metric": metric, "gap_higher": "", "gap_lower": ""}
    values = metric, gap.higher, gap.lower, gap.value, gap.low, gap.high, gap.p_value
    return dict(zip(_GAP, values, strict=True))
