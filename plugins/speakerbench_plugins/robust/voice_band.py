"""The spectrum and the measure of loudness that `robust`'s VAD and features share."""

from functools import cache

import numpy as np

import speakerbench as sb

# Long enough to resolve the harmonics of a man's voice.
FRAMING = sb.Framing(frame_ms=40.0, hop_ms=15.0)
_LOWEST_HZ = 100.0
_FULL_WEIGHT_HZ = 400.0
NARROW_RATE, _WIDE_RATE = 8000, 16000


def at_analysis_rate(audio: sb.Audio) -> sb.Audio:
    """Audio keeps a rate from 8 to 16 kHz, and any other is brought to the nearer of those."""
    return audio.resampled(min(max(audio.sample_rate, NARROW_RATE), _WIDE_RATE))


def voice_power(audio: sb.Audio) -> sb.Float32:
    """Each frame's mean power a bin up to 4 kHz, with no pre-emphasis and rumble turned down."""

    def compute() -> sb.Float32:
        power = audio.spectrum(FRAMING).power
        return power @ _weights(FRAMING.frame_samples(audio.sample_rate), audio.sample_rate)

    return audio.memo("voice power", compute)


@cache
def _weights(fft_size: int, sample_rate: int) -> sb.Float32:
    hertz = np.fft.rfftfreq(fft_size, 1 / sample_rate)
    emphasis = np.abs(1 - FRAMING.preemphasis * np.exp(2j * np.pi * hertz / sample_rate)) ** 2
    high_pass = (hertz >= _LOWEST_HZ) * np.minimum(1, hertz / _FULL_WEIGHT_HZ) ** 2
    # Higher up, speech is weak and broadband noise is not.
    in_band = hertz <= NARROW_RATE / 2
    return np.asarray(in_band * high_pass / emphasis / in_band.sum(), np.float32)
