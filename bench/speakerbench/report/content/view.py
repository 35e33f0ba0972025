"""One protocol's share of an analysis."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import pandas as pd

from speakerbench.report.charts.palette import STYLES
from speakerbench.results.record import ConditionRecord, Cost, ProtocolRecord
from speakerbench.stats import Analysis
from speakerbench.stats.grid import CLEAN

Row: TypeAlias = Mapping[Any, Any]
"""A row of one of the frames that `Analysis` documents."""

MOST_ROWS = 40
"""Of a table that cannot scroll."""


@dataclass(frozen=True, eq=False)
class ProtocolView:
    analysis: Analysis
    protocol: ProtocolRecord

    @property
    def metric(self) -> str:
        return self.analysis.metric(self.protocol.label)

    @property
    def metric_name(self) -> str:
        return "accuracy" if self.metric == "accuracy" else "EER"

    @property
    def metric_heading(self) -> str:
        return "Accuracy (%)" if self.metric == "accuracy" else "EER (%)"

    @property
    def pooled(self) -> tuple[str, ...]:
        return self.analysis.pooled_conditions(self.protocol.label)

    @property
    def scope(self) -> str:
        """What a system's overall figure covers."""
        if len(self.pooled) == 1:
            return under(self.pooled[0])
        return f"averaged over {len(self.pooled):,} conditions"

    @cached_property
    def board(self) -> Sequence[Row]:
        """The leaderboard, best first."""
        return self.rows(self.analysis.leaderboard)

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
        return {(row["system"], row["condition"]): row for row in self.rows(self.analysis.table)}

    @cached_property
    def conditions(self) -> Sequence[ConditionRecord]:
        labels = {label for _, label in self.cells}
        return [one for one in self.analysis.record.conditions if one.label in labels]

    @cached_property
    def costs(self) -> Mapping[str, Cost]:
        return {c.system: c for c in self.analysis.run.costs if c.protocol == self.protocol.label}

    @cached_property
    def styles(self) -> Mapping[str, int]:
        """The systems that charts name. Each keeps its colour from one chart to the next."""
        best = {row["system"] for row in self.ranked[: len(STYLES)]}
        named = (name for name in self.analysis.leaderboard["system"].unique() if name in best)
        return {name: at for at, name in enumerate(named)}

    def rows(self, frame: pd.DataFrame) -> Sequence[Row]:
        return frame[frame["protocol"] == self.protocol.label].to_dict("records")

    def apart(self, row: Row) -> bool:
        """Whether a leaderboard row is in a second ranking, as its cohort flatters it."""
        return (
            self.metric == "eer" and row["score_norm"] == "cohort" != self.ranked[0]["score_norm"]
        )

    def estimate(self, row: Row | None) -> tuple[float, float, float]:
        """A row's ranking metric and its interval."""
        if row is None:
            return (float("nan"),) * 3
        return row[self.metric], row[f"{self.metric}_low"], row[f"{self.metric}_high"]

    def file_name(self, stem: str) -> str:
        protocols = self.analysis.record.protocols
        if len(protocols) == 1:
            return stem
        words = re.findall("[a-z0-9]+", self.protocol.label.lower()[:60])
        return "-".join([stem, str(protocols.index(self.protocol) + 1), *words])


def under(condition: str) -> str:
    return "on clean audio" if condition == CLEAN else f"under {condition}"


def views_of(analysis: Analysis) -> list[ProtocolView]:
    return [ProtocolView(analysis, protocol) for protocol in analysis.record.protocols]
