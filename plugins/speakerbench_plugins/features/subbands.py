"""Seven measures of the spectrum's shape, each taken in five subbands.

Hosseinzadeh and Krishnan, "On the Use of Complementary Spectral Features for Speaker Recognition",
2008, doi:10.1155/2008/258184. Below, A is the FFT's magnitude, P is A², f is a bin's frequency,
q is A / sum(A), and sums run over one band.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, ClassVar

import numpy as np

import speakerbench as sb
from speakerbench_plugins.dsp.bands import Bands
from speakerbench_plugins.features.framed import Framed
from speakerbench_plugins.limits import Within


@dataclass(frozen=True, kw_only=True)
class Subband(Framed, ABC):
    """One value for each band between neighbouring `edges_hz`."""

    edges_hz: tuple[float, ...] = (300.0, 627.0, 1060.0, 1633.0, 2393.0, 3400.0)

    def __post_init__(self) -> None:
        super().__post_init__()
        rising = all(0 <= low < high < math.inf for low, high in pairwise(self.edges_hz))
        if len(self.edges_hz) < 2 or not rising:
            raise ValueError(f"edges_hz must be two or more rising frequencies: {self.edges_hz}")

    def extract(self, audio: sb.Audio, speech: sb.Segments) -> sb.Features:
        return audio.memo(("frames", self), lambda: self._every_frame(audio)).within(speech)

    def _every_frame(self, audio: sb.Audio) -> sb.Features:
        spectrum = audio.spectrum(self.framing)
        bands = audio.memo(
            (Bands, self.framing, self.edges_hz), lambda: Bands.of(spectrum, self.edges_hz)
        )
        return sb.Features(self.measure(bands), spectrum.times)

    @abstractmethod
    def measure(self, bands: Bands) -> sb.Float32:
        """`values[frame, band]`."""


@dataclass(frozen=True)
class Centroid(Subband):
    """Spectral centroid of each subband in hertz: sum(f·P) / sum(P)."""

    name: ClassVar[str] = "sc"

    def measure(self, bands: Bands) -> sb.Float32:
        return bands.moment(1) + bands.layout.middles_hz


@dataclass(frozen=True)
class Bandwidth(Subband):
    """Spectral bandwidth of each subband in hertz²: sum((f − sc)²·P) / sum(P)."""

    name: ClassVar[str] = "sbw"

    def measure(self, bands: Bands) -> sb.Float32:
        return np.maximum(bands.moment(2) - np.square(bands.moment(1)), np.float32(0))


@dataclass(frozen=True)
class BandEnergy(Subband):
    """Each subband's share of the frame's energy."""

    name: ClassVar[str] = "sbe"

    def measure(self, bands: Bands) -> sb.Float32:
        whole: sb.Float32 = np.einsum("ij->i", bands.power)
        return bands.energy / whole[:, None]


@dataclass(frozen=True)
class CrestFactor(Subband):
    """Spectral crest factor of each subband: max(P) / mean(P)."""

    name: ClassVar[str] = "scf"

    def measure(self, bands: Bands) -> sb.Float32:
        return bands.peaks() / bands.energy * bands.layout.sizes


@dataclass(frozen=True)
class Flatness(Subband):
    """Spectral flatness of each subband: the geometric mean of P over its mean."""

    name: ClassVar[str] = "sfm"

    def measure(self, bands: Bands) -> sb.Float32:
        sizes = bands.layout.sizes
        geometric_mean: sb.Float32 = np.exp(bands.sums(np.log(bands.power)) / sizes)
        return geometric_mean / bands.energy * sizes


@dataclass(frozen=True)
class ShannonEntropy(Subband):
    """Shannon entropy of each subband in bits: −sum(q·log₂ q)."""

    name: ClassVar[str] = "se"

    def measure(self, bands: Bands) -> sb.Float32:
        return _shannon_bits(bands)


@dataclass(frozen=True)
class RenyiEntropy(Subband):
    """Rényi entropy of each subband in bits: log₂(sum(q^α)) / (1 − α)."""

    name: ClassVar[str] = "re"
    alpha: Annotated[float, Within(0, 20)] = 3.0

    def measure(self, bands: Bands) -> sb.Float32:
        if self.alpha == 1:
            return _shannon_bits(bands)
        magnitude = np.sqrt(bands.power)
        totals = bands.sums(magnitude)
        if self.alpha == 3:
            # Cubes of the floored magnitudes are within float32's range; higher powers are not.
            collision = bands.sums(magnitude * bands.power) / (totals * totals * totals)
        else:
            edges, members = bands.layout.edges, bands.layout.members
            inside = slice(edges[0], edges[-1])
            shares = magnitude[:, inside] / (totals @ members[inside].T)
            collision = shares.astype(np.float64) ** self.alpha @ members[inside]
        return np.asarray(np.log2(collision) / (1 - self.alpha), np.float32)


def _shannon_bits(bands: Bands) -> sb.Float32:
    magnitude = np.sqrt(bands.power)
    totals = bands.sums(magnitude)
    bits: sb.Float32 = np.log2(totals) - bands.sums(magnitude * np.log2(magnitude)) / totals
    return bits


@sb.hookimpl
def speakerbench_features() -> list[type[sb.FeatureExtractor]]:
    return [Centroid, Bandwidth, BandEnergy, CrestFactor, Flatness, ShannonEntropy, RenyiEntropy]
