"""The short-time power spectrum."""

from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np
from numpy.lib.stride_tricks import as_strided

from speakerbench.contracts.arrays import Float32, Float64, read_only

Window = Literal["hamming", "hann", "rectangular"]

# Few enough frames that one block stays in the processor's cache.
_BLOCK_FRAMES = 256


@dataclass(frozen=True)
class Framing:
    """How audio is cut into frames. A last frame that would be incomplete is dropped."""

    frame_ms: float = 30.0
    """The length of a frame, in milliseconds."""
    hop_ms: float = 15.0
    """The time from one frame to the next, in milliseconds."""
    preemphasis: float = 0.97
    """The pre-emphasis coefficient. 0 turns it off."""
    window: Window = "hamming"
    """"hamming", "hann" or "rectangular"."""
    fft_size: int | None = None
    """The FFT's length in samples. By default, and at least, it is one frame."""

    def frame_samples(self, sample_rate: int) -> int:
        """Return the length of a frame in samples, at `sample_rate`."""
        return max(2, round(self.frame_ms * sample_rate / 1000))

    def hop_samples(self, sample_rate: int) -> int:
        """Return the hop in samples, at `sample_rate`."""
        return max(1, round(self.hop_ms * sample_rate / 1000))

    def fft_samples(self, sample_rate: int) -> int:
        """Return the FFT's length in samples, at `sample_rate`."""
        return max(self.fft_size or 0, self.frame_samples(sample_rate))

    def count(self, length: int, sample_rate: int) -> int:
        """Return the number of whole frames in `length` samples, at `sample_rate`."""
        spare = length - self.frame_samples(sample_rate)
        return max(0, spare // self.hop_samples(sample_rate) + 1)

    def frames(self, samples: Float32, sample_rate: int) -> Float32:
        """Return a view of `samples` with a frame in each row, and no window or pre-emphasis."""
        shape = self.count(len(samples), sample_rate), self.frame_samples(sample_rate)
        step = samples.strides[0]
        strides = self.hop_samples(sample_rate) * step, step
        return as_strided(samples, shape, strides, writeable=False)

    def times(self, count: int, sample_rate: int) -> Float64:
        """Return the centres of the first `count` frames in seconds, at `sample_rate`."""
        first, hop = self.frame_samples(sample_rate) / 2, self.hop_samples(sample_rate)
        return np.arange(first, first + count * hop, hop, dtype=np.float64) / sample_rate

    def weights(self, sample_rate: int) -> Float32:
        """Return the window at `sample_rate`, in its periodic form."""
        return _periodic_window(self.window, self.frame_samples(sample_rate))

    def frequencies(self, sample_rate: int) -> Float64:
        """Return each FFT bin's frequency in hertz, at `sample_rate`."""
        size = self.fft_samples(sample_rate)
        return np.arange(size // 2 + 1) * sample_rate / size


@dataclass(frozen=True, eq=False)
class Spectrum:
    """A short-time power spectrum, as `Audio.spectrum` returns it. Its arrays are read-only."""

    power: Float32
    """The squared magnitude of the FFT, of shape (frames, bins)."""
    times: Float64
    """The centre of each frame, in seconds."""
    frequencies: Float64
    """The frequency of each bin, in hertz."""

    def __post_init__(self) -> None:
        for shared in (self.power, self.times, self.frequencies):
            shared.setflags(write=False)


def short_time_spectrum(samples: Float32, sample_rate: int, framing: Framing) -> Spectrum:
    from scipy.fft import rfft

    if framing.preemphasis:
        emphasised = np.empty_like(samples)
        emphasised[:1] = 0
        np.multiply(samples[:-1], np.float32(framing.preemphasis), out=emphasised[1:])
        samples = np.subtract(samples, emphasised, out=emphasised)
    frames = framing.frames(samples, sample_rate)
    count, size = len(frames), framing.fft_samples(sample_rate)
    window = framing.weights(sample_rate)
    power = np.empty((count, size // 2 + 1), np.float32)
    for start in range(0, count, _BLOCK_FRAMES):
        block = slice(start, start + _BLOCK_FRAMES)
        parts = rfft(frames[block] * window, size, overwrite_x=True).view(np.float32)
        np.square(parts, out=parts)
        np.add(parts[:, 0::2], parts[:, 1::2], out=power[block])
    return Spectrum(power, framing.times(count, sample_rate), framing.frequencies(sample_rate))


@cache
def _periodic_window(name: Window, length: int) -> Float32:
    level = {"hamming": 0.54, "hann": 0.5, "rectangular": 1.0}[name]
    cosine = np.cos(2 * np.pi * np.arange(length) / length)
    return read_only(level - (1 - level) * cosine, np.float32)
