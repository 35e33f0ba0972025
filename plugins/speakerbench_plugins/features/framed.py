"""The parameters that spectral features share."""

from dataclasses import dataclass
from functools import cache
from typing import Annotated

import speakerbench as sb
from speakerbench_plugins.limits import Bounded, Milliseconds, Share, Within

_framing = cache(sb.Framing)


@dataclass(frozen=True, kw_only=True)
class Framed(Bounded):
    """Features of Hamming-windowed frames. Those framed alike share one FFT."""

    frame_ms: Milliseconds = 30.0
    hop_ms: Milliseconds = 15.0
    preemphasis: Share = 0.97
    fft_size: Annotated[int | None, Within(2, 65536)] = None

    @property
    def framing(self) -> sb.Framing:
        return _framing(self.frame_ms, self.hop_ms, self.preemphasis, "hamming", self.fft_size)
