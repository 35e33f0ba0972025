"""Finds recordings that hold the same speech, and tells them from sounds that are merely alike."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from speakerbench.cache.keys import Key
from speakerbench.contracts.arrays import Float32, Float64, Indices
from speakerbench.protocol.clips import Clip, Source
from speakerbench.protocol.landmarks import JITTER_SECONDS, Match, low_band, matches

_HELD_WAVEFORMS = 8
_STEP_SECONDS = 0.01
_OWN_SOUND_STEPS, _STRETCH_STEPS, _REACH_STEPS = 25, 75, 1500
_FRAME_SECONDS = 0.064
_SPEECH_BAND_HZ = 100, 3400

# Shares of a recording's mean power. Noise in a pause is not loud; crosstalk is not audible.
_LOUD, _AUDIBLE = 0.6, 0.05
_LEAST_CORRELATION = 0.9
_MOST_PERIODICITY = 0.75
_CHANCE_PHASE_AGREEMENT = 0.12
# A copy reaches one of these rows: seconds of matching landmarks, correlation, phase agreement.
# One syllable can be said twice almost alike: among 4,800 repeated words, the nearest pairs had
# (0.06, 0.986, 0.51), (0.05, 0.94, 0.70) and (0.29, 0.86, 0.40). Several syllables cannot.
_COPY = (
    (0, 0.995, 0.4),
    (0, 0.98, 0.65),
    (0, _LEAST_CORRELATION, 0.85),
    (0.2, 0.98, 0.45),
    (0.2, _LEAST_CORRELATION, 0.6),
    (0.6, _LEAST_CORRELATION, 0.3),
)


def find_copies(
    sources: Sequence[Source], landmarks: Mapping[Key, bytes], sample_rate: int
) -> list[tuple[Key, Key]]:
    """The pairs of contents that share speech. Only audio whose landmarks match is read.

    `sources` have distinct contents, and `landmarks` has each one's.
    """
    load = lru_cache(_HELD_WAVEFORMS)(lambda n: Clip.whole(sources[n]).load(sample_rate).samples)
    found = set()
    for match in sorted(matches([landmarks[each.content] for each in sources], sample_rate)):
        pair = sources[match.one].content, sources[match.other].content
        if pair not in found and _is_copy(load(match.one), load(match.other), match, sample_rate):
            found.add(pair)
    return sorted(found)


def _is_copy(one: Float32, other: Float32, match: Match, sample_rate: int) -> bool:
    aligned = _Aligned.at(match, (one, other), sample_rate)
    stretch = aligned.likest_speech()
    if stretch is None or _is_periodic(stretch[0]) or aligned.share_a_noise_floor():
        return False
    evidence = match.seconds, *_agreement(stretch, sample_rate)
    return bool(np.greater_equal(evidence, _COPY).all(axis=1).any())


@dataclass(frozen=True)
class _Aligned:
    """Two waveforms on one time axis, with silence beyond their ends."""

    samples: Float32
    """By waveform, step of time, and sample."""
    products: Float64
    """In the low band, by step: the cross-power, then the power of each waveform."""
    mean_powers: Float64
    lengths: Indices
    """In steps."""
    overlap: slice
    sample_rate: int

    @classmethod
    def at(cls, match: Match, waveforms: Sequence[Float32], sample_rate: int) -> "_Aligned":
        step, jitter = round(_STEP_SECONDS * sample_rate), round(JITTER_SECONDS * sample_rate)
        bands = [low_band(samples, sample_rate) for samples in waveforms]
        fit = np.correlate(
            _around(bands[1], match.other_at, 10 * step + jitter),
            _around(bands[0], match.one_at, 10 * step),
        )
        middles = np.array([match.one_at, match.other_at + np.abs(fit).argmax() - jitter])
        lengths = np.array([len(samples) for samples in waveforms])
        reach = min(_REACH_STEPS, lengths.min() // step) + _STRETCH_STEPS
        samples, (one, other) = (
            np.stack([*map(_around, pair, middles, [reach * step] * 2)]).reshape(2, -1, step)
            for pair in (waveforms, bands)
        )
        products = np.array([one * other, one * one, other * other], np.float64).mean(axis=2)
        first, last = reach - middles.min() // step, reach + (lengths - middles).min() // step
        powers = np.array([[np.square(band).mean()] for band in bands])
        overlap = slice(max(first, 0), last + 1)
        return cls(samples, products, powers, lengths // step, overlap, sample_rate)

    def likest_speech(self) -> Float32 | None:
        """Both waveforms in the loud stretch where they correlate best, if they do so well."""
        steps = min(_STRETCH_STEPS, self.lengths.min())
        running = _running_means(self.products, steps)
        levels = running[1:] / self.mean_powers
        # Speech may be faint in a file that holds much else besides.
        is_host = (self.lengths > 1.5 * self.lengths.min())[:, None]
        eligible = (levels >= _LOUD).any(axis=0) & ((levels >= _AUDIBLE) | is_host).all(axis=0)
        correlations = eligible * _correlation(running)
        if correlations.max() < _LEAST_CORRELATION:
            return None
        return self._stretch(int(correlations.argmax()), steps)

    def share_a_noise_floor(self) -> bool:
        """Whether each has a sound of its own, on top of something that both still hold."""
        products = self.products[:, self.overlap]
        if _correlation(products.sum(axis=1)) >= _LEAST_CORRELATION:
            return False
        steps = min(_OWN_SOUND_STEPS, products.shape[1])
        running = _running_means(products, steps)
        own = (running[1:] / self.mean_powers).max(axis=0) * (1 - _correlation(running) ** 2)
        stretch = self._stretch(self.overlap.start + int(own.argmax()), steps)
        return _agreement(stretch, self.sample_rate)[1] > _CHANCE_PHASE_AGREEMENT

    def _stretch(self, first: int, steps: int) -> Float32:
        return self.samples[:, first : first + steps].reshape(2, -1)


def _around(samples: Float32, middle: int, reach: int) -> Float32:
    """So many samples on either side, with zeros beyond the ends."""
    held, before = samples[max(middle - reach, 0) : middle + reach], max(reach - middle, 0)
    around = np.zeros(2 * reach, np.float32)
    around[before : before + len(held)] = held
    return around


def _running_means(rows: Float64, steps: int) -> Float64:
    means: Float64 = sliding_window_view(rows, steps, axis=1).mean(axis=2)
    return means


def _correlation(products: Float64) -> Float64:
    correlation: Float64 = np.abs(products[0]) / np.sqrt(products[1] * products[2] + 1e-60)
    return correlation


def _is_periodic(samples: Float32) -> bool:
    """Hum and test tones match without being copies. Unlike speech, they also match themselves."""
    count = len(samples)
    lags = np.arange(count // 4, count // 2)
    echo = np.fft.irfft(np.abs(np.fft.rfft(samples, 2 * count)) ** 2)
    return bool((echo[lags] / (1 - lags / count)).max() > _MOST_PERIODICITY * echo[0])


def _agreement(pair: Float32, sample_rate: int) -> tuple[float, float]:
    """The peaks of the cross-correlation and of GCC-PHAT, each from 0 to 1.

    In the second every frequency counts alike, so the weak ones must be shared too.
    """
    frame = round(_FRAME_SECONDS * sample_rate)
    low, high = (round(hz * _FRAME_SECONDS) for hz in _SPEECH_BAND_HZ)
    framed = sliding_window_view(np.pad(pair, ((0, 0), (frame // 2, frame // 2))), frame, axis=1)
    first, second = np.fft.rfft(framed[:, :: frame // 2] * np.hanning(frame))[..., low:high]
    cross = first * second.conj()
    size = np.abs(cross)
    # Quiet frames count for less, as a codec or added noise spoils them first.
    weights = size.sum(axis=1) ** 0.35 + 1e-60
    spectra = (
        cross.sum(axis=0) / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-60),
        np.average(cross / (size + 1e-60), axis=0, weights=weights) / cross.shape[1],
    )
    # Padded, so that lags between samples are tried too.
    peaks = np.abs(np.fft.fft(np.pad(spectra, ((0, 0), (low, 0))), 4096).real).max(axis=1)
    return float(peaks[0]), float(peaks[1])
