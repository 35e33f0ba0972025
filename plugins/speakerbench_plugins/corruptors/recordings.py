"""The recordings that a condition draws on: a bounded choice, read once in each process."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import ClassVar, Literal, TypeVar

import numpy as np

import speakerbench as sb
from speakerbench_plugins import noise_sets
from speakerbench_plugins.file_identity import FileIdentity
from speakerbench_plugins.limits import Bounded

T = TypeVar("T")

_MOST_FILES = 120
_MOST_SECONDS = 600.0
_CHECKING_RATE_HZ = 8000
_SILENT_BLOCK_SAMPLES = 80


class DrawsOnRecordings(Bounded):
    """The part of a corruptor that finds the audio of its `folder` or its free `set`."""

    name: ClassVar[str]
    folder: Path | None
    set: str | None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.folder is not None and self.set is not None:
            raise ValueError("give a folder or a set, not both")
        if self.set is not None and self.set not in noise_sets.SETS:
            raise ValueError(f"set must be one of {', '.join(noise_sets.SETS)}, not {self.set!r}")

    @property
    def _source(self) -> Path | str | None:
        return self.folder or self.set

    @property
    def credit(self) -> str:
        return noise_sets.credit(self.set) if self.set else ""

    @property
    def draws_on(self) -> Sequence[Path] | Literal["background"]:
        return [file.path for file in self._files] if self._source else ()

    def check(self) -> None:
        # One object may serve several runs, between which its files may change.
        vars(self).pop("_files", None)
        if self._source:
            read_starts(self._files, _CHECKING_RATE_HZ)

    @cached_property
    def _files(self) -> tuple[FileIdentity, ...]:
        if self.folder is None:
            paths = noise_sets.recordings(str(self.set))
        else:
            paths = sb.find_audio(self.folder) if self.folder.is_dir() else [self.folder]
        if not paths:
            raise sb.InputError(
                f"{self.name}: {self._source} holds no audio. Name a folder of recordings."
            )
        return tuple(map(FileIdentity.of, spread_over(paths, _MOST_FILES)))


def spread_over(items: Sequence[T], most: int) -> list[T]:
    """At most so many of the items, evenly spaced."""
    count = min(len(items), most)
    return [items[i * len(items) // count] for i in range(count)]


def read_starts(
    files: Sequence[FileIdentity], sample_rate: int, channel: int | None = None
) -> list[sb.Float32]:
    """The start of each file, for an equal share of ten minutes. Reports every bad file at once."""
    starts: list[sb.Float32] = []
    faults: list[str] = []
    for path in (file.path for file in files):
        try:
            seconds = min(sb.audio_seconds(path), _MOST_SECONDS / len(files))
            samples = sb.read_audio(path, 0.0, seconds, sample_rate, channel).samples
        except sb.InputError as error:
            faults += error.args
            continue
        if len(samples) and np.ptp(samples):
            starts.append(samples)
        else:
            faults.append(f"{path} is silent for its first {seconds:g} s. Trim it or remove it.")
    if faults:
        raise sb.InputError(*faults)
    return starts


@dataclass(frozen=True, eq=False)
class Portions:
    """Sounds cut in two, so that enrolment never hears a sample that a probe hears."""

    probes: tuple[sb.Float32, ...]
    enrolment: tuple[sb.Float32, ...]

    @classmethod
    def of(cls, sounds: Sequence[sb.Float32], longest: int | None = None) -> "Portions":
        """Probes get the first two thirds of each sound, and enrolment the rest."""
        audible = (_without_silence(sound)[:longest] for sound in sounds)
        cut = [np.split(sound, [len(sound) * 2 // 3]) for sound in audible]
        return cls(tuple(first for first, _ in cut), tuple(last for _, last in cut))


@lru_cache(maxsize=32)
def portions_of(files: tuple[FileIdentity, ...], sample_rate: int) -> Portions:
    return Portions.of(read_starts(files, sample_rate))


def _without_silence(sound: sb.Float32) -> sb.Float32:
    """No gain brings digital silence to an SNR, and recordings are often padded with it."""
    starts = np.arange(0, len(sound), _SILENT_BLOCK_SAMPLES)
    moving = np.maximum.reduceat(sound, starts) > np.minimum.reduceat(sound, starts)
    return sound[moving.repeat(_SILENT_BLOCK_SAMPLES)[: len(sound)]]


def looped(sound: sb.Float32, start: int, count: int) -> sb.Float32:
    """So many samples from `start`, going round to the beginning as often as needed."""
    if start + count <= len(sound):
        return sound[start : start + count]
    return np.concatenate((sound[start:], np.resize(sound, start + count - len(sound))))


def random_stretch(
    sounds: Sequence[sb.Float32], count: int, rng: np.random.Generator
) -> sb.Float32:
    """So many samples of one of the sounds, with their mean removed."""
    sound = sounds[int(rng.integers(len(sounds)))]
    # A start that needs no loop, where there is one: the seam of a loop is a click.
    starts = len(sound) - count + 1 if len(sound) >= count else len(sound)
    stretch = looped(sound, int(rng.random() * starts), count)
    centred: sb.Float32 = stretch - stretch.sum() / max(1, count)
    return centred
