"""The condition that changes nothing."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

import speakerbench as sb


@dataclass(frozen=True)
class Clean:
    """Leave the audio as it was recorded."""

    name: ClassVar[str] = "clean"

    def corrupt(self, audio: sb.Audio, rng: np.random.Generator) -> sb.Audio:
        return audio


@sb.hookimpl
def speakerbench_corruptors() -> list[type[sb.Corruptor]]:
    return [Clean]
