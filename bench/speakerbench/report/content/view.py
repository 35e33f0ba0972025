"""One protocol's share of an analysis."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from speakerbench.contracts.arrays import Float64
from speakerbench.report.charts.kinds import Axis, Series
from speakerbench.report.charts.palette import COLOURS
from speakerbench.report.tables import BLANK, Header, TableEntry
from speakerbench.report.wording import (
    NO_SCORES,
    capitalised,
    counted,
    decimals_of,
    metric_text,
    rate_entry,
)
from speakerbench.results.record import STAGES, ConditionRecord, Cost, ProtocolRecord
from speakerbench.results.trials import Trials
from speakerbench.stats import Analysis
from speakerbench.stats.detection import Roc
from speakerbench.stats.grid import CLEAN, CellGrid
from speakerbench.stats.metrics import GROUPS, INDEPENDENT, RunMetric

Row: TypeAlias = Mapping[Any, Any]
"""A row of one of the frames that `Analysis` documents."""

MOST_ROWS = 40
"""Of a table that cannot scroll."""

ENDS = "", "_low", "_high"
"""After a column's name, for the figure and its interval."""

NARROW_BAND = ", narrow-band"
STAGE_NAMES = {s: {"vad": "VAD", "features": "feature set"}.get(s, s) for s in STAGES}


@dataclass(frozen=True, eq=False)
class ProtocolView:
    analysis: Analysis
    protocol: ProtocolRecord

    @property
    def grid(self) -> CellGrid:
        return self.analysis.grids[self.protocol.label]

    @property
    def trials(self) -> Trials:
        return self.analysis.run.trials[self.protocol.label]

    @property
    def metric(self) -> RunMetric:
        """What the protocol is ranked by."""
        return self.grid.metrics[self.grid.metric]

    @property
    def higher_is_better(self) -> bool:
        return self.metric.direction > 0

    @property
    def metric_heading(self) -> str:
        return metric_header(self.metric).heading

    @property
    def in_points(self) -> str:
        """What follows the heading of a difference in the ranking metric."""
        return " (points)" * self.metric.percent

    @property
    def is_trial_list(self) -> bool:
        return not self.trials.identification

    @property
    def knows_speakers(self) -> bool:
        """Without them there is no interval and no test."""
        return self.protocol.speakers > 0

    @cached_property
    def has_own_systems(self) -> bool:
        """Whether any system ran here, and did not come as scores or embeddings."""
        return any(row["origin"] not in ("external", "fusion") for row in self.board)

    @cached_property
    def decimals(self) -> int | None:
        """Of the ranking metric."""
        return decimals_of(self.metric, self.is_trial_list)

    def axis(self, label: str = "") -> Axis:
        """On the ranking metric's scale."""
        return Axis(label or self.metric_heading, "percent" if self.metric.percent else "linear")

    def text(self, value: float, sign: str = "%") -> str:
        """A value of the ranking metric."""
        return metric_text(value, self.metric, sign, self.decimals)

    def entry(
        self,
        row: Row,
        metric: RunMetric | None = None,
        strong: bool = False,
        decimals: int | None = None,
        column: str = "",
    ) -> TableEntry:
        """A row's figure and interval: by default in the ranking metric, and from its column."""
        metric = metric or self.metric
        value, low, high = (row.get((column or metric.name) + end, math.nan) for end in ENDS)
        decimals = decimals_of(metric, self.is_trial_list) if decimals is None else decimals
        return rate_entry(value, low, high, strong, metric, decimals)

    def cell_entry(self, system: str, condition: str, decimals: int | None = None) -> TableEntry:
        """The ranking metric, or why there is none. The best under a condition is bold."""
        cell = self.cells.get((system, condition))
        if cell is None or cell["status"] != "ok":
            return TableEntry(NO_SCORES[cell["status"]] if cell else BLANK)
        return self.entry(cell, None, self.is_best(cell), decimals)

    @property
    def size(self) -> str:
        speakers = counted(self.protocol.speakers, "speaker")
        probes = counted(self.protocol.probes, "probe")
        return f"{speakers if self.knows_speakers else 'speakers unknown'}, {probes}"

    @property
    def pooled(self) -> tuple[str, ...]:
        return self.grid.pooled

    @property
    def scope(self) -> str:
        """What a system's overall figure covers."""
        if len(self.pooled) == 1:
            return under(self.pooled[0])
        return f"averaged over {len(self.pooled):,} conditions"

    @cached_property
    def board(self) -> Sequence[Row]:
        """The leaderboard, best first."""
        return self._figures(self.analysis.leaderboard)

    @cached_property
    def ranked(self) -> Sequence[Row]:
        return [row for row in self.board if pd.notna(row["rank"])]

    @cached_property
    def rivals(self) -> Sequence[Row]:
        """The leader and those that are ranked with it."""
        return [row for row in self.ranked if not self.apart(row)]

    @cached_property
    def cells(self) -> Mapping[tuple[str, str], Row]:
        """By system and condition."""
        rows = self._figures(self.analysis.table)
        return {(row["system"], row["condition"]): row for row in rows}

    @cached_property
    def conditions(self) -> Sequence[ConditionRecord]:
        labels = {label for _, label in self.cells}
        return [one for one in self.analysis.record.conditions if one.label in labels]

    @cached_property
    def snr_sweeps(self) -> Mapping[str, Mapping[float, str]]:
        """For each kind of noise at two or more SNRs, its conditions by rising SNR."""
        found: dict[str, dict[float, str]] = {}
        for condition in self.conditions:
            if condition.snr is not None:
                found.setdefault(condition.family, {})[condition.snr] = condition.label
        return {noise: dict(sorted(own.items())) for noise, own in found.items() if len(own) > 1}

    @cached_property
    def costs(self) -> Mapping[str, Cost]:
        return {c.system: c for c in self.analysis.run.costs if c.protocol == self.protocol.label}

    @cached_property
    def styles(self) -> Mapping[str, int]:
        """The systems that charts name. Each keeps its colour from one chart to the next."""
        best = {row["system"] for row in self.ranked[: len(COLOURS)]}
        named = (name for name in self.analysis.leaderboard["system"].unique() if name in best)
        return {name: at for at, name in enumerate(named)}

    def roc(self, system: str, condition: str) -> Roc:
        scores = self.analysis.run.scores(self.grid.cells[system, condition])
        return Roc.of(scores, self.trials.target)

    def heading(self, name: str) -> str:
        """A condition's label, or a family of conditions, as it heads a figure."""
        named = (one for one in self.conditions if name in (one.label, one.family))
        return name + NARROW_BAND * any(one.narrow_band for one in named)

    def rows(self, frame: pd.DataFrame) -> Sequence[Row]:
        return frame[frame["protocol"] == self.protocol.label].to_dict("records")

    def _figures(self, frame: pd.DataFrame) -> Sequence[Row]:
        if not self.knows_speakers:
            # The analysis has the metric's whole range there, and a tie, which read as findings.
            ends = [end for metric in self.analysis.metrics.values() for end in metric.columns[1:]]
            frame = frame.assign(**dict.fromkeys(ends, math.nan), tied=False)
        return self.rows(frame)

    def bias(self, row: Row) -> str:
        """Why a row's ranking metric is optimistically biased, or "" if it is not."""
        group = self.metric.group(row["score_norm"] or "none")
        return "" if group == INDEPENDENT else group

    def apart(self, row: Row) -> bool:
        """Whether a row is in a later ranking than the leader's."""
        return self.bias(row) != self.bias(self.ranked[0])

    def is_best(self, row: Row) -> bool:
        """Whether a leaderboard row, or a cell, is the best of its column's first ranking."""
        if "condition" not in row:
            return pd.notna(row["rank"]) and row["rank"] == 1 and not self.apart(row)
        return (row["system"], row["condition"]) in self._best_cells

    @cached_property
    def _best_cells(self) -> set[tuple[str, str]]:
        metric = self.metric
        badness: dict[tuple[str, str], tuple[int, float]] = {}
        for place, cell in self.cells.items():
            if pd.notna(value := cell[metric.name]):
                group = GROUPS.index(metric.group(cell["score_norm"]))
                badness[place] = group, round(-metric.direction * value, 12)
        least = {
            label: badness[name, label]
            for name, label in sorted(badness, key=badness.__getitem__, reverse=True)
        }
        return {place for place, own in badness.items() if own == least[place[1]]}

    def estimate(self, row: Row | None) -> tuple[float, float, float]:
        """A row's ranking metric and its interval."""
        value, low, high = (row[column] if row else math.nan for column in self.metric.columns)
        return value, low, high

    def series(self, system: str, x: Sequence[float], rows: Iterable[Row | None]) -> Series:
        """The ranking metric and its interval at each of `x`, in the system's style."""
        values, lows, highs = zip(*map(self.estimate, rows), strict=True)
        return Series(system, x, values, lows, highs, self.styles.get(system))

    def values(self, systems: Iterable[str]) -> Float64:
        """The ranking metric, with a row for each system and a column for each condition."""
        cells = ([self.cells.get((name, c.label)) for c in self.conditions] for name in systems)
        return np.array([[self.estimate(cell)[0] for cell in row] for row in cells], np.float64)

    def file_name(self, stem: str) -> str:
        protocols = self.analysis.record.protocols
        if len(protocols) == 1:
            return stem
        words = re.findall("[a-z0-9]+", self.protocol.label.lower()[:60])
        return "-".join([stem, str(protocols.index(self.protocol) + 1), *words])


def metric_header(metric: RunMetric) -> Header:
    hint = f"{'Higher' if metric.direction > 0 else 'Lower'} is better"
    # A title such as minDCF keeps its own case.
    title = capitalised(metric.title) if metric.title.islower() else metric.title
    return Header(title + " (%)" * metric.percent, True, hint, metric.direction > 0)


def under(condition: str) -> str:
    return "on clean audio" if condition == CLEAN else f"under {condition}"


def views_of(analysis: Analysis) -> list[ProtocolView]:
    return [ProtocolView(analysis, protocol) for protocol in analysis.record.protocols]
