"""A recording with speech labels, as a voice detector is tested on it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from speakerbench.cache.keys import Key, key_of
from speakerbench.contracts.audio import Audio
from speakerbench.contracts.segments import Segments
from speakerbench.errors import NotApplicable
from speakerbench.protocol.clips import Clip
from speakerbench.registry.calls import changes_length


@dataclass(frozen=True)
class Scene:
    """One recording, or several utterances with pauses around them."""

    name: str
    unit: str
    """The speaker or recording that it counts towards."""
    clip: Clip
    speech: Segments
    pauses: tuple[int, ...] = ()
    """Samples of silence before each of the clip's pieces, and after the last."""
    scored: Segments | None = None
    """The regions that count, where they are not the whole of it. A detector hears it all."""

    @cached_property
    def key(self) -> Key:
        return key_of(self.clip.key, *self.pauses) if self.pauses else self.clip.key

    @property
    def samples(self) -> int:
        return self.clip.samples + sum(self.pauses)

    @property
    def silent(self) -> bool:
        """A detector is asked even about silence, as its false alarms there count."""
        return False

    def adapted(self, corruptor: Any) -> Any:
        """The corruptor, with its SNR against the speech where the pauses are ours."""
        if changes_length(corruptor):
            raise NotApplicable(f"{corruptor.name} changes the length, so the labels would not fit")
        is_by_file = hasattr(corruptor, "snr") and getattr(corruptor, "level", "file") == "file"
        if self.pauses and is_by_file:
            return _AgainstSpeech(corruptor.name, corruptor, self.speech)
        return corruptor

    def load(self, sample_rate: int) -> Audio:
        audio = self.clip.load(sample_rate)
        if not self.pauses:
            return audio
        edges = np.cumsum([0, *(piece.last - piece.first for piece in self.clip.pieces)])
        return audio.with_samples(np.insert(audio.samples, edges.repeat(self.pauses), 0))


@dataclass(frozen=True)
class _AgainstSpeech:
    """A noise that is set against the whole file's power, raised to be against the speech's.

    Otherwise the length of the pauses, which is our choice, would change what an SNR means.
    """

    name: str
    noise: Any
    speech: Segments

    def corrupt(self, audio: Audio, rng: np.random.Generator) -> Any:
        noisy, samples = self.noise.corrupt(audio, rng), audio.samples
        if not isinstance(noisy, Audio) or noisy.samples.shape != samples.shape:
            return noisy  # The checked call says what is wrong with it.
        power = np.square(samples, dtype=np.float64)
        spans = np.rint(self.speech.bounds * audio.sample_rate).astype(int)
        if not (energy := sum(power[first:last].sum() for first, last in spans)):
            return noisy
        gain = np.sqrt(energy / np.diff(spans).sum() / power.mean())
        return noisy.with_samples(samples + np.float32(gain) * (noisy.samples - samples))
