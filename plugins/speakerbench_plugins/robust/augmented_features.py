"""The features of recordings and of their augmented copies, gathered within a bound on memory."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

import speakerbench as sb

MOST_VALUES = 120_000_000
_MOST_BACKGROUND_EXAMPLES = 400
_FEWEST_COPIES = 4
_BACKGROUND_COPY_SHARE = 0.25
_LONGEST_PIECE_SECONDS = 10.0
# A column that barely varies in enrolment must not swamp the others when noise moves it.
_FURTHEST_DEVIATIONS = 20.0

Copier = Callable[[sb.Audio, int], Iterator[sb.Audio]]


@dataclass(frozen=True, eq=False)
class Scaling:
    """Brings each column to a mean of 0 and a deviation of 1."""

    centre: sb.Float32
    gain: sb.Float32

    @classmethod
    def of(cls, examples: tuple[sb.Example, ...]) -> "Scaling":
        parts = [example.features.vectors for example in examples]
        rows = sum(map(len, parts))
        centre = sum(part.sum(axis=0, dtype=np.float64) for part in parts) / rows
        deviation = np.sqrt(sum(np.square(part - centre).sum(axis=0) for part in parts) / rows)
        gain = 1 / np.where(deviation > 1e-6 * np.abs(centre), deviation, np.inf)
        return cls(np.asarray(centre, np.float32), np.asarray(gain, np.float32))

    def apply(self, vectors: sb.Float32) -> sb.Float32:
        scaled = (vectors - self.centre) * self.gain
        return scaled.clip(-_FURTHEST_DEVIATIONS, _FURTHEST_DEVIATIONS, out=scaled)


@dataclass(frozen=True, eq=False)
class AugmentedFeatures:
    """A version is a piece of a recording, or one copy of that piece.

    Version `i` is `rows[edges[i]:edges[i + 1]]`, of speaker `speakers[i]` and piece `pieces[i]`.
    Both rise. The first `enrolled` speakers are the models; the others are background.
    """

    rows: sb.Float32
    edges: sb.Indices
    speakers: sb.Indices
    pieces: sb.Indices
    enrolled: int
    copies: int
    """How many were made of each enrolled piece."""

    def __getitem__(self, version: int) -> sb.Float32:
        return self.rows[self.edges[version] : self.edges[version + 1]]

    def __len__(self) -> int:
        return len(self.speakers)

    def by_speaker(self) -> list[range]:
        firsts = self.speakers.searchsorted(np.arange(self.speakers[-1] + 2)).tolist()
        return list(map(range, firsts[:-1], firsts[1:]))


def gather(
    training: sb.Training, scaling: Scaling, copies: int, copier: Copier
) -> AugmentedFeatures:
    """Scaled versions. Past `MOST_VALUES` there are fewer copies, and then fewer rows of each."""
    groups = [*training.by_model(), *_background_by_speaker(training)]
    enrolled, width = len(training.models), len(scaling.centre)
    sizes = [sum(len(example.features) for example in group) for group in groups]

    def copies_of(speaker: int) -> int:
        return copies if speaker < enrolled else math.ceil(copies * _BACKGROUND_COPY_SHARE)

    def values() -> int:
        return width * sum(size * (1 + copies_of(speaker)) for speaker, size in enumerate(sizes))

    while copies > _FEWEST_COPIES and values() > MOST_VALUES:
        copies -= 1
    share = min(1.0, MOST_VALUES / values())
    # Rounding up may add a row to each version.
    spare = (1 + copies) * sum(_most_pieces(example) for group in groups for example in group)
    rows = np.empty((math.ceil(values() * share / width) + spare, width), np.float32)
    edges, speakers, pieces, piece = [0], [], [], 0
    for speaker, group in enumerate(groups):
        for example in group:
            for versions in _versions(example, training, copies_of(speaker), copier):
                piece += 1
                # Noise may make a VAD keep more frames, for which no room was set aside.
                most = math.ceil(len(versions[0]) * share)
                for vectors in filter(len, versions):
                    kept = _evenly(vectors, most)
                    rows[edges[-1] : edges[-1] + len(kept)] = scaling.apply(kept)
                    edges.append(edges[-1] + len(kept))
                    speakers.append(speaker)
                    pieces.append(piece)
    return AugmentedFeatures(
        rows[: edges[-1]], np.array(edges), np.array(speakers), np.array(pieces), enrolled, copies
    )


def _background_by_speaker(training: sb.Training) -> list[list[sb.Example]]:
    groups: dict[str, list[sb.Example]] = {}
    step = math.ceil(len(training.background) / _MOST_BACKGROUND_EXAMPLES)
    for example in training.background[:: max(1, step)]:
        groups.setdefault(example.model, []).append(example)
    return list(groups.values())


def _versions(
    example: sb.Example, training: sb.Training, copies: int, copier: Copier
) -> Iterator[list[sb.Float32]]:
    """For each piece with speech, its own vectors and then those of its copies."""
    features, audio = example.features, example.audio()
    count = math.ceil(audio.seconds / _LONGEST_PIECE_SECONDS) if len(features) > 1 else 1
    cuts = features.times.searchsorted(np.arange(1, count) * audio.seconds / count)
    parts = zip(np.split(features.vectors, cuts), np.array_split(audio.samples, count), strict=True)
    for vectors, samples in parts:
        if len(vectors):
            augmented = copier(audio.with_samples(samples), copies)
            yield [vectors, *(training.front_end(copy).vectors for copy in augmented)]


def _most_pieces(example: sb.Example) -> int:
    """Where there are several pieces, each is over half the longest length."""
    return 1 + int(max(0.0, example.features.times[-1]) / (_LONGEST_PIECE_SECONDS / 2))


def _evenly(vectors: sb.Float32, most: int) -> sb.Float32:
    return vectors if len(vectors) <= most else vectors[np.arange(most) * len(vectors) // most]
