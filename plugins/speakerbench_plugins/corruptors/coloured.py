"""White and pink Gaussian noise.

White noise is the first test condition of Hosseinzadeh and Krishnan, "On the Use of Complementary
Spectral Features for Speaker Recognition", 2008, doi:10.1155/2008/258184.
"""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

import speakerbench as sb
from speakerbench_plugins.corruptors.snr import Level, Snr, add_noise
from speakerbench_plugins.limits import Bounded

# Without a lowest frequency, a longer file would spend more of its noise below hearing.
_LOWEST_PINK_HZ = 20.0


@dataclass(frozen=True)
class Awgn(Bounded):
    """Add white Gaussian noise at `snr` dB (10 if left out).

    The speech's power is the whole file's, or with `level="active"` its ITU-T P.56 active level.
    """

    name: ClassVar[str] = "awgn"
    snr: Snr = None
    level: Level = "file"

    def corrupt(self, audio: sb.Audio, rng: np.random.Generator) -> sb.Audio:
        def draw() -> tuple[sb.Float32, Any]:
            return rng.standard_normal(len(audio.samples), np.float32), rng.bit_generator.state

        # Each SNR of a curve brings a generator in the same state, so one draw serves them all.
        noise, rng.bit_generator.state = audio.memo(("awgn", str(rng.bit_generator.state)), draw)
        return add_noise(audio, noise, self.snr, self.level)


@dataclass(frozen=True)
class Pink(Bounded):
    """Add noise with equal power in each octave above 20 Hz, at `snr` dB (10 if left out).

    The speech's power is the whole file's, or with `level="active"` its ITU-T P.56 active level.
    """

    name: ClassVar[str] = "pink"
    snr: Snr = None
    level: Level = "file"

    def corrupt(self, audio: sb.Audio, rng: np.random.Generator) -> sb.Audio:
        from scipy.fft import irfft, next_fast_len

        size = next_fast_len(max(2, len(audio.samples)), real=True)
        hertz = np.arange(size // 2 + 1, dtype=np.float32) * np.float32(audio.sample_rate / size)
        spectrum = rng.standard_normal(2 * len(hertz), np.float32).view(np.complex64)
        spectrum *= (hertz >= _LOWEST_PINK_HZ) / np.sqrt(np.maximum(hertz, _LOWEST_PINK_HZ))
        return add_noise(audio, irfft(spectrum, size)[: len(audio.samples)], self.snr, self.level)


@sb.hookimpl
def speakerbench_corruptors() -> list[type[sb.Corruptor]]:
    return [Awgn, Pink]
