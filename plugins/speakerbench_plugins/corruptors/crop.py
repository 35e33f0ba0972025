"""Short utterances, cut from longer ones."""

from dataclasses import dataclass
from typing import Annotated, ClassVar, Literal

import numpy as np

import speakerbench as sb
from speakerbench_plugins.limits import Bounded, Within

_USUAL_SECONDS = 2.0
_BLOCK_SECONDS = 0.02


@dataclass(frozen=True)
class Crop(Bounded):
    """Keep `seconds` of the utterance (2 if left out). A shorter utterance stays whole.

    `at` is "speech", around a random moment that is louder than the utterance's mean, or
    "random", "middle" or "start". With one `at`, each crop lies inside every longer one.
    """

    name: ClassVar[str] = "crop"
    changes_length: ClassVar[bool] = True
    # None, so that every value that is typed shows in a label.
    seconds: Annotated[float | None, Within(0.01, 14400)] = None
    at: Literal["speech", "random", "middle", "start"] = "speech"

    def corrupt(self, audio: sb.Audio, rng: np.random.Generator) -> sb.Audio:
        count = round((self.seconds or _USUAL_SECONDS) * audio.sample_rate)
        if (spare := len(audio.samples) - count) <= 0:
            return audio
        if self.at == "speech":
            start = min(max(_loud_moment(audio, rng) - count // 2, 0), spare)
        else:
            start = int({"random": rng.random(), "middle": 0.5, "start": 0}[self.at] * spare)
        return audio.with_samples(audio.samples[start : start + count])


def _loud_moment(audio: sb.Audio, rng: np.random.Generator) -> int:
    """The middle of a random block among those that are at least as loud as the mean, in samples.

    Loudness is the standard deviation, and not the power, of which one click may hold nearly all.
    """
    size = min(round(_BLOCK_SECONDS * audio.sample_rate), len(audio.samples))
    blocks = audio.samples[: len(audio.samples) // size * size].reshape(-1, size)
    levels = blocks.std(axis=1, dtype=np.float64)
    loud = np.flatnonzero(levels >= min(levels.mean(), levels.max()))
    return int(loud[int(rng.random() * len(loud))]) * size + size // 2


@sb.hookimpl
def speakerbench_corruptors() -> list[type[sb.Corruptor]]:
    return [Crop]
