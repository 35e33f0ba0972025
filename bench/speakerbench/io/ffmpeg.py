"""Decode, through the ffmpeg program, what libsndfile cannot."""

import json
import shutil
import subprocess
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from speakerbench.contracts.arrays import Float32
from speakerbench.errors import InputError
from speakerbench.io.sndfile import cut_short

# Playlists and scripts are containers to ffmpeg too. None of these refers to another file.
_CONTAINERS = "mov,nistsphere,matroska,aac,asf,amr,wv,shn,flac,wav,ogg,mp3,caf,aiff"
_STATE_THEIR_LENGTH = ("mov", "nistsphere")
# A lossy codec pads its ends, and containers differ on whether that counts.
_PADDING_SECONDS = 0.3


@dataclass(frozen=True)
class _Stream:
    container: str
    sample_rate: int
    channels: int
    frames: int


class FfmpegFile:
    def __init__(self, path: Path) -> None:
        if not (shutil.which("ffmpeg") and shutil.which("ffprobe")):
            raise InputError(
                f"{path} cannot be decoded by soundfile. ffmpeg reads M4A, shorten-compressed "
                "SPHERE, MP3 with no length tag and more: install it, or convert the file to FLAC."
            )
        self._path = path
        status = path.stat()
        self._stream = _probe(path.absolute(), (status.st_mtime_ns, status.st_size))
        self.sample_rate = self._stream.sample_rate
        self.channels = self._stream.channels
        self.frames = self._stream.frames

    def read(self, first: int, count: int) -> Float32:
        # Only MP4 seeks to the sample. Start a second early, for the decoder to settle.
        skipped_s = max(first // self.sample_rate - 1, 0) if self._stream.container == "mov" else 0
        first -= skipped_s * self.sample_rate
        command = [
            *("ffmpeg", "-nostdin", "-xerror", *(("-ss", str(skipped_s)) if skipped_s else ())),
            *(*_input(self._path), "-map", "0:a:0"),
            *("-af", f"atrim=start_sample={first}:end_sample={first + count}"),
            *("-ac", str(self._stream.channels), "-ar", str(self.sample_rate), "-f", "f32le", "-"),
        ]
        done = subprocess.run(command, capture_output=True, check=False)
        if done.returncode:
            raise cut_short(self._path)
        frames = np.frombuffer(done.stdout, "<f4").reshape(-1, self._stream.channels)[:count]
        if len(frames) < max(count - _PADDING_SECONDS * self.sample_rate, 1):
            raise cut_short(self._path)
        return frames

    def close(self) -> None:
        """Nothing stays open between reads."""


def _input(path: Path) -> list[str]:
    """Arguments that make ffmpeg take any name as one local file."""
    return [
        *("-v", "error", "-protocol_whitelist", "file", "-format_whitelist", _CONTAINERS),
        *("-i", f"file:{path.absolute()}"),
    ]


@lru_cache(maxsize=4096)
def _probe(path: Path, _version: tuple[int, int]) -> _Stream:
    entries = "stream=sample_rate,channels,duration:format=format_name"
    command = ["ffprobe", *_input(path), "-select_streams", "a:0", "-show_entries", entries]
    done = subprocess.run(
        [*command, "-of", "json"], stdin=subprocess.DEVNULL, capture_output=True, check=False
    )
    try:
        found = json.loads(done.stdout)
        stream, container = found["streams"][0], found["format"]["format_name"].split(",")[0]
        sample_rate, channels = int(stream["sample_rate"]), int(stream["channels"])
    except (ValueError, LookupError):
        raise InputError(
            f"{path} cannot be decoded: it is damaged, or is not audio. Copy or export it again."
        ) from None
    if container in _STATE_THEIR_LENGTH and "duration" in stream:
        frames = round(float(stream["duration"]) * sample_rate)
    else:
        frames = _count_frames(path)
    return _Stream(container, sample_rate, channels, frames)


def _count_frames(path: Path) -> int:
    command = ["ffmpeg", "-nostdin", "-xerror", *_input(path), "-map", "0:a:0", "-ac", "1"]
    with subprocess.Popen(
        [*command, "-f", "u8", "-"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as decoder:
        assert decoder.stdout is not None
        frames = 0
        while block := decoder.stdout.read(1 << 20):
            frames += len(block)
    if decoder.returncode or not frames:
        raise cut_short(path)
    return frames
