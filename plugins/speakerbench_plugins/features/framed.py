"""The parameters that spectral features share."""

from dataclasses import dataclass
from functools import cache

import speakerbench as sb
from speakerbench_plugins.limits import require_within

_framing = cache(sb.Framing)


@dataclass(frozen=True, kw_only=True)
class Framed:
    """Features of Hamming-windowed frames. Those framed alike share one FFT."""

    frame_ms: float = 30.0
    hop_ms: float = 15.0
    preemphasis: float = 0.97
    fft_size: int | None = None

    def __post_init__(self) -> None:
        require_within(self, 1, 1000, "frame_ms", "hop_ms")
        require_within(self, 0, 1, "preemphasis")
        if self.fft_size is not None:
            require_within(self, 2, 65536, "fft_size")

    @property
    def framing(self) -> sb.Framing:
        return _framing(self.frame_ms, self.hop_ms, self.preemphasis, "hamming", self.fft_size)

    def spectrum(self, audio: sb.Audio) -> sb.Spectrum:
        from speakerbench_plugins.dsp.fourier import spectrum_of

        return spectrum_of(audio, self.framing)
