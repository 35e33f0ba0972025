"""Packet loss, with no concealment."""

import math
from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np

import speakerbench as sb
from speakerbench_plugins.limits import Bounded, Share, Within


@dataclass(frozen=True)
class Dropout(Bounded):
    """Silence each packet of `packet_ms` with the probability `share`, 0.1 being a tenth.

    A packet that is lost at one share is lost at every higher share too.
    """

    name: ClassVar[str] = "dropout"
    share: Share = 0.1
    packet_ms: Annotated[float, Within(1, 10_000)] = 20.0

    def corrupt(self, audio: sb.Audio, rng: np.random.Generator) -> sb.Audio:
        count, packet = len(audio.samples), round(self.packet_ms * audio.sample_rate / 1000)
        lost = rng.random(math.ceil(count / packet)) < self.share
        return audio.with_samples(np.where(lost.repeat(packet)[:count], 0, audio.samples))


@sb.hookimpl
def speakerbench_corruptors() -> list[type[sb.Corruptor]]:
    return [Dropout]
