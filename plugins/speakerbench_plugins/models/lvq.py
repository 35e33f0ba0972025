"""Kohonen's LVQ1 rule."""

from collections.abc import Sequence

import numpy as np

import speakerbench as sb
from speakerbench_plugins.kernels.blocks import in_blocks
from speakerbench_plugins.kernels.jit import kernel, read_only
from speakerbench_plugins.kernels.simd import LANES, fma, load, minimum, spread, store


def refine(
    codebooks: Sequence[sb.Float64],
    vectors: sb.Float32,
    owners: sb.Indices,
    order: sb.Indices,
    rate: float,
) -> list[sb.Float64]:
    """Show the vectors in this `order`, at a `rate` that falls evenly to 0.

    The nearest of all codewords moves towards a vector of its own codebook, and away from others.
    """
    sizes = [len(codebook) for codebook in codebooks]
    blocks, present = in_blocks(np.concatenate(codebooks).astype(np.float32))
    padding = np.where(present > 0, np.float32(0), np.float32(np.inf))
    books = np.repeat(np.arange(len(sizes)), sizes)
    _learn(blocks, padding, books, read_only(vectors), owners, order, float(rate))
    words = blocks.transpose(0, 2, 1).reshape(-1, vectors.shape[1])[: len(books)]
    return np.split(np.ascontiguousarray(words, np.float64), np.cumsum(sizes)[:-1])


@kernel
def _learn(
    blocks: sb.Float32,
    padding: sb.Float32,
    books: sb.Indices,
    vectors: sb.Float32,
    owners: sb.Indices,
    order: sb.Indices,
    rate: float,
) -> None:
    distances, least = np.empty(padding.shape, np.float32), np.empty((1, LANES), np.float32)
    for step in range(len(order)):
        shown, nearest = order[step], spread(np.inf)
        for block in range(len(blocks)):
            distance = load(padding, (block,))
            for i in range(blocks.shape[1]):
                gap = load(blocks, (block, i)) - vectors[shown, i]
                distance = fma(gap, gap, distance)
            store(distances, (block,), distance)
            nearest = minimum(distance, nearest)
        store(least, (0,), nearest)
        lane = least[0].argmin()
        block = int(distances[:, lane].argmin())
        word = min(block * LANES + lane, len(books) - 1)
        pull = rate * (1 - step / len(order)) * (1 if books[word] == owners[shown] else -1)
        for i in range(blocks.shape[1]):
            blocks[block, i, lane] += pull * (vectors[shown, i] - blocks[block, i, lane])
