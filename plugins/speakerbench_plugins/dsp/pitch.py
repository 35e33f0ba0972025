"""Pitch periods by autocorrelation, and F0 by the zero-frequency filter.

The filter is that of Murty and Yegnanarayana, "Epoch Extraction From Speech Signals", IEEE Trans.
Audio, Speech and Language Processing, 2008.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

import speakerbench as sb
from speakerbench_plugins.kernels.jit import fast_kernel, read_only

_FRAMING = sb.Framing(frame_ms=30.0, hop_ms=10.0)
_LOWPASS_REACH_SECONDS = 0.002
_USUAL_PERIOD_SECONDS = 0.008
# A strong crossing is at least this steep, as a share of the crossings' RMS slope.
_STRONG = 0.5


@dataclass(frozen=True)
class PitchSearch:
    """The range of F0, the band that is searched, and the correlation that counts as periodic."""

    lowest_hz: float = 60.0
    highest_hz: float = 400.0
    lowpass_hz: float = 900.0
    periodicity: float = 0.5

    def lags(self, samples: sb.Float32, sample_rate: int, loud_only: bool = False) -> sb.Indices:
        """Each frame's period in samples, or 0 where it has none. Loud is above the mean power."""
        low = _filtered(samples, _lowpass(self.lowpass_hz, sample_rate))
        length = max(_FRAMING.frame_samples(sample_rate), round(1.8 * sample_rate / self.lowest_hz))
        hop = _FRAMING.hop_samples(sample_rate)
        longest = min(length - 2, round(sample_rate / self.lowest_hz))
        periods = np.zeros(max(0, (len(low) - length) // hop + 1), np.intp)
        _fill_periods(
            low,
            length,
            hop,
            max(2, int(sample_rate / self.highest_hz)),
            longest,
            float(self.periodicity),
            float(low @ low) / len(low) if loud_only else 0.0,
            np.zeros((2, length + longest + 2), np.float32),
            periods,
        )
        return periods

    def rough_period(self, samples: sb.Float32, sample_rate: int) -> float:
        """The median lag of the loud, periodic frames, in samples."""
        lags = self.lags(samples, sample_rate, loud_only=True)
        periodic = lags[lags > 0]
        return float(np.median(periodic)) if len(periodic) else _USUAL_PERIOD_SECONDS * sample_rate

    def fundamental_hz(self, samples: sb.Float32, sample_rate: int, window_periods: float) -> float:
        """One F0 for all the samples, from the strong zero crossings of the filter's output."""
        period = self.rough_period(samples, sample_rate)
        output = zero_frequency_filter(samples, max(1, round(window_periods / 2 * period)))
        intervals = _strong_intervals(output)
        if len(intervals):
            period = float(np.median(intervals))
        return min(max(sample_rate / period, self.lowest_hz), self.highest_hz)


def zero_frequency_filter(samples: sb.Float32, reach: int) -> sb.Float32:
    """A difference, four running sums, and three removals of the mean over 2·`reach` + 1 samples.

    Done in that order it grows without bound, so this is the equal FIR filter.
    """
    return _filtered(samples, _zero_frequency_taps(reach))


@lru_cache(maxsize=512)
def _zero_frequency_taps(reach: int) -> sb.Float32:
    width = 2 * reach + 1
    distance = reach - np.abs(np.arange(-reach, reach + 1))
    two_sums_less_mean = -distance * (distance + 1) / (2 * width)
    less_mean = (distance == reach) - 1 / width
    taps = np.convolve(np.convolve(two_sums_less_mean, two_sums_less_mean), less_mean)
    # Each pair of running sums leads by a sample. The first taps are zero, so none is lost.
    return np.append(np.convolve(taps, [1, -1])[2:], 0).astype(np.float32)


@lru_cache(maxsize=16)
def _lowpass(cutoff_hz: float, sample_rate: int) -> sb.Float32:
    reach = round(_LOWPASS_REACH_SECONDS * sample_rate)
    band = min(1.0, 2 * cutoff_hz / sample_rate)
    taps = band * np.sinc(band * np.arange(-reach, reach + 1)) * np.hamming(2 * reach + 1)
    return np.asarray(taps, np.float32)


def _filtered(samples: sb.Float32, centred_taps: sb.Float32) -> sb.Float32:
    delay = len(centred_taps) // 2
    return read_only(np.convolve(samples, centred_taps)[delay : delay + len(samples)])


def _strong_intervals(output: sb.Float32) -> sb.Float64:
    """The samples between strong crossings in the same direction, for both directions."""
    positive = output > 0
    before = np.flatnonzero(positive[1:] != positive[:-1])
    if len(before) < 3:
        return np.empty(0)
    slopes = output[before + 1].astype(np.float64) - output[before]
    instants = before - output[before] / slopes
    strong = slopes**2 >= _STRONG**2 * np.mean(slopes**2)
    intervals: sb.Float64 = (instants[2:] - instants[:-2])[strong[2:] & strong[:-2]]
    return intervals


@fast_kernel
def _fill_periods(
    samples: sb.Float32,
    length: int,
    hop: int,
    shortest: int,
    longest: int,
    periodicity: float,
    least_power: float,
    work: sb.Float32,
    periods: sb.Indices,
) -> None:
    # Zeros follow the frame, so that every lag is a product of one length.
    frame, sums = work[0], work[1]
    for index in range(len(periods)):
        part = samples[index * hop : index * hop + length]
        mean = energy = np.float32(0)
        for i in range(length):
            mean += part[i] / np.float32(length)
        for i in range(length):
            frame[i] = part[i] - mean
            energy += frame[i] * frame[i]
        if energy <= least_power * length:
            continue
        for lag in range(shortest - 1, longest + 2):
            later, total = frame[lag:], np.float32(0)
            for i in range(length):
                total += frame[i] * later[i]
            sums[lag] = total
        # These sums fade with the lag, which keeps a period ahead of its multiples.
        best, peak = 0, np.float32(0)
        for lag in range(shortest, longest + 1):
            if sums[lag] > peak and sums[lag - 1] < sums[lag] >= sums[lag + 1]:
                best, peak = lag, sums[lag]
        if peak > periodicity * energy * (1 - best / length):
            periods[index] = best
