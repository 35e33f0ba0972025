"""Sums and peaks over the subbands of a power spectrum."""

from dataclasses import dataclass
from functools import cache

import numpy as np

import speakerbench as sb
from speakerbench_plugins.dsp.cepstra import relative_power

_FLOOR = 1e-20
# So that an edge which falls on a bin, as 3400 Hz does, is not lost to rounding.
_SLACK_BINS = 1e-6


@dataclass(frozen=True, eq=False)
class BandLayout:
    """Band `i` holds the bins from `edges[i]` up to `edges[i + 1]`.

    `members[bin, band]` is 1 or 0, and `offsets_hz[bin, band]` counts from `middles_hz[band]`.
    """

    edges: sb.Indices
    sizes: sb.Float32
    members: sb.Float32
    middles_hz: sb.Float32
    offsets_hz: sb.Float32


@dataclass(frozen=True, eq=False)
class Bands:
    """`power[frame, bin]` relative to its mean and never 0, and its `energy[frame, band]`."""

    layout: BandLayout
    power: sb.Float32
    energy: sb.Float32

    @classmethod
    def of(cls, spectrum: sb.Spectrum, edges_hz: tuple[float, ...]) -> "Bands":
        layout = _layout(len(spectrum.frequencies), float(spectrum.frequencies[1]), edges_hz)
        power = relative_power(spectrum.power, _FLOOR)
        return cls(layout, power, power @ layout.members)

    def sums(self, values: sb.Float32) -> sb.Float32:
        return values @ self.layout.members

    def moment(self, order: int) -> sb.Float32:
        """The power-weighted mean of (f − the band's middle) to this power."""
        return self.power @ self.layout.offsets_hz**order / self.energy

    def peaks(self) -> sb.Float32:
        # Positive floats are in the order of their bits, and NumPy compares those twice as fast.
        edges, bits = self.layout.edges, self.power.view(np.int32)
        return np.maximum.reduceat(bits[:, : edges[-1]], edges[:-1], axis=1).view(np.float32)


@cache
def _layout(bins: int, bin_hz: float, edges_hz: tuple[float, ...]) -> BandLayout:
    positions = np.array(edges_hz) / bin_hz
    starts, stop = np.ceil(positions[:-1] - _SLACK_BINS), np.floor(positions[-1] + _SLACK_BINS) + 1
    edges = np.minimum(np.append(starts, stop), bins).astype(np.intp)
    sizes = np.diff(edges)
    if not sizes.all():
        band = int(sizes.argmin())
        raise sb.NotApplicable(
            f"the band from {edges_hz[band]:g} to {edges_hz[band + 1]:g} Hz holds no bin of a "
            f"spectrum that runs to {(bins - 1) * bin_hz:g} Hz in steps of {bin_hz:.3g}: "
            "change edges_hz, frame_ms or the sample rate"
        )
    index = np.arange(bins)[:, None]
    members = (index >= edges[:-1]) & (index < edges[1:])
    middles = (edges[:-1] + edges[1:] - 1) / 2 * bin_hz
    parts = sizes, members, middles, members * (index * bin_hz - middles)
    return BandLayout(edges, *(part.astype(np.float32) for part in parts))
