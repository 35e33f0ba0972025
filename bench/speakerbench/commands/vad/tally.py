"""How one answer stands against the labels, exact in time and with no collar."""

from typing import NamedTuple

import numpy as np

from speakerbench.contracts.arrays import Seconds
from speakerbench.contracts.segments import Segments


class Tally(NamedTuple):
    speech: Seconds
    non_speech: Seconds
    missed: Seconds
    false_alarm: Seconds


def tally(
    truth: Segments, found: Segments, seconds: Seconds, scored: Segments | None = None
) -> Tally:
    """Whatever lies outside the recording, or outside the `scored` regions, counts for nothing."""
    scored = Segments([(0.0, seconds)]) if scored is None else scored
    edges = np.concatenate([each.bounds.ravel() for each in (truth, found, scored)])
    edges = np.unique(edges.clip(0.0, seconds))
    lengths = np.diff(edges) * scored.contains(edges[:-1])
    spoken, kept = truth.contains(edges[:-1]), found.contains(edges[:-1])
    parts = spoken, ~spoken, spoken & ~kept, ~spoken & kept
    return Tally(*(float(lengths[part].sum()) for part in parts))
