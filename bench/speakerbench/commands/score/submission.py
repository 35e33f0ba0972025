"""Another toolkit's scores, and what its user says of them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from speakerbench.contracts.arrays import Mask
from speakerbench.contracts.corpus import TrialList
from speakerbench.errors import InputError
from speakerbench.io.names import name_finder
from speakerbench.io.tables import read_lines
from speakerbench.results.record import ScoreNorm


@dataclass(frozen=True)
class Submission:
    scores: tuple[Path, ...]
    name: str = "external"
    llr: bool = False
    norm: ScoreNorm = "none"
    failed: Path | None = None
    """A list of the probes and models that the system could not score, one a line."""
    met: tuple[str, ...] = ()
    """The kinds of noise that it saw in training."""

    def __post_init__(self) -> None:
        if not 0 < len(self.name.strip()) <= 200:
            raise InputError("--name needs from 1 to 200 characters.")

    def failures(self, trials: TrialList) -> Mask | None:
        """All of a probe's trials fail, or none: to lose only its rivals would make it right."""
        if self.failed is None:
            return None
        find = name_finder(trials.names)
        has_failed, faults = np.zeros(len(trials.names), np.bool_), []
        for line, name in read_lines(self.failed):
            if (at := find(name)) >= 0:
                has_failed[at] = True
            else:
                faults.append(
                    f"{self.failed.name}, line {line}: '{name[:80]}' is in no trial. Give one "
                    "probe or model a line, as the trial list spells it."
                )
        if faults:
            raise InputError(*faults)
        return np.asarray(has_failed[trials.enrol] | has_failed[trials.test])
