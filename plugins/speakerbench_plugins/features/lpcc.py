"""Linear-prediction cepstra.

Atal, "Effectiveness of linear prediction characteristics of the speech wave for automatic speaker
identification and verification", J. Acoust. Soc. Am., 1974. The default values are ours.
"""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np

import speakerbench as sb
from speakerbench_plugins.dsp.cepstra import speech_rows, with_deltas
from speakerbench_plugins.features.ar import require_room
from speakerbench_plugins.limits import Bounded, Milliseconds, Share, Within


@dataclass(frozen=True)
class Lpcc(Bounded):
    """Cepstra of each frame's all-pole model, minus their mean over the speech, with deltas."""

    name: ClassVar[str] = "lpcc"
    order: Annotated[int, Within(1, 256)] = 12
    coefficients: Annotated[int, Within(1, 256)] = 14
    deltas: Annotated[int, Within(0, 2)] = 1
    subtract_mean: bool = True
    frame_ms: Milliseconds = 30.0
    hop_ms: Milliseconds = 15.0
    preemphasis: Share = 0.97

    def extract(self, audio: sb.Audio, speech: sb.Segments) -> sb.Features:
        framing = sb.Framing(self.frame_ms, self.hop_ms)
        vectors = audio.memo(self, lambda: self._vectors(audio, framing))
        times = framing.times(len(vectors), audio.sample_rate)
        return speech_rows(vectors, times, speech, range(self.coefficients * self.subtract_mean))

    def _vectors(self, audio: sb.Audio, framing: sb.Framing) -> sb.Float32:
        from speakerbench_plugins.dsp.autoregression import fit_frames, model_cepstra

        rate = audio.sample_rate
        length, hop = framing.frame_samples(rate), framing.hop_samples(rate)
        require_room(self.order, length, "frame_ms")
        samples = audio.samples.copy()
        samples[1:] -= np.float32(self.preemphasis) * audio.samples[:-1]
        models = fit_frames(samples, length, hop, self.order, "yule_walker", np.hamming(length))
        return with_deltas(model_cepstra(models, self.coefficients), self.deltas)


@sb.hookimpl
def speakerbench_features() -> list[type[sb.FeatureExtractor]]:
    return [Lpcc]
