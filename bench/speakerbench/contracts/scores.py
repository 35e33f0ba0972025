"""What a normaliser works on."""

from collections.abc import Mapping
from dataclasses import dataclass

from speakerbench.contracts.arrays import Float64


@dataclass(frozen=True, eq=False)
class Scores:
    """The finite scores of some trials, and what is known of each trial's `model` and `probe`.

    Those two hold one value for each trial, by name: `duration` in seconds where it is known, and
    whatever this normaliser or an earlier one has summarised from the cohort.
    """

    values: Float64
    model: Mapping[str, Float64]
    probe: Mapping[str, Float64]
