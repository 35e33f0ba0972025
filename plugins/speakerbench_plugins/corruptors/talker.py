"""One competing talker."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

import speakerbench as sb
from speakerbench_plugins.corruptors.other_voices import background_voices, synthetic_voices
from speakerbench_plugins.corruptors.recordings import Portions, random_stretch
from speakerbench_plugins.corruptors.snr import Level, Snr, add_noise
from speakerbench_plugins.limits import Bounded

_SPEECH_SECONDS = 480.0


@dataclass(frozen=True, eq=False)
class FittedTalker:
    """Holds each voice's speech for probes, and its other speech for enrolment."""

    name: ClassVar[str] = "talker"
    snr: float | None
    level: Level
    voices: tuple[sb.Float32, ...]
    enrolment_voices: tuple[sb.Float32, ...]

    def corrupt(self, audio: sb.Audio, rng: np.random.Generator) -> sb.Audio:
        speech = random_stretch(self.voices, len(audio.samples), rng)
        return add_noise(audio, speech, self.snr, self.level)

    def for_enrolment(self) -> sb.Corruptor:
        return replace(self, voices=self.enrolment_voices)


@dataclass(frozen=True)
class Talker(Bounded):
    """Add one other person speaking, `snr` dB under the speaker (10 if left out).

    The talker is one of the corpus's background speakers or, if it has none, a synthetic voice.
    So it is never a speaker who is enrolled or tested.
    """

    name: ClassVar[str] = "talker"
    learns_from: ClassVar[str] = "background"
    draws_on: ClassVar[str] = "background"
    snr: Snr = None
    level: Level = "file"

    def fit(self, material: sb.Material) -> FittedTalker:
        speech = background_voices(material.background, material.sample_rate, _SPEECH_SECONDS)
        material.note(
            f"The competing talker is a background speaker (one of {len(speech)})."
            if speech
            else "The competing talker is a synthetic voice: the corpus has no background speech."
        )
        return self._with(speech or synthetic_voices(material.sample_rate))

    def corrupt(self, audio: sb.Audio, rng: np.random.Generator) -> sb.Audio:
        return self._with(synthetic_voices(audio.sample_rate)).corrupt(audio, rng)

    def _with(self, speech: list[sb.Float32]) -> FittedTalker:
        portions = Portions.of(speech)
        return FittedTalker(self.snr, self.level, portions.probes, portions.enrolment)


@sb.hookimpl
def speakerbench_corruptors() -> list[type[sb.Corruptor]]:
    return [Talker]
