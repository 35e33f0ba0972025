"""Reverberation, by a measured impulse response or by exponentially decaying Gaussian noise."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Annotated, ClassVar

import numpy as np

import speakerbench as sb
from speakerbench_plugins.corruptors.recordings import DrawsOnRecordings, read_starts
from speakerbench_plugins.corruptors.snr import at_unit_power, power
from speakerbench_plugins.file_identity import FileIdentity
from speakerbench_plugins.limits import Within

_USUAL_RT60_SECONDS = 0.5
_LONGEST_RT60_SECONDS = 10.0
_ARRIVAL_SHARE_OF_PEAK = 0.25
_ARRIVAL_SECONDS = 0.002
# Where a sound's energy is centred, as a share of the time in which it falls by 30 dB. That is 0.14
# for an exponential decay and 0.5 for steady noise.
_LATEST_CENTRE_OF_ENERGY = 0.22
_LEAST_SHARE_OF_AN_ECHO = 0.05
_CHECKING_RATE_HZ = 16_000


@dataclass(frozen=True, eq=False)
class _Response:
    samples: sb.Float32
    direct: int
    """The sample at which the direct sound arrives."""


@dataclass(frozen=True)
class Reverb(DrawsOnRecordings):
    """Play the speech in a room: a measured one from `folder`, or one simulated at `rt60` seconds.

    Each utterance draws one impulse response. `set` names a free collection to download instead of
    a folder. With none of the three, `rt60` is 0.5. `drr_db` is a simulated room's ratio of direct
    to reverberant energy. The direct sound keeps its time, and the audio its length and power.
    """

    name: ClassVar[str] = "reverb"
    folder: Path | None = None
    rt60: Annotated[float | None, Within(0.01, _LONGEST_RT60_SECONDS)] = None
    drr_db: Annotated[float, Within(-60, 60)] = 0.0
    set: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self._source and (self.rt60 is not None or self.drr_db):
            raise ValueError("rt60 and drr_db shape a simulated room: leave out the folder or set")

    def check(self) -> None:
        super().check()
        if self.folder is None:
            return
        rooms = zip(self._files, _measured(self._files, _CHECKING_RATE_HZ), strict=True)
        if faults := [
            f"reverb: {file.path} does not die away as a room's impulse response does. Move it out "
            "of the folder; to add it as noise, use noise(...)."
            for file, response in rooms
            if not _dies_away(response)
        ]:
            raise sb.InputError(*faults)

    def corrupt(self, audio: sb.Audio, rng: np.random.Generator) -> sb.Audio:
        if not audio.samples.any():
            return audio
        if self._source:
            rooms = _measured(self._files, audio.sample_rate)
            response = rooms[rng.integers(len(rooms))]
        else:
            response = self._simulated(audio.sample_rate, rng)
        wet = at_unit_power(_convolved(audio.samples, response))
        return audio.with_samples(wet * power(audio.samples) ** 0.5)

    def _simulated(self, sample_rate: int, rng: np.random.Generator) -> _Response:
        count = round((self.rt60 or _USUAL_RT60_SECONDS) * sample_rate)
        tail = rng.standard_normal(count, np.float32) * np.logspace(0, -3, count, dtype=np.float32)
        tail *= np.sqrt(10 ** (-self.drr_db / 10) / np.square(tail).sum())
        return _Response(np.insert(tail, 0, 1), 0)


@lru_cache(maxsize=32)
def _measured(files: tuple[FileIdentity, ...], sample_rate: int) -> list[_Response]:
    """Each file's first channel. The sum of an array's channels is a beam, and no microphone."""
    longest = round(_LONGEST_RT60_SECONDS * sample_rate)
    return [
        _Response(samples[:longest], _arrival(samples[:longest], sample_rate))
        for samples in read_starts(files, sample_rate, channel=0)
    ]


def _arrival(response: sb.Float32, sample_rate: int) -> int:
    """The first strong peak. A later reflection may be stronger than the direct sound."""
    size = np.abs(response)
    first = int(np.argmax(size >= _ARRIVAL_SHARE_OF_PEAK * size.max()))
    return first + int(size[first : first + round(_ARRIVAL_SECONDS * sample_rate)].argmax())


def _dies_away(response: _Response) -> bool:
    """Whether it is a decay or a few separate echoes, and so not noise, speech or music."""
    energy = np.square(response.samples[response.direct :], dtype=np.float64)
    energy /= energy.sum() or 1
    span = energy[: np.searchsorted(energy.cumsum(), 0.999) + 1]
    centre = np.arange(len(span)) @ span / len(span)
    return bool(centre < _LATEST_CENTRE_OF_ENERGY or energy.max() > _LEAST_SHARE_OF_AN_ECHO)


def _convolved(samples: sb.Float32, response: _Response) -> sb.Float32:
    from scipy.fft import irfft, next_fast_len, rfft

    end = response.direct + len(samples)
    taps = response.samples[:end]
    size = next_fast_len(len(samples) + len(taps), real=True)
    wet: sb.Float32 = irfft(rfft(samples, size) * rfft(taps, size), size)
    return wet[response.direct : end]


@sb.hookimpl
def speakerbench_corruptors() -> list[type[sb.Corruptor]]:
    return [Reverb]
