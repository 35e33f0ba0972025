"""Lays vectors out side by side in SIMD lanes, as `blocks[block, dimension, lane]`."""

import math

import numpy as np

import speakerbench as sb
from speakerbench_plugins.kernels.jit import kernel, read_only
from speakerbench_plugins.kernels.simd import LANES, SQUARE, aligned_empty, transpose


def in_blocks(vectors: sb.Float32) -> tuple[sb.Float32, sb.Float32]:
    """The blocks, and `present[block, lane]`, which is 0 where the last vector is repeated."""
    count = math.ceil(len(vectors) / LANES)
    if not count:
        raise ValueError("there must be at least one vector")
    blocks, present = aligned_empty(count, vectors.shape[1]), np.zeros(count * LANES, np.float32)
    present[: len(vectors)] = 1
    fill_blocks(read_only(np.asarray(vectors, np.float32)), 0, blocks)
    return blocks, present.reshape(count, LANES)


@kernel
def fill_blocks(vectors: sb.Float32, start: int, blocks: sb.Float32) -> None:
    """Fill the blocks with the vectors from row `start` on."""
    count, width = vectors.shape
    for square in range(len(blocks) * LANES // SQUARE):
        row = start + square * SQUARE
        block, lane = divmod(square * SQUARE, LANES)
        if row + SQUARE <= count and width >= SQUARE:
            for column in range(0, width, SQUARE):
                i = min(column, width - SQUARE)
                place = (block * width + i) * LANES + lane
                transpose(vectors, row * width + i, width, blocks, place, LANES)
        else:
            for offset in range(SQUARE):
                frame = np.uintp(min(row + offset, count - 1))
                for i in range(width):
                    blocks[np.uintp(block), i, np.uintp(lane + offset)] = vectors[frame, i]
