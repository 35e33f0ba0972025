"""Audio that has been stored at a lower sample rate."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np

import speakerbench as sb
from speakerbench_plugins.limits import Bounded, Within

_USUAL_HZ = 4000
# Silence after the audio, so that the resampler's rounding cuts nothing.
_PADDING_SECONDS = 0.1


@dataclass(frozen=True)
class BandLimit(Bounded):
    """Remove all above `hz` (4000 if left out), by resampling to twice that and back."""

    name: ClassVar[str] = "bandwidth"
    # None, so that every value that is typed shows in a label.
    hz: Annotated[int | None, Within(100, 96_000)] = None

    def corrupt(self, audio: sb.Audio, rng: np.random.Generator) -> sb.Audio:
        rate = 2 * (self.hz or _USUAL_HZ)
        if rate >= audio.sample_rate:
            return audio
        padded = np.pad(audio.samples, (0, round(_PADDING_SECONDS * audio.sample_rate)))
        restored = audio.with_samples(padded).resampled(rate).resampled(audio.sample_rate)
        return audio.with_samples(restored.samples[: len(audio.samples)])


@sb.hookimpl
def speakerbench_corruptors() -> list[type[sb.Corruptor]]:
    return [BandLimit]
