"""The trials of one protocol, which all its cells share."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from speakerbench.contracts.arrays import Float32, Mask


@dataclass(frozen=True, eq=False)
class Details:
    """What is known of each probe, or of each model's enrolment, beside its name and speaker."""

    seconds: Float32 | None = None
    """NaN where one is unknown."""
    attributes: Mapping[str, NDArray[np.str_]] = field(default_factory=dict)
    """By column, only those that were asked for. Empty text where the value is unknown, or differs
    among the utterances."""


@dataclass(frozen=True, eq=False)
class Trials:
    """Pairs of a probe and a model, sorted by probe. Every probe has at least one.

    A cell's scores are one float32 for each pair, in this order. A failed probe has minus infinity
    in all its pairs, and so has a model without speech. Repeats are further probes and models of
    the same speakers, and `original` tells which are heard again. The order depends on content
    alone, so two runs with one trials fingerprint pair up by position.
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
    """For each pair, whether it is one speaker. A probe with no target is out of set."""
    identification: bool
    """Whether each probe meets all its candidates. False for a trial list: there is no accuracy."""
    original: NDArray[np.int32] | None = None
    """For each probe, the position of the first that is the same speech. None if all differ."""
    probe_details: Details = Details()
    model_details: Details = Details()
    by: tuple[str, ...] = ()
    """The groupings to report, as `--by` spells them."""

    @property
    def originals(self) -> NDArray[np.int32]:
        """`original`, spelt out even where all probes differ."""
        return (
            np.arange(len(self.probes), dtype=np.int32) if self.original is None else self.original
        )

    def distinct(self, chosen: Mask | None = None) -> int:
        """How many probes there are, or how many are chosen, counting each once."""
        return len(np.unique(self.originals if chosen is None else self.originals[chosen]))


def originals_by_name(trials: Trials) -> NDArray[np.int32]:
    """For format 1, which did not record them: a name that returns in a later round is a repeat."""
    rounds = trials.model[trials.probe.searchsorted(trials.originals)].tolist()
    first: dict[tuple[int, str], int] = {}
    original = trials.originals.copy()
    if trials.identification:
        for at, key in enumerate(
            zip(trials.probe_speaker.tolist(), trials.probes.tolist(), strict=True)
        ):
            if rounds[earlier := first.setdefault(key, at)] != rounds[at]:
                original[at] = earlier
    return original
