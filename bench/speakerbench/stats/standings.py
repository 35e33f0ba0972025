"""Every score and rank of a board. An entry's scores and their intervals depend on no other."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from speakerbench.errors import some_of
from speakerbench.stats.entries import Board, Entry, FrozenSuite, FrozenTask, TaskEstimate
from speakerbench.stats.estimates import Estimate, Interval, mean_of
from speakerbench.stats.metrics import GROUPS, RunMetric
from speakerbench.stats.rank_intervals import MeanError, Rank, ranks

RANKED_LEVELS = "overall", "task", "kind"
COLUMNS = (
    "level", "task", "by", "name", "entry", "error", "error_low", "error_high",
    "rank", "rank_best", "rank_worst", "ranked_among", "seen_in_training",
)  # fmt: skip


@dataclass(frozen=True)
class Scope:
    """What an error is the mean over."""

    level: Literal["overall", "task", "kind", "condition", "group"]
    name: str
    task: str = ""
    """Of a condition or a group."""
    by: str = ""
    """A group's attribute."""


OVERALL = Scope("overall", "overall")


@dataclass(frozen=True, eq=False)
class Standing:
    entry: str
    error: MeanError
    interval: Interval
    ranked_among: str
    """One of `GROUPS`: the most biased of any of its cells."""
    seen_in_training: bool
    """It was trained on the noise of one of its cells."""
    rank: Rank | None = None


@dataclass(frozen=True, eq=False)
class Standings:
    board: Board
    scopes: Mapping[Scope, Mapping[str, Standing]]
    """By name and best first, the entries that have every cell of the scope."""
    incomplete: Mapping[str, str]
    """By name, why an entry has no rank anywhere."""

    @property
    def overall(self) -> Mapping[str, Standing]:
        return self.scopes[OVERALL]

    def at(self, level: str, task: str = "") -> list[Scope]:
        return [scope for scope in self.scopes if (scope.level, scope.task) == (level, task)]

    def table(self) -> pd.DataFrame:
        """One row for each scope and entry, with `COLUMNS`."""
        rows = [
            (
                *(scope.level, scope.task, scope.by, scope.name, own.entry),
                *vars(own.interval).values(),
                *(vars(own.rank).values() if own.rank else [math.nan] * 3),
                *(own.ranked_among, own.seen_in_training),
            )
            for scope, found in self.scopes.items()
            for own in found.values()
        ]
        return pd.DataFrame(rows, columns=list(COLUMNS))


def standings_of(board: Board) -> Standings:
    entries = sorted(board.entries, key=lambda entry: entry.name)
    incomplete = {e.name: why for e in entries if (why := _why_incomplete(e, board.suite))}
    cells = _cells_by_scope(board.suite)
    found: dict[Scope, list[Standing]] = {scope: [] for scope in cells}
    places = _speaker_places(board.suite)
    for entry in entries:
        for scope, standing in _scores(entry, board.suite, cells, places):
            found[scope].append(standing)
    scopes = {}
    for scope, own in found.items():
        is_ranked = scope.level in RANKED_LEVELS
        ranked = _ranked([s for s in own if is_ranked and s.entry not in incomplete])
        scopes[scope] = ranked | {s.entry: s for s in own if s.entry not in ranked}
    return Standings(board, scopes, incomplete)


def _cells_by_scope(suite: FrozenSuite) -> dict[Scope, dict[str, list[str]]]:
    """Each scope's conditions, by task."""
    cells = {OVERALL: {task.name: list(task.conditions) for task in suite.tasks}}
    for task in suite.tasks:
        whole = cells[Scope("task", task.name)] = {task.name: list(task.conditions)}
        for label, kind in task.conditions.items():
            cells.setdefault(Scope("kind", kind), {}).setdefault(task.name, []).append(label)
            cells[Scope("condition", label, task.name)] = {task.name: [label]}
        for by, groups in task.groups.items():
            cells |= {Scope("group", group, task.name, by): whole for group in groups}
    return cells


def _speaker_places(suite: FrozenSuite) -> dict[str, tuple[list[int], int]]:
    """By task, its speakers' places among all those of its corpus, and how many those are."""
    corpora: dict[str, dict[str, int]] = {task.corpus: {} for task in suite.tasks}
    for task in suite.tasks:
        for speaker in task.speakers:
            corpora[task.corpus].setdefault(speaker, len(corpora[task.corpus]))
    return {
        task.name: ([corpora[task.corpus][s] for s in task.speakers], len(corpora[task.corpus]))
        for task in suite.tasks
    }


def _scores(
    entry: Entry,
    suite: FrozenSuite,
    scopes: Mapping[Scope, Mapping[str, Sequence[str]]],
    places: Mapping[str, tuple[list[int], int]],
) -> Iterator[tuple[Scope, Standing]]:
    tasks = {task.name: task for task in suite.tasks}
    metrics = {task.name: task.run_metric for task in suite.tasks}
    cells = {(cell.task, cell.condition): cell for cell in entry.cells}
    groups = {Scope("group", g.group, g.task, g.by): g.estimate for g in entry.groups}
    errors = {
        key: _aligned(_error(cell.estimate, metrics[cell.task]), *places[cell.task])
        for key, cell in cells.items()
        if cell.estimate
    }
    for scope, labels in scopes.items():
        keys = [(task, label) for task in labels for label in labels[task]]
        if not all(key in errors for key in keys):
            continue
        if scope.level != "group":
            means = [mean_of([errors[task, label] for label in labels[task]]) for task in labels]
        elif scope in groups:
            means = [replace(_error(groups[scope], metrics[scope.task]), cells=len(keys))]
        else:
            continue
        error = _over_tasks([tasks[name] for name in labels], means)
        among = max(
            (metrics[key[0]].group(cells[key].score_norm) for key in keys), key=GROUPS.index
        )
        seen = any(cells[key].seen_in_training for key in keys)
        yield scope, Standing(entry.name, error, error.interval(), among, seen)


def _error(stored: TaskEstimate, metric: RunMetric) -> Estimate:
    """The distance from the metric's best value."""
    own = stored.in_metric(metric)
    return replace(
        own,
        value=abs(own.value - metric.best),
        deviations=-metric.direction * own.deviations,
        limits=(0.0, abs(metric.worst - metric.best)),
    )


def _aligned(estimate: Estimate, places: Sequence[int], speakers: int) -> Estimate:
    deviations = np.bincount(places, estimate.deviations, speakers)
    return replace(estimate, deviations=deviations.astype(np.float64))


def _over_tasks(tasks: Sequence[FrozenTask], errors: Sequence[Estimate]) -> MeanError:
    """Tasks have equal weight. Within a corpus, one speaker's deviations add."""
    corpora: dict[str, list[Estimate]] = {}
    for task, error in zip(tasks, errors, strict=True):
        corpora.setdefault(task.corpus, []).append(error)
    parts = [
        replace(
            mean_of(own),
            limits=(0.0, math.fsum(e.limits[1] for e in own) / len(own)),
            is_rate=all(e.is_rate for e in own),
            is_minimum=any(e.is_minimum for e in own),
        )
        for own in corpora.values()
    ]
    return MeanError(parts, [len(own) / len(tasks) for own in corpora.values()])


def _ranked(standings: Sequence[Standing]) -> dict[str, Standing]:
    ranked: dict[str, Standing] = {}
    for group in GROUPS:
        rivals = [standing for standing in standings if standing.ranked_among == group]
        rivals.sort(key=lambda standing: standing.error.value)
        found = ranks([standing.error for standing in rivals]) if rivals else []
        ranked |= {s.entry: replace(s, rank=rank) for s, rank in zip(rivals, found, strict=True)}
    return ranked


def _why_incomplete(entry: Entry, suite: FrozenSuite) -> str:
    """Each task that lacks a figure, with the first reason."""
    cells = {(cell.task, cell.condition): cell for cell in entry.cells}
    reasons = []
    for task in suite.tasks:
        own = {label: cells.get((task.name, label)) for label in task.conditions}
        lacking = [label for label, cell in own.items() if not (cell and cell.estimate)]
        if lacking:
            cell = own[lacking[0]]
            why = (cell.reason.rstrip(". ") or "no reason is given") if cell else "it was not run"
            where = f" under {some_of(lacking)}" * (len(lacking) < len(own))
            reasons.append(f"No figure for {task.name}{where}: {why}.")
    return " ".join(reasons)
