"""The trials of one protocol, which all its cells share."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from speakerbench.contracts.arrays import Mask


@dataclass(frozen=True, eq=False)
class Trials:
    """Pairs of a probe and a model, sorted by probe. Every probe has at least one.

    A cell's scores are one float32 for each pair, in this order. A failed probe has minus infinity
    in all its pairs, and so has a model without speech. Repeats are further probes and models of
    the same speakers. The order depends on content alone, so two runs with one trials fingerprint
    pair up by position.
    """

    speakers: NDArray[np.str_]
    models: NDArray[np.str_]
    model_speaker: NDArray[np.int32]
    """For each model, a position in `speakers`."""
    probes: NDArray[np.str_]
    probe_speaker: NDArray[np.int32]
    """For each probe, a position in `speakers`."""
    probe: NDArray[np.int32]
    """For each pair, a position in `probes`."""
    model: NDArray[np.int32]
    """For each pair, a position in `models`."""
    target: Mask
    """For each pair, whether it is one speaker. A probe with no target is an unknown voice."""
    identification: bool
    """Whether each probe meets all its candidates. False for a trial list: there is no accuracy."""
