"""The `robust` system's VAD: it keeps only the frames that noise has left nearly alone."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np

import speakerbench as sb
from speakerbench_plugins.limits import Bounded, Within
from speakerbench_plugins.robust.voice_band import FRAMING, at_analysis_rate, voice_power

# Even in noise as loud as the speech, the frames this near the loud level are kept.
_ALWAYS_KEPT_DB = 3.0


@dataclass(frozen=True)
class RobustVad(Bounded):
    """Keep the frames that stand clear of the noise and are near the loudest. Part of `robust`.

    A frame's power above the rumble must be `margin_db` over the file's 10th percentile and within
    `range_db` of its 95th. Weak speech is dropped on purpose, so this is no general detector.
    """

    name: ClassVar[str] = "robust"
    margin_db: Annotated[float, Within(0, 100)] = 3.0
    range_db: Annotated[float, Within(0, 100)] = 25.0

    def detect(self, audio: sb.Audio) -> sb.Segments:
        from speakerbench_plugins.vad.digital_silence import around_silence

        return around_silence(at_analysis_rate(audio), self._detect)

    def _detect(self, audio: sb.Audio) -> sb.Segments:
        power = voice_power(audio)
        if not len(power) or not np.ptp(audio.samples):
            return sb.Segments()
        ordered = np.sort(power)
        quiet, loud = ordered[len(power) // 10], ordered[len(power) * 95 // 100]
        threshold = min(
            max(quiet * 10 ** (self.margin_db / 10), loud / 10 ** (self.range_db / 10)),
            loud / 10 ** (_ALWAYS_KEPT_DB / 10),
        )
        hop = FRAMING.hop_samples(audio.sample_rate) / audio.sample_rate
        first_centre = float(audio.spectrum(FRAMING).times[0])
        return sb.Segments.from_frames(power > threshold, hop, first_centre - hop / 2)


@sb.hookimpl
def speakerbench_vads() -> list[type[sb.Vad]]:
    return [RobustVad]
