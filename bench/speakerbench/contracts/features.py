"""Feature vectors with their times."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from speakerbench.contracts.arrays import Float32, Float64, read_only
from speakerbench.contracts.segments import Segments


@dataclass(frozen=True, eq=False, init=False)
class Features:
    """The feature vectors of one utterance, with their times.

    An embedding is one row for the whole utterance. No rows means that there was nothing to
    measure. `len(features)` is the number of rows.

    Args:
        vectors: A matrix with one row for each frame.
        times: The centre of each frame in seconds, in rising order.
    """

    vectors: Float32
    """A read-only float32 matrix of shape (frames, dimensions)."""
    times: Float64
    """The centre of each frame, in seconds."""

    def __init__(self, vectors: ArrayLike, times: ArrayLike) -> None:
        object.__setattr__(self, "vectors", read_only(vectors, np.float32))
        object.__setattr__(self, "times", read_only(times, np.float64))
        if self.vectors.ndim != 2 or self.times.shape != self.vectors.shape[:1]:
            raise ValueError(
                "features are a matrix with one time for each row, and these have the shapes "
                f"{self.vectors.shape} and {self.times.shape}"
            )

    @classmethod
    def empty(cls) -> "Features":
        """Return features with no rows, as for audio that is shorter than one frame."""
        return cls(np.empty((0, 0)), ())

    @classmethod
    def each_row(cls, vectors: Float32, rows: Iterable[int]) -> list["Features"]:
        """Return one `Features` for each of these `rows` of the embeddings `vectors`, uncopied."""
        shared, time = read_only(vectors, np.float32), read_only([0], np.float64)
        # Checking each of a million rows would take longer than scoring them.
        made = []
        for row in rows:
            made.append(features := object.__new__(cls))
            object.__setattr__(features, "vectors", shared[row : row + 1])
            object.__setattr__(features, "times", time)
        return made

    def within(self, speech: Segments) -> "Features":
        """Return the rows whose times lie in `speech`."""
        keep = speech.contains(self.times)
        if keep.all():
            return self
        return Features(self.vectors.compress(keep, axis=0), self.times[keep])

    def __len__(self) -> int:
        return len(self.times)


def join(parts: Sequence[Features]) -> Features:
    """Set features side by side on the first's time grid, each other by its nearest row."""
    first = parts[0]
    if len(parts) == 1:
        return first
    if not all(parts):
        return Features.empty()
    columns = [first.vectors, *(_at(part, first.times) for part in parts[1:])]
    return Features(np.concatenate(columns, axis=1), first.times)


def _at(part: Features, times: Float64) -> Float32:
    if part.times.tobytes() == times.tobytes():
        return part.vectors
    midpoints = (part.times[1:] + part.times[:-1]) / 2
    return part.vectors[midpoints.searchsorted(times)]
