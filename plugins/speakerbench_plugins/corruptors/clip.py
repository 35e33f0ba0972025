"""Hard clipping, as from an overdriven microphone."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

import speakerbench as sb
from speakerbench_plugins.limits import Bounded, Share


@dataclass(frozen=True)
class Clipping(Bounded):
    """Flatten the loudest `share` of the samples, 0.1 being a tenth. Exact zeros do not count."""

    name: ClassVar[str] = "clip"
    share: Share = 0.1

    def corrupt(self, audio: sb.Audio, rng: np.random.Generator) -> sb.Audio:
        sizes = np.abs(audio.samples[audio.samples != 0])
        if not len(sizes):
            return audio
        last_kept = max(0, len(sizes) - 1 - round(self.share * len(sizes)))
        ceiling = np.partition(sizes, last_kept)[last_kept]
        return audio.with_samples(audio.samples.clip(-ceiling, ceiling))


@sb.hookimpl
def speakerbench_corruptors() -> list[type[sb.Corruptor]]:
    return [Clipping]
