"""Audio by reference: what to decode, and the key of its content."""

import typing
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from speakerbench.cache.keys import Key, array_key, key_of
from speakerbench.contracts.arrays import Float32, Seconds
from speakerbench.contracts.audio import Audio
from speakerbench.contracts.corpus import Role
from speakerbench.errors import InputError
from speakerbench.io.audio import read_audio

# Enough batches to keep workers evenly busy, each long enough to be worth a task and short enough
# to bound its memory.
_BATCHES = 24
_BATCH_SECONDS = 20.0, 240.0


@dataclass(frozen=True, slots=True, eq=False)
class Source:
    """One utterance of the corpus, as it was found on disk."""

    path: str
    start: Seconds
    end: Seconds | None
    described: str
    """For messages: its file, and where it was listed."""
    file: Key
    content: Key
    samples: int
    """At the run's rate."""
    silent: bool = False
    effective_rate: int = 0
    """As stored, or lower if it was upsampled before that."""
    channels_differ: bool = False
    """Whether unrelated sounds were mixed down to make it."""
    decoded: tuple[str, int] | None = None
    """A scratch file of float32 samples that holds it, and the position there."""
    channel: int | None = None
    """None is all of the file's channels, mixed down."""


class Piece(typing.NamedTuple):
    source: Source
    first: int
    last: int


class Clip(typing.NamedTuple):
    """Pieces of utterances, end to end."""

    pieces: tuple[Piece, ...]
    key: Key
    samples: int

    @classmethod
    def whole(cls, source: Source) -> "Clip":
        return cls((Piece(source, 0, source.samples),), source.content, source.samples)

    @classmethod
    def of(cls, pieces: Sequence[Piece]) -> "Clip":
        if len(pieces) == 1 and pieces[0].last - pieces[0].first == pieces[0].source.samples:
            return cls.whole(pieces[0].source)
        key = key_of(*(f"{piece.source.content} {piece.first} {piece.last}" for piece in pieces))
        return cls(tuple(pieces), key, sum(piece.last - piece.first for piece in pieces))

    @property
    def silent(self) -> bool:
        return all(piece.source.silent for piece in self.pieces)

    def load(self, sample_rate: int) -> Audio:
        parts = [_samples(piece, sample_rate) for piece in self.pieces]
        return Audio(parts[0] if len(parts) == 1 else np.concatenate(parts), sample_rate)


@dataclass(frozen=True, slots=True)
class Take:
    """A clip, with what the corpus says of it."""

    name: str
    speaker: str
    session: str
    text: str
    role: Role | None
    clip: Clip

    @property
    def source(self) -> Source:
        """Of a take that is from one utterance."""
        return self.clip.pieces[0].source

    def part(self, first: int, last: int) -> "Take":
        """Of a take that is one whole utterance."""
        return replace(self, clip=Clip.of([Piece(self.source, first, last)]))


class Playable(typing.Protocol):
    """A clip, or other audio that can stand for one."""

    @property
    def key(self) -> Key: ...
    @property
    def samples(self) -> int: ...
    @property
    def silent(self) -> bool: ...
    def load(self, sample_rate: int) -> Audio: ...


@dataclass(frozen=True)
class Batch:
    """The clips of one task."""

    clips: tuple[Playable, ...]
    key: Key


def batches(clips: Iterable[Playable], sample_rate: int) -> list[Batch]:
    """Distinct clips, dealt by their keys, so that a new clip changes one batch alone."""
    distinct = {clip.key: clip for clip in clips}
    seconds = sum(clip.samples for clip in distinct.values()) / sample_rate
    count = bucket_count(seconds / float(np.clip(seconds / _BATCHES, *_BATCH_SECONDS)))
    buckets: dict[int, list[Playable]] = {}
    for key in sorted(distinct):
        buckets.setdefault(bucket_of(key, count), []).append(distinct[key])
    dealt = [Batch(tuple(held), key_of(*(clip.key for clip in held))) for held in buckets.values()]
    return sorted(dealt, key=lambda batch: -sum(clip.samples for clip in batch.clips))


def bucket_count(at_least: float) -> int:
    return 1 << int(np.ceil(np.log2(max(at_least, 1))))


def bucket_of(key: Key, count: int) -> int:
    return int(key[-8:], 16) % count


def decode(
    path: str, start: Seconds, end: Seconds | None, sample_rate: int, channel: int | None = None
) -> tuple[Audio, Key]:
    """An utterance as a run hears it, and a key for its samples whatever their container."""
    return prepared(read_audio(Path(path), start, end, channel=channel), sample_rate)


def prepared(stored: Audio, sample_rate: int) -> tuple[Audio, Key]:
    """The audio without its DC offset and at that rate, and the key of what was stored."""
    content = key_of(array_key(stored.samples + np.float32(0)), stored.sample_rate)  # -0 is 0
    offset = np.float32(stored.samples.mean(dtype=np.float64))
    return stored.with_samples(stored.samples - offset).resampled(sample_rate), content


def _samples(piece: Piece, sample_rate: int) -> Float32:
    source = piece.source
    if source.decoded:
        file, position = source.decoded
        with open(file, "rb") as decoded:  # noqa: PTH123
            decoded.seek(4 * (position + piece.first))
            return np.frombuffer(decoded.read(4 * (piece.last - piece.first)), np.float32)
    audio, content = decode(source.path, source.start, source.end, sample_rate, source.channel)
    if content != source.content:
        raise InputError(f"{source.described} changed during the run: run it again")
    return audio.samples[piece.first : piece.last]
