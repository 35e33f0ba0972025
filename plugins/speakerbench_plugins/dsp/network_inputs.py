"""The front ends that pretrained speaker networks were trained behind, without dither.

WeSpeaker's follows `wespeaker/bin/infer_onnx.py` in github.com/wenet-e2e/wespeaker. 3D-Speaker's
follows `FBank` in github.com/modelscope/3D-Speaker. NeMo's follows `FilterbankFeatures` in
github.com/NVIDIA/NeMo, with the settings of TitaNet.

Each works in two steps, so that frames without speech can be dropped before the normalisation:
`signal(samples)` gives what is to be cut into frames and each frame's time, and `tensor(stretches,
arrays)` the network's input for a batch. The second step runs where `arrays` says, as on a GPU.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar, Literal, NamedTuple, TypeAlias

import numpy as np

import speakerbench as sb

_PREEMPHASIS = 0.97
_KALDI_FRAMING = sb.Framing(frame_ms=25, hop_ms=10)
_KALDI_LOWEST_HZ = 20.0
_KALDI_FLOOR = float(np.finfo(np.float32).eps)
NEMO_FFT_SIZE = 512
INT16_SCALE = 32768.0

WINDOWS: dict[str, Callable[[int], np.ndarray]] = {
    "hamming": np.hamming,
    "hann": np.hanning,
    "povey": lambda length: np.hanning(length) ** 0.85,
}


class Stretch(NamedTuple):
    """What one embedding is made of. Those of a batch have equally many frames."""

    signal: sb.Float32
    frames: sb.Indices


class Arrays:
    """What numpy and torch spell differently. These are numpy's."""

    def put(self, values: np.ndarray) -> Any:
        return values

    def windows(self, signal: Any, length: int) -> Any:
        return np.lib.stride_tricks.sliding_window_view(signal, length)

    def rfft(self, frames: Any, size: int) -> Any:
        from scipy.fft import rfft

        return rfft(frames, size)

    def log(self, values: Any) -> Any:
        return np.log(values)


@dataclass(frozen=True)
class KaldiFbank:
    """Kaldi's log mel energies of the samples times `scale`, minus their mean: [frames, bins]."""

    window: str
    scale: float
    bins: int = 80
    sample_rate: int = 16000
    frames_per_second: ClassVar[float] = 1000 / _KALDI_FRAMING.hop_ms

    def signal(self, samples: sb.Float32) -> tuple[sb.Float32, sb.Float64]:
        count = _KALDI_FRAMING.count(len(samples), self.sample_rate)
        return samples, _KALDI_FRAMING.times(count, self.sample_rate)

    def tensor(self, stretches: Sequence[Stretch], arrays: Arrays) -> Any:
        frames = _frames(stretches, _KALDI_FRAMING, self.sample_rate, arrays)
        frames = self.scale * (frames - frames.mean(axis=-1, keepdims=True))
        # Unlike `Audio.spectrum`, Kaldi pre-emphasises within a frame.
        frames[..., 1:] -= _PREEMPHASIS * frames[..., :-1]
        frames[..., 0] *= 1 - _PREEMPHASIS
        size = 1 << (frames.shape[-1] - 1).bit_length()
        filters = arrays.put(_kaldi_filters(self.bins, size, self.sample_rate))
        energies = _power(frames, self.window, size, arrays) @ filters
        return _centred(arrays.log(energies.clip(min=_KALDI_FLOOR)))


@dataclass(frozen=True)
class NemoMel:
    """NeMo's log mel energies, each bin at a mean of 0 and a deviation of 1: [bins, frames]."""

    window: str = "hann"
    frame_ms: float = 25.0
    hop_ms: float = 10.0
    bins: int = 80
    sample_rate: int = 16000

    @property
    def frames_per_second(self) -> float:
        return 1000 / self.hop_ms

    def signal(self, samples: sb.Float32) -> tuple[sb.Float32, sb.Float64]:
        """Frames are centred on multiples of the hop, with the audio mirrored at its ends."""
        framing, rate = sb.Framing(self.frame_ms, self.hop_ms), self.sample_rate
        emphasised = samples.copy()
        emphasised[1:] -= np.float32(_PREEMPHASIS) * samples[:-1]
        length = framing.frame_samples(rate)
        padded = np.pad(emphasised, (length - length // 2, length // 2), "reflect")
        centres = np.arange(framing.count(len(padded), rate)) * framing.hop_samples(rate)
        return padded, np.minimum(centres, len(samples) - 1) / rate

    def tensor(self, stretches: Sequence[Stretch], arrays: Arrays) -> Any:
        framing, rate = sb.Framing(self.frame_ms, self.hop_ms), self.sample_rate
        frames = _frames(stretches, framing, rate, arrays)
        filters = arrays.put(_slaney_filters(self.bins, NEMO_FFT_SIZE, rate))
        energies = _power(frames, self.window, NEMO_FFT_SIZE, arrays) @ filters
        logs = _centred(arrays.log(energies + 2.0**-24))
        variances = (logs**2).sum(axis=1, keepdims=True) / (logs.shape[1] - 1)
        return (logs / (variances**0.5 + 1e-5)).swapaxes(1, 2)


@dataclass(frozen=True)
class RawSamples:
    """The samples themselves, in [−1, 1], for a network with its front end inside: [samples]."""

    sample_rate: int = 16000

    @property
    def frames_per_second(self) -> float:
        return self.sample_rate

    def signal(self, samples: sb.Float32) -> tuple[sb.Float32, sb.Float64]:
        return samples, np.arange(len(samples)) / self.sample_rate

    def tensor(self, stretches: Sequence[Stretch], arrays: Arrays) -> Any:
        return arrays.put(np.stack([signal[kept] for signal, kept in stretches]))


NetworkInput: TypeAlias = KaldiFbank | NemoMel | RawSamples
FrontEndName: TypeAlias = Literal["wespeaker", "3d-speaker", "nemo", "waveform"]

FRONT_ENDS: dict[str, NetworkInput] = {
    "wespeaker": KaldiFbank("hamming", INT16_SCALE),
    "3d-speaker": KaldiFbank("povey", 1.0),
    "nemo": NemoMel(),
    "waveform": RawSamples(),
}


def _frames(stretches: Sequence[Stretch], framing: sb.Framing, rate: int, arrays: Arrays) -> Any:
    """[batch, frames, samples]. Frames overlap, so a GPU is sent the signals, and cuts them."""
    hop, signals, starts, offset = framing.hop_samples(rate), [], [], 0
    for signal, frames in stretches:
        signals.append(signal)
        starts.append(offset + hop * frames)
        offset += len(signal)
    windows = arrays.windows(arrays.put(np.concatenate(signals)), framing.frame_samples(rate))
    return windows[arrays.put(np.stack(starts))]


def _power(frames: Any, window: str, size: int, arrays: Arrays) -> Any:
    taper = arrays.put(WINDOWS[window](frames.shape[-1]).astype(np.float32))
    spectrum = arrays.rfft(frames * taper, size)
    return spectrum.real**2 + spectrum.imag**2


def _centred(logs: Any) -> Any:
    """Minus the first frame first, so that a constant bin gives exactly 0 in float32."""
    shifted = logs - logs[:, :1]
    return shifted - shifted.mean(axis=1, keepdims=True)


@cache
def _kaldi_filters(bins: int, size: int, sample_rate: int) -> sb.Float32:
    """Triangles of height 1, with straight sides in mels."""
    mels = np.log1p(np.fft.rfftfreq(size, 1 / sample_rate) / 700)
    lowest = np.log1p(_KALDI_LOWEST_HZ / 700)
    corners, width = np.linspace(lowest, mels[-1], bins + 2, retstep=True)
    return np.asarray(np.maximum(0, 1 - np.abs(mels[:, None] - corners[1:-1]) / width), np.float32)


@cache
def _slaney_filters(bins: int, size: int, sample_rate: int) -> sb.Float32:
    """Triangles of area 1. Slaney's scale has 15 even mels to 1 kHz, then 27 to each 6.4-fold."""
    hertz, step = np.fft.rfftfreq(size, 1 / sample_rate), np.log(6.4) / 27
    mels = np.linspace(0, 15 + np.log(hertz[-1] / 1000) / step, bins + 2)
    corners = 1000 * np.where(mels < 15, mels / 15, np.exp(step * (mels - 15)))
    triangles = [
        np.interp(hertz, (low, middle, high), (0, 2 / (high - low), 0))
        for low, middle, high in zip(corners, corners[1:], corners[2:], strict=False)
    ]
    return np.array(triangles, np.float32).T
