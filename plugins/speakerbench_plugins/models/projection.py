"""One vector an utterance, centred and projected, for the cosine and for PLDA."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter

import numpy as np

import speakerbench as sb
from speakerbench_plugins.models.discriminant import fit_discriminant
from speakerbench_plugins.models.pooling import Pooling

_EXAMPLES_AT_ONCE = 1024


@dataclass(frozen=True, eq=False)
class Projection:
    """An utterance's mean chunk, minus `origin`, times `matrix`, and scaled to `length`.

    None leaves a step out.
    """

    pooling: Pooling
    origin: sb.Float64 | None = None
    matrix: sb.Float64 | None = None
    length: float | None = None

    def of(self, utterances: Sequence[sb.Features]) -> sb.Float64:
        """A row for each."""
        rows = [each.vectors for each in utterances]
        if self.pooling.chunk_frames or sum(map(len, rows)) > len(rows):
            return self.of_vectors(np.array([self.pooling.chunks(u).mean(0) for u in utterances]))
        return self.of_vectors(np.concatenate(rows))

    def of_vectors(self, vectors: sb.Float32 | sb.Float64) -> sb.Float64:
        points = vectors.astype(np.float64)
        if self.origin is not None:
            points -= self.origin
        if self.matrix is not None:
            points = points @ self.matrix
        return points if self.length is None else scale_to(self.length, points)

    def in_blocks(self, examples: Sequence[sb.Example]) -> Iterator[tuple[slice, sb.Float64]]:
        """The examples' rows, a few at a time: a corpus may have a million."""
        for start in range(0, len(examples), _EXAMPLES_AT_ONCE):
            block = slice(start, start + _EXAMPLES_AT_ONCE)
            yield block, self.of([example.features for example in examples[block]])

    def sums(self, examples: Sequence[sb.Example], labels: sb.Indices) -> sb.Float64:
        """A row for each label, from 0 with no gap: the sum of its examples' rows."""
        order = labels.argsort(kind="stable")
        sums = np.zeros((labels.max() + 1, self.of([examples[0].features]).shape[1]))
        for block, points in self.in_blocks([examples[at] for at in order.tolist()]):
            own, starts = np.unique(labels[order[block]], return_index=True)
            is_one_each = len(own) == len(points)
            sums[own[0] : own[-1] + 1] += points if is_one_each else np.add.reduceat(points, starts)
        return sums

    def directions(self, examples: Sequence[sb.Example], models: Sequence[str]) -> sb.Float32:
        """Each model's sum, at unit length. A block at a time: a list may have a million models."""
        labels = labels_of(examples, models)
        order = labels.argsort(kind="stable")
        firsts = np.arange(0, len(models), _EXAMPLES_AT_ONCE)
        blocks = np.split(order, labels[order].searchsorted(firsts[1:]))
        found = np.empty((len(models), self.of([examples[0].features]).shape[1]), np.float32)
        for first, own in zip(firsts, blocks, strict=True):
            sums = self.sums([examples[at] for at in own.tolist()], labels[own] - first)
            found[first : first + len(sums)] = scale_to(1.0, sums)
        return found


def scale_to(length: float, points: sb.Float64) -> sb.Float64:
    """Scale each row in place. One of zeros stays so."""
    lengths = np.sqrt(np.einsum("ij,ij->i", points, points))
    points /= np.where(lengths > 0, lengths / length, 1)[:, None]
    return points


def labels_of(examples: Sequence[sb.Example], models: Sequence[str]) -> sb.Indices:
    position = {model: at for at, model in enumerate(models)}
    return np.array([position[example.model] for example in examples], np.intp)


def centring(pooling: Pooling, examples: Sequence[sb.Example]) -> Projection:
    """Subtracts the mean of the examples."""
    total = sum(points.sum(axis=0) for _, points in Projection(pooling).in_blocks(examples))
    return Projection(pooling, np.asarray(total) / len(examples))


def standardising(
    pooling: Pooling, examples: Sequence[sb.Example], lda: bool, dimensions: int | None
) -> Projection:
    """Centres, then scales each column or projects onto at most `dimensions` discriminants."""
    speaker = attrgetter("model")
    groups = (list(own) for _, own in groupby(sorted(examples, key=speaker), speaker))
    samples, labels = pooling.labelled(groups)
    columns = pooling.varying_columns(samples)
    selection = np.eye(samples.shape[1])[:, columns]
    if lda:
        matrix = selection @ _discriminants(samples[:, columns], labels, dimensions)
    else:
        matrix = selection / samples[:, columns].std(axis=0)
    return Projection(pooling, samples.mean(axis=0), matrix)


def _discriminants(samples: sb.Float64, labels: sb.Indices, dimensions: int | None) -> sb.Float64:
    most = int(labels[-1])
    if not most:
        raise sb.NotApplicable("LDA needs at least two speakers to learn from")
    fitted = fit_discriminant(samples, labels, None)
    _, _, axes = np.linalg.svd(fitted.centres, full_matrices=False)
    kept: sb.Float64 = axes[: min(most, dimensions or most)]
    return fitted.whitening @ kept.T
