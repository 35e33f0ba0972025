"""The voice detector of the WebRTC project, through `webrtcvad-wheels`."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np

import speakerbench as sb
from speakerbench_plugins.extras import optional_library
from speakerbench_plugins.limits import Bounded, Within

_RATES_HZ = (8000, 16000, 32000, 48000)


@dataclass(frozen=True)
class WebRtc(Bounded):
    """WebRTC's frame decisions, unsmoothed. Needs the `webrtc` extra.

    `mode` runs from 0, which keeps most, to 3. Frames last 10, 20 or 30 ms. As its makers built it,
    it hears the absolute level, and finds no speech in very quiet audio.
    """

    name: ClassVar[str] = "webrtc"
    training_data: ClassVar[str] = "WebRTC VAD's unknown speech and noise"
    mode: Annotated[int, Within(0, 3)] = 2
    frame_ms: int = 30

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.frame_ms not in (10, 20, 30):
            raise ValueError(f"frame_ms must be 10, 20 or 30, not {self.frame_ms}")

    def check(self) -> None:
        optional_library("webrtcvad", self.name)

    def detect(self, audio: sb.Audio) -> sb.Segments:
        # A detector adapts to what it has heard, so each file gets a new one.
        detector = optional_library("webrtcvad", self.name).Vad(self.mode)
        rate = audio.sample_rate if audio.sample_rate in _RATES_HZ else 16000
        scaled = np.rint(audio.resampled(rate).samples * 32768).clip(-32768, 32767)
        pcm, step = scaled.astype(np.int16).tobytes(), 2 * rate * self.frame_ms // 1000
        starts = range(0, len(pcm) - step + 1, step)
        speech = [detector.is_speech(pcm[start : start + step], rate) for start in starts]
        return sb.Segments.from_frames(speech, self.frame_ms / 1000)


@sb.hookimpl
def speakerbench_vads() -> list[type[sb.Vad]]:
    return [WebRtc]
