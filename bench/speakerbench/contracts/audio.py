"""Mono audio, with the analyses that several methods share."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike

from speakerbench.contracts.active_level import active_power
from speakerbench.contracts.arrays import Float32, Seconds, read_only
from speakerbench.contracts.meter import Charges, charge, metered
from speakerbench.contracts.spectrum import Framing, Spectrum, short_time_spectrum

T = TypeVar("T")


@dataclass(frozen=True, eq=False, init=False)
class Audio:
    """One channel of audio. It cannot be changed: `with_samples` makes a new one.

    Args:
        samples: A one-dimensional array, with full scale at 1.
        sample_rate: In hertz.
    """

    samples: Float32
    """A read-only, one-dimensional float32 array, with full scale at 1."""
    sample_rate: int
    """The number of samples in a second."""
    _memo: dict[Hashable, tuple[Any, Charges]] = field(repr=False)

    def __init__(self, samples: ArrayLike, sample_rate: int) -> None:
        object.__setattr__(self, "samples", read_only(samples, np.float32))
        object.__setattr__(self, "sample_rate", int(sample_rate))
        object.__setattr__(self, "_memo", {})
        if self.samples.ndim != 1:
            raise ValueError(f"audio has one channel: pass a 1-D array, not {self.samples.shape}")

    def __reduce__(self) -> tuple[type["Audio"], tuple[Float32, int]]:
        return Audio, (self.samples, self.sample_rate)

    @property
    def seconds(self) -> Seconds:
        """The duration."""
        return len(self.samples) / self.sample_rate

    def with_samples(self, samples: ArrayLike) -> "Audio":
        """Return new audio with these `samples`, at the same sample rate."""
        return Audio(samples, self.sample_rate)

    def memo(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Compute a value from this audio once, however many VADs and features ask for it.

        Args:
            key: Names the value. It must cover every parameter that the value depends on.
            compute: Is called without arguments, the first time that `key` is asked for.

        Returns:
            The value. An array is made read-only. Do not change any other value either.
        """
        if key not in self._memo:
            self._memo[key] = metered(key, compute)
        value, charges = self._memo[key]
        charge(charges)
        return cast(T, read_only(value, value.dtype) if isinstance(value, np.ndarray) else value)

    def spectrum(self, framing: Framing) -> Spectrum:
        """Return the short-time power spectrum. It is computed once for each `framing`."""
        return self.memo(
            framing, lambda: short_time_spectrum(self.samples, self.sample_rate, framing)
        )

    def active_power(self) -> float:
        """Return the mean square of the samples while speech is active, by ITU-T P.56."""
        return self.memo("active power", lambda: active_power(self.samples, self.sample_rate))

    def resampled(self, sample_rate: int) -> "Audio":
        """Return this audio at `sample_rate` hertz."""
        if sample_rate == self.sample_rate:
            return self
        import soxr

        return self.memo(
            ("resampled", sample_rate),
            lambda: Audio(soxr.resample(self.samples, self.sample_rate, sample_rate), sample_rate),
        )
