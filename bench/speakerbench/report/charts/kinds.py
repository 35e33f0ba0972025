"""What a chart shows, with nothing about where it goes on the paper."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike


@dataclass(frozen=True)
class Axis:
    """`percent` and `probit` take fractions and print percentages."""

    label: str
    scale: Literal["linear", "percent", "log", "probit"] = "linear"
    limits: tuple[float, float] | None = None
    """Left to right, or bottom to top. By default they fit the data."""

    def text(self, value: float) -> str:
        shown = 100 * value if self.scale in ("percent", "probit") else value
        return f"{round(float(f'{shown:.4g}'), 9):zg}".replace("-", "−")


@dataclass(frozen=True, eq=False)
class Series:
    """Points, with a band from `low` to `high`. A NaN leaves a gap."""

    name: str
    x: ArrayLike
    y: ArrayLike
    low: ArrayLike | None = None
    high: ArrayLike | None = None
    style: int | None = 0
    """Picks a colour, marker and dash. None is grey, for a crowd that has no legend."""
    marked: Mapping[str, int] = field(default_factory=dict)
    """By each of the chart's `marks`, the point that has it."""


@dataclass(frozen=True)
class Plot:
    title: str
    series: Sequence[Series]


@dataclass(frozen=True)
class LineChart:
    """Plots side by side, which share their axes and legend."""

    x: Axis
    y: Axis
    plots: Sequence[Plot]
    joined: bool = True
    """If false, the points stand alone and their intervals are bars."""
    markers: bool = True
    marks: Sequence[str] = ()
    """Names of up to two special points of each series, such as a DET curve's EER."""

    @property
    def legend(self) -> dict[str, int | None]:
        """The style of each named series, and one entry for the crowd."""
        series = [one for plot in self.plots for one in plot.series]
        named = {one.name: one.style for one in series if one.style is not None}
        legend: dict[str, int | None] = dict(sorted(named.items(), key=lambda entry: entry[1]))
        if crowd := len({one.name for one in series} - set(named)):
            legend["1 other" if crowd == 1 else f"{crowd:,} others"] = None
        return legend


@dataclass(frozen=True)
class IntervalRow:
    name: str
    value: float
    low: float
    high: float
    text: str = ""
    """The value as it should be printed."""
    subject: str = ""
    """Whose selection shows it on the page, if that is not its name."""


@dataclass(frozen=True)
class IntervalChart:
    """Estimates in titled groups, on one axis."""

    axis: Axis
    groups: Sequence[tuple[str, Sequence[IntervalRow]]]
    reference: float | None = None


class RankingChart(IntervalChart):
    """Twice as wide, with one line to a row, and each group under the last."""


@dataclass(frozen=True, eq=False)
class HeatChart:
    """`values[row, column]` as shades. They are fractions, and NaN is a missing one."""

    label: str
    rows: Sequence[str]
    columns: Sequence[str]
    values: ArrayLike
    limits: tuple[float, float] = (0.0, 1.0)
    """The values of the palest and the darkest shade."""
    row_title: str = ""
    column_title: str = ""
    blank_zeros: bool = False


Chart: TypeAlias = LineChart | IntervalChart | HeatChart


def confusion_chart(speakers: Sequence[str], counts: ArrayLike) -> HeatChart:
    """Shade `counts[true, chosen]` by each row's share. A further last column is "no answer"."""
    table = np.asarray(counts, dtype=np.float64)
    shares = table / np.maximum(table.sum(axis=1, keepdims=True), 1)
    return HeatChart(
        "Share of the speaker's probes (%)",
        speakers,
        [*speakers, "no answer"][: table.shape[1]],
        shares,
        row_title="True speaker",
        column_title="Chosen speaker",
        blank_zeros=True,
    )
