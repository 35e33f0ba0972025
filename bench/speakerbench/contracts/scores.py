"""What a normaliser works on."""

from collections.abc import Mapping
from dataclasses import dataclass

from speakerbench.contracts.arrays import Float64


@dataclass(frozen=True, eq=False)
class Scores:
    """The scores of some trials, and what is known of the two sides of each trial."""

    values: Float64
    """One finite score for each trial."""
    model: Mapping[str, Float64]
    """Measures of each trial's model, by name.

    They are `duration` in seconds where it is known, the `magnitude` of an embedding, and whatever
    this normaliser or an earlier one has summarised from the cohort.
    """
    probe: Mapping[str, Float64]
    """The same measures of each trial's probe."""
