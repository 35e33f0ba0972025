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


def tally(truth: Segments, found: Segments, seconds: Seconds) -> Tally:
    """Whatever lies outside the recording counts for nothing."""
    edges = np.concatenate(([0.0, seconds], truth.bounds.ravel(), found.bounds.ravel()))
    edges = np.unique(edges.clip(0.0, seconds))
    lengths, spoken, kept = np.diff(edges), truth.contains(edges[:-1]), found.contains(edges[:-1])
    parts = spoken, ~spoken, spoken & ~kept, ~spoken & kept
    return Tally(*(float(lengths[part].sum()) for part in parts))
