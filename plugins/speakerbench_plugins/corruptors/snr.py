"""Adding a noise at a signal-to-noise ratio."""

import math
from typing import Annotated, Literal, TypeAlias

import numpy as np

import speakerbench as sb
from speakerbench_plugins.limits import Within

Level: TypeAlias = Literal["file", "active"]
"""What counts as the signal's power: the whole file's, or ITU-T P.56's active speech level."""

# A noise's `snr` defaults to None, not to this, so that every SNR that is typed shows in a label.
USUAL_SNR_DB = 10.0
Snr: TypeAlias = Annotated[float | None, Within(-100, 100)]
"""In dB. Further out, float32 cannot hold the weaker of speech and noise beside the other."""


def power(samples: sb.Float32) -> float:
    """The mean square, or 0 for no samples."""
    return float(np.square(samples).sum()) / max(1, len(samples))


def at_unit_power(samples: sb.Float32) -> sb.Float32:
    """The samples scaled to a mean square of 1. Silence stays silence."""
    return samples * np.float32((power(samples) or 1.0) ** -0.5)


def add_noise(audio: sb.Audio, noise: sb.Float32, snr_db: float | None, level: Level) -> sb.Audio:
    """Scale this very stretch of noise to the ratio. Silence has no level, and gets no noise."""
    speech_power = audio.memo(("speech power", level), lambda: _speech_power(audio, level))
    noise_power = power(noise)
    if not speech_power or not noise_power:
        return audio
    ratio = 10 ** ((USUAL_SNR_DB if snr_db is None else snr_db) / 10)
    noisy = noise * np.float32(math.sqrt(speech_power / noise_power / ratio))
    noisy += audio.samples
    return audio.with_samples(noisy)


def _speech_power(audio: sb.Audio, level: Level) -> float:
    return power(audio.samples) if level == "file" else audio.active_power()
