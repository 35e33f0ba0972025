"""The `robust` system's features: denoised cepstra, and the harmonics that rise above noise.

Spectral subtraction is from Boll, "Suppression of Acoustic Noise in Speech Using Spectral
Subtraction", 1979. The rest is ours.
"""

from dataclasses import dataclass
from functools import cache
from typing import Annotated, ClassVar

import numpy as np

import speakerbench as sb
from speakerbench_plugins.dsp.cepstra import cosine_basis, triangular_filters, with_deltas
from speakerbench_plugins.features.mfcc import Mfcc
from speakerbench_plugins.limits import Bounded, Within
from speakerbench_plugins.robust.voice_band import (
    FRAMING,
    NARROW_RATE,
    at_analysis_rate,
    voice_power,
)

COEFFICIENTS = 18
CEPSTRAL_COLUMNS = 2 * (COEFFICIENTS + 1)
"""c0 to c18 and their deltas, which come first in each row."""
MFCC_COLUMNS = 2 * Mfcc.coefficients
"""Plain `mfcc`, which comes last."""

# The first of each pair is for 8 kHz, and the second for 16 kHz.
_NYQUIST_HZ, _FILTERS, _HIGH_HZ = (4000, 8000), (32, 48), (3900, 7600)
_LOW_HZ = 60.0
# The mel scale turns logarithmic at 700 Hz. Speakers differ more higher up than words do.
_MEL_KNEE_HZ, _KNEE_HZ = 700.0, 2000.0
_LEAST_SHARE_LEFT = 0.2
# 50 to 1225 Hz, at 25 Hz a bin.
_HARMONIC_BINS = slice(2, 50)
_ENVELOPE_BINS = 5.0
_VALLEY_FLOOR = 0.1


@dataclass(frozen=True)
class RobustFeatures(Bounded):
    """Denoised cepstra of the whole band, their deltas, and the low harmonics. Part of `robust`.

    Each band loses `subtraction` times its 10th percentile, and is floored `floor_db` below the
    speech. The cepstra keep their mean. `harmonics` adds the spectrum's ripple up to 1.2 kHz,
    and `mfcc` the plain MFCC of the same frames, which no microphone's colour changes.
    """

    name: ClassVar[str] = "robust"
    subtraction: Annotated[float, Within(0, 100)] = 3.0
    floor_db: Annotated[float, Within(0, 100)] = 35.0
    harmonics: bool = True
    mfcc: bool = True

    def extract(self, audio: sb.Audio, speech: sb.Segments) -> sb.Features:
        from speakerbench_plugins.vad.digital_silence import sounding

        audio = at_analysis_rate(audio)
        spectrum = audio.spectrum(FRAMING)
        keep = speech.contains(spectrum.times)
        heard = sounding(audio).contains(spectrum.times)
        if not (keep.any() and heard.any()):
            return sb.Features.empty()
        level = voice_power(audio)[keep].mean()
        if not level > 0:
            return sb.Features.empty()
        # Pre-emphasis weakens a low frequency by the square of the rate, and the floor must follow.
        power = spectrum.power / (level * (NARROW_RATE / audio.sample_rate) ** 2)
        columns = [self._cepstra(power, heard, float(spectrum.frequencies[1]))[keep]]
        if self.harmonics:
            columns.append(_ripple(power[keep, _HARMONIC_BINS]))
        if self.mfcc:
            plain = Mfcc(frame_ms=FRAMING.frame_ms, hop_ms=FRAMING.hop_ms)
            columns.append(plain.extract(audio, speech).vectors)
        return sb.Features(np.concatenate(columns, axis=1), spectrum.times[keep])

    def _cepstra(self, power: sb.Float32, heard: sb.Mask, bin_hz: float) -> sb.Float32:
        bands = power @ _filters(power.shape[1], bin_hz)
        if self.subtraction:
            noise = np.sort(bands[heard], axis=0)[heard.sum() // 10]
            bands = np.maximum(bands - self.subtraction * noise, _LEAST_SHARE_LEFT * bands)
        bands += 10 ** (-self.floor_db / 10)
        return with_deltas(np.log(bands, out=bands) @ cosine_basis(bands.shape[1], 0, COEFFICIENTS))


def _ripple(power: sb.Float32) -> sb.Float32:
    """The log of each bin over its neighbourhood, which a smooth channel leaves as it is."""
    envelope = power @ _smoothing(power.shape[1]) + 1e-10
    return np.asarray(np.log(power / envelope + _VALLEY_FLOOR), np.float32)


@cache
def _filters(bins: int, bin_hz: float) -> sb.Float32:
    count, high_hz = (
        round(np.interp((bins - 1) * bin_hz, _NYQUIST_HZ, ends)) for ends in (_FILTERS, _HIGH_HZ)
    )
    # Mel filters on a shrunk frequency axis have their knee further up the real one.
    shrink = _MEL_KNEE_HZ / _KNEE_HZ
    weights = triangular_filters(bins, bin_hz * shrink, count, _LOW_HZ * shrink, high_hz * shrink)
    return np.asarray(weights / weights.sum(axis=0), np.float32)


@cache
def _smoothing(bins: int) -> sb.Float32:
    places = np.arange(bins) / _ENVELOPE_BINS
    weights = np.exp(-0.5 * np.subtract.outer(places, places) ** 2)
    return np.asarray(weights / weights.sum(axis=0), np.float32)


@sb.hookimpl
def speakerbench_features() -> list[type[sb.FeatureExtractor]]:
    return [RobustFeatures]
