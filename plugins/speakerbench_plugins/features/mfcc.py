"""Mel-frequency cepstral coefficients.

`mfcc` follows Hosseinzadeh and Krishnan, "On the Use of Complementary Spectral Features for Speaker
Recognition", 2008, doi:10.1155/2008/258184. `mfcc39` follows Rudramurthy, Pathak, Prasad and
Kumaraswamy, "Speaker Identification Using Empirical Mode Decomposition-Based Voice Activity
Detection Algorithm under Realistic Conditions", 2014, doi:10.1515/jisys-2013-0089.
"""

from dataclasses import dataclass, field
from typing import Annotated, ClassVar

import numpy as np

import speakerbench as sb
from speakerbench_plugins.dsp.cepstra import (
    cepstra,
    relative_log,
    speech_rows,
    triangular_filters,
    with_deltas,
)
from speakerbench_plugins.features.framed import Framed
from speakerbench_plugins.limits import Within


@dataclass(frozen=True)
class Mfcc(Framed):
    """Mel cepstra minus their mean over the speech, with their deltas.

    c1 to c`coefficients` of `filters` HTK mel filters from `low_hz` to `high_hz`, which stops at
    half the sample rate. `deltas` is 0, 1, or 2 for double deltas too.
    """

    name: ClassVar[str] = "mfcc"
    coefficients: Annotated[int, Within(1, 511)] = 14
    filters: Annotated[int, Within(2, 512)] = 24
    deltas: Annotated[int, Within(0, 2)] = 1
    delta_frames: Annotated[int, Within(3, 99)] = 5
    subtract_mean: bool = True
    low_hz: Annotated[float, Within(0, 96_000)] = 0.0
    high_hz: Annotated[float | None, Within(1, 192_000)] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.coefficients >= self.filters:
            raise ValueError(f"coefficients must be fewer than the {self.filters} filters")
        if self.delta_frames % 2 == 0:
            raise ValueError(f"delta_frames must be odd, not {self.delta_frames}")
        if self.high_hz is not None and self.high_hz < self.low_hz + 1:
            raise ValueError(f"high_hz must be above low_hz={self.low_hz:g}, not {self.high_hz}")

    def extract(self, audio: sb.Audio, speech: sb.Segments) -> sb.Features:
        vectors, times = audio.memo(("frames", self), lambda: self._every_frame(audio))
        return speech_rows(vectors, times, speech, self._centred_columns())

    def _every_frame(self, audio: sb.Audio) -> tuple[sb.Float32, sb.Float64]:
        spectrum = audio.spectrum(self.framing)
        statics = self._statics(audio, spectrum)
        return with_deltas(statics, self.deltas, self.delta_frames), spectrum.times

    def _statics(self, audio: sb.Audio, spectrum: sb.Spectrum) -> sb.Float32:
        high_hz = min(self.high_hz or np.inf, audio.sample_rate / 2)
        if self.low_hz >= high_hz:
            raise sb.NotApplicable(
                f"audio at {audio.sample_rate} Hz has nothing above low_hz={self.low_hz:g}"
            )
        bins, bin_hz = len(spectrum.frequencies), float(spectrum.frequencies[1])
        filters = triangular_filters(bins, bin_hz, self.filters, self.low_hz, high_hz)
        return cepstra(spectrum.power, filters, 1, self.coefficients)

    def _centred_columns(self) -> range:
        return range(self.coefficients if self.subtract_mean else 0)


@dataclass(frozen=True)
class Mfcc39(Mfcc):
    """12 mel cepstra and log energy, with deltas and double deltas, every 10 ms.

    Log energy is always taken minus its mean over the speech, so that gain does not matter.
    """

    name: ClassVar[str] = "mfcc39"
    coefficients: int = 12
    deltas: int = 2
    subtract_mean: bool = False
    frame_ms: float = field(default=20.0, kw_only=True)
    hop_ms: float = field(default=10.0, kw_only=True)
    preemphasis: float = field(default=0.0, kw_only=True)

    def _statics(self, audio: sb.Audio, spectrum: sb.Spectrum) -> sb.Float32:
        frames = self.framing.frames(audio.samples, audio.sample_rate)
        log_energy = relative_log(np.einsum("ij,ij->i", frames, frames))
        return np.column_stack((super()._statics(audio, spectrum), log_energy))

    def _centred_columns(self) -> range:
        return range(0 if self.subtract_mean else self.coefficients, self.coefficients + 1)


@sb.hookimpl
def speakerbench_features() -> list[type[sb.FeatureExtractor]]:
    return [Mfcc, Mfcc39]
