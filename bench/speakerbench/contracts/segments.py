"""Stretches of time, such as the speech that a VAD finds."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from speakerbench.contracts.arrays import Float64, Mask, Seconds, read_only


@dataclass(frozen=True, eq=False, init=False)
class Segments:
    """Stretches of time, such as the speech that a VAD finds.

    Iterating gives `(start, end)` pairs, and `len(segments)` is their number. A segment includes
    its start and excludes its end.

    Args:
        bounds: `(start, end)` pairs in seconds, in any order. Those that overlap are merged.
    """

    bounds: Float64
    """A read-only array of shape (segments, 2), in seconds and sorted."""

    def __init__(self, bounds: ArrayLike = ()) -> None:
        pairs = np.asarray(bounds, np.float64)
        if pairs.size == 0:
            pairs = np.empty((0, 2))
        if pairs.ndim != 2 or pairs.shape[1] != 2:
            raise ValueError(f"segments are (start, end) pairs, not an array of {pairs.shape}")
        if not np.isfinite(pairs).all():
            raise ValueError("segments must be finite, and these hold NaN or infinity")
        edges = pairs.ravel()
        if not (edges[1:] > edges[:-1]).all():
            pairs = _merged(pairs)
        object.__setattr__(self, "bounds", read_only(pairs, np.float64))

    @classmethod
    def from_frames(cls, keep: ArrayLike, hop: Seconds, start: Seconds = 0.0) -> "Segments":
        """Make segments from a decision for each frame.

        Args:
            keep: Whether each frame is speech.
            hop: The time from one frame to the next. Frame `i` lasts that long.
            start: The time at which frame 0 starts.

        Returns:
            One segment for each run of kept frames.
        """
        padded = np.concatenate(([False], np.asarray(keep, np.bool_), [False]))
        edges = np.flatnonzero(padded[1:] != padded[:-1])
        return cls((start + edges * hop).reshape(-1, 2))

    @property
    def seconds(self) -> Seconds:
        """The total duration of the segments."""
        return float((self.bounds[:, 1] - self.bounds[:, 0]).sum())

    def contains(self, times: ArrayLike) -> Mask:
        """Return whether each of `times`, in seconds, lies in a segment."""
        edges_passed = self.bounds.ravel().searchsorted(np.asarray(times, np.float64), "right")
        return np.asarray(edges_passed & 1, np.bool_)

    def __len__(self) -> int:
        return len(self.bounds)

    def __iter__(self) -> Iterator[tuple[Seconds, Seconds]]:
        return ((start, end) for start, end in self.bounds.tolist())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Segments) and np.array_equal(self.bounds, other.bounds)

    def __hash__(self) -> int:
        return hash(self.bounds.tobytes())


def _merged(pairs: Float64) -> Float64:
    if (pairs[:, 1] < pairs[:, 0]).any():
        raise ValueError("a segment ends before it starts")
    pairs = pairs[pairs[:, 1] > pairs[:, 0]]
    if not len(pairs):
        return pairs
    pairs = pairs[np.argsort(pairs[:, 0])]
    reach = np.maximum.accumulate(pairs[:, 1])
    gap = pairs[1:, 0] > reach[:-1]
    return np.column_stack((pairs[np.append(True, gap), 0], reach[np.append(gap, True)]))
