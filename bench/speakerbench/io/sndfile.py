"""Decode through libsndfile, and notice the cut-short files that it reads without complaint."""

import os
import re
import sys
from pathlib import Path

import soundfile

from speakerbench.contracts.arrays import Float32
from speakerbench.errors import InputError

_MP3_RUN_UP_SECONDS = 2
_UNKNOWN_FRAMES = 2**63 - 1
# What sox, arecord and ffmpeg put for a size when they write to a pipe.
_UNKNOWN_SIZES = (range(0x7FFFE000, 0x80000100), range(0xFFFFFF00, 0x100000100))
_DATA_SIZE = re.compile(r"^ *(?:data|SSND|Data Size) *: (\d+)(?: \(should be (\d+)\))?", re.M)
_FILE_SIZE = re.compile(r"^ *(?:RIF[FX]|riff|Riff size|FORM) *: (\d+) \(should be (\d+)\)", re.M)
_SPHERE_FRAMES = re.compile(rb"sample_count -i (\d+)")


class UnsupportedFormat(Exception):
    """libsndfile cannot read this file, though another decoder may."""


class SndFile:
    def __init__(self, path: Path, is_tagged: bool) -> None:
        """`is_tagged` says whether an MP3 or a FLAC has a length tag that counts all of it."""
        self._path = path
        # As bytes, a name that is not UTF-8 opens too. As absolute, "-" is not standard input.
        name = str(path.absolute()) if sys.platform == "win32" else os.fsencode(path.absolute())
        try:
            self._file = soundfile.SoundFile(name)
        except (soundfile.SoundFileError, TypeError) as error:  # TypeError: headerless .raw
            raise UnsupportedFormat from error
        self.sample_rate: int = self._file.samplerate
        self.channels: int = self._file.channels
        self.frames: int = self._file.frames
        stops_short = self._file.format in ("MP3", "FLAC") and not is_tagged
        if self.frames == _UNKNOWN_FRAMES or stops_short:
            self.close()
            raise UnsupportedFormat
        if self._promises_more():
            self.close()
            raise cut_short(path)

    def read(self, first: int, count: int) -> Float32:
        early = self._run_up(first) if first else 0
        try:
            if first > early:
                self._file.seek(first - early)
            frames: Float32 = self._file.read(early + count, "float32", always_2d=True)[early:]
        except soundfile.SoundFileError as error:
            raise cut_short(self._path) from error
        if self._file.format == "OGG" and (len(frames) < count or self._is_part_with_gaps(count)):
            raise InputError(
                f"{self._path} is cut short, or has gaps in its timestamps. Copy it again, or fill "
                "the gaps with silence: `ffmpeg -i OLD.ogg -af aresample=async=1 NEW.flac`."
            )
        if len(frames) < count:
            raise cut_short(self._path)
        return frames

    def close(self) -> None:
        self._file.close()

    def _is_part_with_gaps(self, count: int) -> bool:
        """A gap elsewhere in an Ogg file moves a part, and leaves its length as it was."""
        if count == self.frames:
            return False
        from speakerbench.io.ffmpeg import lacks_packets

        seconds = self.frames / self.sample_rate
        return lacks_packets(self._path.absolute(), seconds, self._path.stat().st_ctime_ns)

    def _run_up(self, first: int) -> int:
        """How many frames to decode before `first`. An MP3 frame borrows bits from earlier ones."""
        if not self._file.seekable():
            return first
        return (
            min(first, _MP3_RUN_UP_SECONDS * self.sample_rate) if self._file.format == "MP3" else 0
        )

    def _promises_more(self) -> bool:
        """Whether the header counts audio that the file lacks."""
        container = self._file.format
        if container == "FLAC":
            return False
        if container == "NIST":
            with self._path.open("rb") as file:
                promised = _SPHERE_FRAMES.search(file.read(1024))
            return promised is not None and int(promised[1]) > self.frames
        # libsndfile shortens the count to fit the file, and says so only in its log.
        log = self._file.extra_info
        if container == "OGG":
            return "lacks an end-of-stream" in log and "Junk after the last page" in log
        data = _DATA_SIZE.search(log) if container not in ("W64", "RF64") else None
        sizes = data or _FILE_SIZE.search(log)
        if sizes is None or sizes[2] is None:
            return False
        said, found = int(sizes[1]), int(sizes[2])
        return said > found + 1 and not any(said in unknown for unknown in _UNKNOWN_SIZES)


def cut_short(path: Path) -> InputError:
    return InputError(
        f"{path} is cut short or damaged: it holds less audio than its header says. Copy it again."
    )
