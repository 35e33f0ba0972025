"""Panels that a method may add to `speakerbench show`. Time in seconds runs along each."""

from dataclasses import dataclass
from typing import TypeAlias

from numpy.typing import ArrayLike

from speakerbench.contracts.arrays import Seconds


@dataclass(frozen=True, eq=False)
class Curves:
    """A panel of curves over time, drawn one above another."""

    title: str
    """The panel's heading."""
    times: ArrayLike
    """The time of each column of `values`, in seconds."""
    values: ArrayLike
    """One row for each curve."""
    labels: tuple[str, ...] = ()
    """A name for each curve."""
    marked: int | None = None
    """The row to highlight, counted from 0."""


@dataclass(frozen=True, eq=False)
class Heatmap:
    """A panel that shows a matrix as colours, such as a spectrogram."""

    title: str
    """The panel's heading."""
    times: ArrayLike
    """The horizontal coordinates, in seconds."""
    rows: ArrayLike
    """The vertical coordinates, in `unit`."""
    values: ArrayLike
    """A matrix of shape (times, rows)."""
    unit: str = ""
    """The unit of `rows`, such as "Hz"."""


@dataclass(frozen=True, eq=False)
class Spans:
    """A panel that shows stretches of time."""

    title: str
    """The panel's heading."""
    spans: tuple[tuple[Seconds, Seconds], ...]
    """Pairs of start and end, in seconds. They may touch."""
    marked: int | None = None
    """The span to highlight, counted from 0."""


Panel: TypeAlias = Curves | Heatmap | Spans
