"""Panels that a method may add to `speakerbench show`. Time in seconds runs along each."""

from dataclasses import dataclass
from typing import TypeAlias

from numpy.typing import ArrayLike

from speakerbench.contracts.arrays import Seconds


@dataclass(frozen=True, eq=False)
class Curves:
    """One curve for each row of `values`, stacked. The row numbered `marked` stands out."""

    title: str
    times: ArrayLike
    values: ArrayLike
    labels: tuple[str, ...] = ()
    marked: int | None = None


@dataclass(frozen=True, eq=False)
class Heatmap:
    """`values[time, row]` as colours, with `rows` the vertical coordinate in `unit`."""

    title: str
    times: ArrayLike
    rows: ArrayLike
    values: ArrayLike
    unit: str = ""


@dataclass(frozen=True, eq=False)
class Spans:
    """Stretches of time, which may touch. The one numbered `marked` stands out."""

    title: str
    spans: tuple[tuple[Seconds, Seconds], ...]
    marked: int | None = None


Panel: TypeAlias = Curves | Heatmap | Spans
