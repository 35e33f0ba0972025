"""Turns frame features into a few long vectors, for classifiers that need one a sample."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

import speakerbench as sb

# A spread this far below a column's size is float32 rounding.
_ROUNDING = 1e-6
# Likewise the spread of chunk means that mean normalisation has made zero, against the frames'.
_NORMALISED_AWAY = 1e-3


@dataclass(frozen=True)
class Pooling:
    """Means and deviations over chunks of about `chunk_frames` rows.

    After mean normalisation the means alone would say nothing. With `chunk_frames` at 0 each
    row stands for a chunk or a whole utterance already, and passes as it is.
    """

    chunk_frames: int

    @classmethod
    def suited_to(cls, examples: Sequence[sb.Example], chunk_seconds: float) -> "Pooling":
        """Decided once from enrolment, since a very short probe has one row of frames too."""
        times = max((example.features.times for example in examples), key=len)
        if len(times) < 2:
            return cls(0)
        hop = max(float(np.median(np.diff(times))), 1e-4)
        # Embeddings of a long recording's parts are no frames: most utterances have only one.
        return cls(0 if hop > chunk_seconds else max(2, round(chunk_seconds / hop)))

    def chunks(self, features: sb.Features) -> sb.Float64:
        """One row for each chunk. The chunks are equally long, and there is at least one."""
        if not self.chunk_frames:
            return features.vectors.astype(np.float64)
        return _moments(features.vectors, max(1, round(len(features) / self.chunk_frames)))

    def labelled(self, groups: Iterable[Sequence[sb.Example]]) -> tuple[sb.Float64, sb.Indices]:
        """The chunks of all the examples, and the position of each one's group."""
        parts = [np.concatenate([self.chunks(each.features) for each in group]) for group in groups]
        return np.concatenate(parts), np.repeat(np.arange(len(parts)), list(map(len, parts)))

    def varying_columns(self, samples: sb.Float64) -> sb.Indices:
        """Those with more than rounding errors, which standardised would weigh as much as any."""
        sizes = abs(samples).mean(0)
        floors = _ROUNDING * sizes
        if self.chunk_frames:
            half = len(sizes) // 2
            floors[:half] += _NORMALISED_AWAY * sizes[half:]
        return np.flatnonzero(samples.std(0) > floors)


def _moments(vectors: sb.Float32, chunks: int) -> sb.Float64:
    edges = np.arange(chunks + 1) * len(vectors) // chunks
    starts, sizes = edges[:-1], np.diff(edges)
    # About each chunk's first row, so that a constant column has a deviation of exactly 0.
    firsts = vectors[starts].astype(np.float64)
    steps = vectors - firsts.repeat(sizes, axis=0)
    shifts, squares = (np.add.reduceat(part, starts) / sizes[:, None] for part in (steps, steps**2))
    return np.hstack((firsts + shifts, np.sqrt(np.maximum(0, squares - shifts**2))))
