"""A board's standings, and the words and digits that every part of its site shares."""

from dataclasses import dataclass
from functools import cached_property

from speakerbench.report.tables import TableEntry
from speakerbench.report.wording import listed, metric_text, rate_entry
from speakerbench.stats.entries import Entry, FrozenSuite
from speakerbench.stats.metrics import (
    INDEPENDENT,
    T_NORMED,
    TRAINED_ON_EVALUATED,
    RunMetric,
    metrics_of,
)
from speakerbench.stats.standings import Standing, Standings

MARKS = {INDEPENDENT: "", TRAINED_ON_EVALUATED: "†", T_NORMED: "‡"}


@dataclass(frozen=True, eq=False)
class BoardView:
    standings: Standings

    @property
    def suite(self) -> FrozenSuite:
        return self.standings.board.suite

    @cached_property
    def entries(self) -> dict[str, Entry]:
        """By name, in the overall order, and then the incomplete ones."""
        named = {entry.name: entry for entry in self.standings.board.entries}
        return {name: named[name] for name in (*self.standings.overall, *self.standings.incomplete)}

    @cached_property
    def rankings(self) -> dict[str, list[Standing]]:
        """The overall rankings, by their titles. That of the unbiased entries has none."""
        found: dict[str, list[Standing]] = {}
        for own in self.standings.overall.values():
            apart = f"Ranked apart: {own.ranked_among}" * (own.ranked_among != INDEPENDENT)
            found.setdefault(apart, []).append(own)
        return found

    @cached_property
    def metric(self) -> RunMetric:
        """Errors are percentages if every task's metric is one."""
        percent = all(task.metric.percent for task in self.suite.tasks)
        return RunMetric(name="error", title="mean error", lowest=0, percent=percent)

    @cached_property
    def task_metrics(self) -> dict[str, RunMetric]:
        """By task, with the titles that a run's report gives them."""
        return {t.name: metrics_of([t.metric])[t.metric.name] for t in self.suite.tasks}

    @property
    def definition(self) -> str:
        """What an error is, in this suite."""
        terms: dict[str, None] = {}
        for metric in self.task_metrics.values():
            best = f"{100 * metric.best:g}%" if metric.percent else f"{metric.best:g}"
            pair = (best, metric.title) if metric.higher_is_better else (metric.title, best)
            is_error = not (metric.higher_is_better or metric.best)
            terms[metric.title if is_error else " minus ".join(pair)] = None
        return f"A task's error is {', or '.join(terms)}, averaged over its conditions."

    @property
    def decimals(self) -> int:
        return 2 if self.metric.percent else 4

    @property
    def unit(self) -> str:
        return " (%)" * self.metric.percent

    def text(self, error: float, sign: str = "") -> str:
        return metric_text(error, self.metric, sign, self.decimals)

    def error_entry(self, own: Standing) -> TableEntry:
        found, is_first = own.interval, bool(own.rank and own.rank.value == 1)
        return rate_entry(found.value, found.low, found.high, is_first, self.metric, self.decimals)

    def status(self, name: str) -> str:
        return "verified" if name in self.standings.board.verified else "self-reported"

    def flags(self, name: str) -> list[str]:
        """What may bias an entry's figures optimistically."""
        entry = self.entries[name]
        corpora = entry.trained_on(self.suite)
        norms = {
            task.run_metric.group(cell.score_norm)
            for task in self.suite.tasks
            for cell in entry.cells
            if cell.task == task.name and cell.score_norm != "none"
        }
        return [
            *(f"{mark} {group}" for group, mark in MARKS.items() if mark and group in norms),
            *[f"trained on {listed(corpora, 4)}"] * bool(corpora),
            *["training data unknown"] * entry.has_unknown_training_data,
            *["noise seen in training"] * any(cell.seen_in_training for cell in entry.cells),
        ]


def rank_range(own: Standing) -> str:
    ends = (own.rank.best, own.rank.worst) if own.rank else ()
    return "–".join(map(str, dict.fromkeys(ends)))


def rank_text(own: Standing) -> str:
    return f"{own.rank.value}{MARKS[own.ranked_among]}" if own.rank else ""
