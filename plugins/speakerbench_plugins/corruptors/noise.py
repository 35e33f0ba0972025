"""Recorded noise.

It stands in for the noisy places of Rudramurthy, Pathak, Prasad and Kumaraswamy, "Speaker
Identification Using Empirical Mode Decomposition-Based Voice Activity Detection Algorithm under
Realistic Conditions", 2014, doi:10.1515/jisys-2013-0089.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

import numpy as np

import speakerbench as sb
from speakerbench_plugins.corruptors.recordings import (
    DrawsOnRecordings,
    Portions,
    portions_of,
    random_stretch,
)
from speakerbench_plugins.corruptors.snr import Level, Snr, add_noise


@dataclass(frozen=True)
class Noise(DrawsOnRecordings):
    """Add a stretch of a recording from `folder`, at `snr` dB (10 if left out).

    `folder` may be one file. `set` names a free collection to download instead, such as
    "musan_noise". Probes hear the first two thirds of each recording, and enrolment the rest.
    """

    name: ClassVar[str] = "noise"
    folder: Path | None = None
    snr: Snr = None
    level: Level = "file"
    set: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self._source:
            raise ValueError('name the recordings, as in noise(folder="...") or noise(set="...")')

    def corrupt(self, audio: sb.Audio, rng: np.random.Generator) -> sb.Audio:
        return self._add_one_of(self._portions(audio).probes, audio, rng)

    def for_enrolment(self) -> sb.Corruptor:
        return _EnrolmentNoise(self)

    def _portions(self, audio: sb.Audio) -> Portions:
        return portions_of(self._files, audio.sample_rate)

    def _add_one_of(
        self, sounds: Sequence[sb.Float32], audio: sb.Audio, rng: np.random.Generator
    ) -> sb.Audio:
        stretch = random_stretch(sounds, len(audio.samples), rng)
        return add_noise(audio, stretch, self.snr, self.level)


@dataclass(frozen=True)
class _EnrolmentNoise:
    name: ClassVar[str] = Noise.name
    noise: Noise

    def corrupt(self, audio: sb.Audio, rng: np.random.Generator) -> sb.Audio:
        return self.noise._add_one_of(self.noise._portions(audio).enrolment, audio, rng)


@sb.hookimpl
def speakerbench_corruptors() -> list[type[sb.Corruptor]]:
    return [Noise]
