"""Decode what libsndfile cannot, through PyAV's FFmpeg libraries, on the file's own timeline."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import pairwise
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer

from speakerbench.contracts.arrays import Float32
from speakerbench.errors import InputError
from speakerbench.io.containers import holds_tag
from speakerbench.io.sndfile import cut_short

# Playlists and scripts are containers to FFmpeg too. None of these refers to another file.
_OPTIONS = {
    "format_whitelist": "mov,nistsphere,matroska,aac,asf,amr,wv,shn,flac,wav,ogg,mp3,caf,aiff,w64",
    "protocol_whitelist": "file",
}
# A lossy codec pads its ends, and containers differ on whether that counts.
_PADDING_SECONDS = 0.3
# Timestamps are rounded, and a recorder's clock jitters.
_SHORTEST_GAP_SECONDS = 0.03


class FfmpegFile:
    """The streams that begin at the bytes `starts`, end to end. A gap in time is silence."""

    def __init__(self, path: Path, starts: Sequence[int], version: tuple[int, int]) -> None:
        self._path, self._starts = path, tuple(starts)
        self.sample_rate, self.channels, self.frames = _header(path, self._starts, version)

    def read(self, first: int, count: int) -> Float32:
        samples = np.zeros((self.channels, count), np.float32)
        to_float, reached = av.AudioResampler("fltp"), 0
        for at, block in _timeline(self._path, self._starts, first):
            if (block.sample_rate, block.layout.nb_channels) != (self.sample_rate, self.channels):
                raise InputError(
                    f"{self._path} changes its sample rate or channels midway. Export it again."
                )
            reached = at + block.samples - first
            low, high = max(at - first, 0), min(reached, count)
            if low < high:
                planes = np.hstack([each.to_ndarray() for each in to_float.resample(block)])
                samples[:, low:high] = planes[:, low + first - at : high + first - at]
            if reached >= count:
                break
        if reached < max(count - _PADDING_SECONDS * self.sample_rate, 1):
            raise cut_short(self._path)
        return samples.T

    def close(self) -> None:
        """Nothing stays open between reads."""


@contextmanager
def _opened(path: Path, start: int = 0, end: int | None = None) -> Iterator[InputContainer]:
    with path.open("rb") as file:
        file.seek(start)
        source = io.BytesIO(file.read(end and end - start)) if start or end else file
        try:
            container = av.open(source, "r", options=_OPTIONS, metadata_errors="ignore")
        except (av.FFmpegError, OSError):
            raise _not_audio(path) from None
        with container:
            streams = container.streams.audio
            if not (streams and streams[0].codec_context and streams[0].sample_rate):
                raise _not_audio(path)
            if len(streams) > 1:
                raise InputError(
                    f"{path} has {len(streams)} audio tracks. Save the one that you mean, as with "
                    "`ffmpeg -i OLD -map 0:a:0 NEW.flac` for the first."
                )
            try:
                yield container
            except (av.FFmpegError, ValueError) as error:
                raise cut_short(path) from error


def _not_audio(path: Path) -> InputError:
    return InputError(
        f"{path} cannot be decoded: it is damaged, or is not audio. Copy or export it again."
    )


@lru_cache(maxsize=4096)
def _header(path: Path, starts: tuple[int, ...], _version: tuple[int, int]) -> tuple[int, int, int]:
    """The sample rate, the channels and the frames."""
    with _opened(path, *starts[:2]) as container:
        stream, kind = container.streams.audio[0], container.format.name.split(",")[0]
        rate, channels = stream.sample_rate, stream.layout.nb_channels
        if kind in ("mov", "nistsphere") and len(starts) == 1 and stream.duration:
            end = ((stream.start_time or 0) + stream.duration) * (stream.time_base or 0)
            return rate, channels, round((end - _origin(container)) * rate)
        is_stated = kind in ("matroska", "flac") and len(container.streams) == 1
        stated = (container.duration or 0) / av.time_base - _origin(container) if is_stated else 0
    frames = max((at + block.samples for at, block in _timeline(path, starts)), default=0)
    if frames <= max(stated - _PADDING_SECONDS, 0) * rate:
        raise cut_short(path)
    return rate, channels, frames


@lru_cache(maxsize=4096)
def lacks_packets(path: Path, seconds: float, _version: int) -> bool:
    """Whether the file holds less audio than the `seconds` that its timestamps span."""
    least = seconds - _SHORTEST_GAP_SECONDS
    with _opened(path) as container:
        stream = container.streams.audio[0]
        ticks = sum(packet.duration or 0 for packet in container.demux(stream))
        if ticks * float(stream.time_base or 0) >= least:
            return False
    # Vorbis packets can understate their length, so only decoding can confirm a gap.
    with _opened(path) as container:
        return sum(block.samples / block.sample_rate for block in _blocks(container)) < least


def _origin(container: InputContainer) -> float:
    return (container.start_time or 0) / av.time_base


def _timeline(
    path: Path, starts: Sequence[int], first: int = 0
) -> Iterator[tuple[int, av.AudioFrame]]:
    """Each block of samples and its place. Blocks well before the place `first` may be skipped."""
    at = 0
    for start, end in pairwise((*starts, None)):
        with _opened(path, start or 0, end) as container:
            stream = container.streams.audio[0]
            rate = stream.sample_rate
            origin, latest = _origin(container) - at / rate, -np.inf
            # Only MP4 seeks to the sample. Start a second early, for the decoder to settle.
            if first > rate and len(starts) == 1 and container.format.name.startswith("mov"):
                container.seek(round((origin + first / rate - 1) * av.time_base))
            for block in _blocks(container):
                if (time := block.time) is not None:
                    if time < latest:  # The clock was restarted.
                        origin = time - at / rate
                    if time - origin - at / rate > _SHORTEST_GAP_SECONDS:
                        at = round((time - origin) * rate)
                    latest = time
                yield at, block
                at += block.samples


def _blocks(container: InputContainer) -> Iterator[av.AudioFrame]:
    stream = container.streams.audio[0]
    for packet in container.demux(stream):
        try:
            yield from stream.decode(packet)
        except av.InvalidDataError:
            if not (container.format.name in ("mp3", "aac") and holds_tag(bytes(packet))):
                raise
