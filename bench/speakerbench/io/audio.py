"""Find audio files and read them as mono samples."""

import os
import stat
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from speakerbench.contracts.arrays import Float32, Seconds
from speakerbench.contracts.audio import Audio
from speakerbench.errors import InputError
from speakerbench.io.channels import mixed_down, sounds_differ
from speakerbench.io.containers import stream_starts
from speakerbench.io.sndfile import SndFile, UnsupportedFormat

LONGEST_UTTERANCE_HOURS = 4
# Lists round their times, so the last part of a recording often ends just after it. This
# is Kaldi's allowance.
_OVERSHOOT_SECONDS = 0.5
_LOWEST_RATE_HZ = 1000
AUDIO_SUFFIXES = (
    *(".wav", ".wave", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".sph", ".nist", ".wv1", ".wv2"),
    *(".aif", ".aiff", ".aifc", ".au", ".caf", ".w64", ".rf64"),
    *(".m4a", ".mp4", ".aac", ".3gp", ".amr", ".wma", ".webm", ".mka", ".wv", ".shn"),
)


class AudioHeader(NamedTuple):
    sample_rate: int
    channels: int
    seconds: Seconds


class _OpenFile(Protocol):
    channels: int
    sample_rate: int
    frames: int

    def read(self, first: int, count: int) -> Float32:
        """One row a frame and one column a channel."""

    def close(self) -> None: ...


def read_audio(
    path: Path,
    start: Seconds = 0.0,
    end: Seconds | None = None,
    sample_rate: int | None = None,
    channel: int | None = None,
) -> Audio:
    """Decode an audio file, or a part of it.

    Args:
        path: The file, in any format that a corpus may have.
        start: Where the part starts, in seconds.
        end: Where it ends. None is the end of the file.
        sample_rate: The rate to resample to. None keeps the file's own.
        channel: Counted from 0. None averages the channels, after turning over any of inverted
            polarity.

    Returns:
        One channel of audio.

    Raises:
        InputError: The file cannot be read. The message names it.
    """
    frames, rate = _frames(path, start, end, channel)
    return Audio(mixed_down(frames), rate).resampled(sample_rate or rate)


def read_and_compare_channels(
    path: Path, start: Seconds = 0.0, end: Seconds | None = None, channel: int | None = None
) -> tuple[Audio, bool]:
    """As `read_audio`, and whether it mixed unrelated sounds, such as the sides of a call."""
    frames, rate = _frames(path, start, end, channel)
    return Audio(mixed_down(frames), rate), sounds_differ(frames, rate)


def _frames(
    path: Path, start: Seconds, end: Seconds | None, channel: int | None
) -> tuple[Float32, int]:
    with _opened(Path(path), channel) as file:
        frames = file.read(*_part(path, file, start, end))
    frames = frames if channel is None else frames[:, [channel]]
    if not np.isfinite(frames).all():
        raise InputError(f"{path} holds NaN or infinite samples. Export it again.")
    return frames, file.sample_rate


def audio_header(path: Path) -> AudioHeader:
    """Return the `sample_rate`, `channels` and `seconds` of the file at `path`.

    The file is not decoded if its header gives them.
    """
    with _opened(Path(path)) as file:
        return AudioHeader(file.sample_rate, file.channels, file.frames / file.sample_rate)


def audio_seconds(
    path: Path, start: Seconds = 0.0, end: Seconds | None = None, channel: int | None = None
) -> Seconds:
    """Return the duration of what `read_audio` would return for the same arguments.

    It raises `InputError` for those faults that the file's header shows.
    """
    with _opened(Path(path), channel) as file:
        return _part(path, file, start, end)[1] / file.sample_rate


def find_audio(folder: Path) -> list[Path]:
    """Return the audio files at any depth in `folder`, sorted. Hidden files are left out."""
    try:
        return list(_walk(Path(folder), frozenset()))
    except OSError as error:
        raise InputError(f"{error.filename} cannot be listed: {error.strerror}.") from error


def _walk(folder: Path, ancestors: frozenset[Path]) -> Iterator[Path]:
    real = folder.resolve()
    if real in ancestors:
        return
    with os.scandir(folder) as scan:
        entries = sorted(scan, key=lambda entry: entry.name)
    for entry in entries:
        if entry.name.startswith(".") or entry.name in ("__MACOSX", "@eaDir"):
            continue
        if entry.is_dir():
            yield from _walk(folder / entry.name, ancestors | {real})
        elif entry.name.lower().endswith(AUDIO_SUFFIXES):
            yield folder / entry.name


@contextmanager
def _opened(path: Path, channel: int | None = None) -> Iterator[_OpenFile]:
    file = _decoder(path)
    with closing(file):
        if file.frames <= 0:
            raise InputError(
                f"{path} has a header that says it holds no audio, as when a recorder is stopped "
                "before it closes the file. Export it again."
            )
        if file.sample_rate < _LOWEST_RATE_HZ:
            raise InputError(f"{path} has a rate of {file.sample_rate} Hz. Export it again.")
        if channel is not None and not 0 <= channel < file.channels:
            raise InputError(
                f"{path} has no channel {channel} (counted from 0, so A is 0 and B is 1): it has "
                f"{file.channels} in all. Name one of those, or none if the file holds one side."
            )
        try:
            yield file
        except MemoryError:
            raise InputError(
                f"{path} does not fit in memory. Cut it into utterances with `start` and `end`."
            ) from None


def _decoder(path: Path) -> _OpenFile:
    version = _version(path)
    starts, is_tagged = stream_starts(path.absolute(), version)
    if len(starts) == 1:
        with suppress(UnsupportedFormat):
            return SndFile(path, is_tagged)
    from speakerbench.io.ffmpeg import FfmpegFile

    return FfmpegFile(path.absolute(), starts, version)


def _version(path: Path) -> tuple[int, int]:
    try:
        status = path.stat()
    except (FileNotFoundError, NotADirectoryError, ValueError):
        raise InputError(f"{path} does not exist. Check the path.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    if not stat.S_ISREG(status.st_mode):
        raise InputError(f"{path} is not a file. Name an audio file.")
    if not status.st_size:
        raise InputError(f"{path} is empty (0 bytes). Copy it again.")
    return status.st_ctime_ns, status.st_size


def _part(path: Path, file: _OpenFile, start: Seconds, end: Seconds | None) -> tuple[int, int]:
    """The first frame of the part, and how many it has."""
    length = file.frames / file.sample_rate
    until = length if end is None else end
    if not (0 <= start < length and until <= length + _OVERSHOOT_SECONDS):
        raise InputError(
            f"{path} lasts {length:g} s, so the part from {start:g} to {until:g} s lies outside "
            "it. Give `start` and `end` in seconds."
        )
    first = round(start * file.sample_rate)
    count = min(round(max(until, 0) * file.sample_rate), file.frames) - first
    if count <= 0:
        raise InputError(f"{path} has no samples from {start:g} to {until:g} s. Check the times.")
    hours = count / file.sample_rate / 3600
    if hours > LONGEST_UTTERANCE_HOURS:
        raise InputError(
            f"{path} makes one utterance of {hours:.1f} hours, and the limit is "
            f"{LONGEST_UTTERANCE_HOURS} hours. Cut it with `start` and `end` in a manifest."
        )
    return first, count
