"""The telephone band.

Hosseinzadeh and Krishnan use a 300–3400 Hz channel with 1 dB of ripple in "On the Use of
Complementary Spectral Features for Speaker Recognition", 2008, doi:10.1155/2008/258184.
The filter's family, order and phase are our choice.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated, ClassVar

import numpy as np

import speakerbench as sb
from speakerbench_plugins.limits import Bounded, Within

# Room for the filter to ring out, so that the end of the audio does not wrap to its start.
_RINGING_SECONDS = 0.25
_SIZE_STEP = 2048


@dataclass(frozen=True)
class Telephone(Bounded):
    """Keep 300 to 3400 Hz, with the gain of a Chebyshev filter and no delay. It adds no noise."""

    name: ClassVar[str] = "telephone"
    low_hz: Annotated[float, Within(20, 100_000)] = 300.0
    high_hz: Annotated[float, Within(20, 100_000)] = 3400.0
    ripple_db: Annotated[float, Within(0.01, 10)] = 1.0
    order: Annotated[int, Within(1, 12)] = 4

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.low_hz >= self.high_hz:
            raise ValueError("low_hz must be under high_hz")

    def corrupt(self, audio: sb.Audio, rng: np.random.Generator) -> sb.Audio:
        from scipy.fft import irfft, next_fast_len, rfft

        if self.low_hz >= 0.49 * audio.sample_rate:
            raise sb.NotApplicable(
                f"audio at {audio.sample_rate} Hz holds nothing above {self.low_hz:g} Hz"
            )
        count = len(audio.samples)
        steps = math.ceil((count + _RINGING_SECONDS * audio.sample_rate) / _SIZE_STEP)
        size = next_fast_len(steps, real=True) * _SIZE_STEP
        spectrum = rfft(audio.samples, size)
        spectrum *= _gain(self, size, audio.sample_rate)
        return audio.with_samples(irfft(spectrum, size)[:count])


@lru_cache(maxsize=32)
def _gain(band: Telephone, size: int, sample_rate: int) -> sb.Float32:
    """|H| at each FFT bin, for a type I band-pass made by the bilinear transform.

    The line is sampled at the lowest of 8, 16, 32 ... kHz that holds the band, and passes nothing
    above half of that. Mean normalisation would undo a filter that only weakened the upper band.
    """
    octaves = max(0, math.floor(math.log2(band.high_hz / 4000)) + 1)
    line_rate = min(sample_rate, 8000 * 2**octaves)
    low, high = (
        math.tan(math.pi * min(hertz / line_rate, 0.5)) for hertz in (band.low_hz, band.high_hz)
    )
    passed = np.arange(1, math.ceil(size * line_rate / sample_rate / 2))
    warped = np.tan(np.pi * passed / size * (sample_rate / line_rate))
    prototype = (warped - low * high / warped) / (high - low)
    chebyshev = np.polynomial.Chebyshev.basis(band.order)(prototype)
    gain = 1 / np.sqrt(1 + (10 ** (band.ripple_db / 10) - 1) * chebyshev**2)
    return np.pad(gain, (1, size // 2 - len(gain))).astype(np.float32)


@sb.hookimpl
def speakerbench_corruptors() -> list[type[sb.Corruptor]]:
    return [Telephone]
