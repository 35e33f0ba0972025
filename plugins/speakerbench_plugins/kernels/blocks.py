"""Lays vectors out side by side in SIMD lanes, as `blocks[block, dimension, lane]`."""

import math

import numpy as np

import speakerbench as sb
from speakerbench_plugins.kernels.jit import kernel, read_only
from speakerbench_plugins.kernels.simd import LANES, aligned_empty


def in_blocks(vectors: sb.Float32) -> tuple[sb.Float32, sb.Float32]:
    """The blocks, and `present[block, lane]`, which is 0 where the last vector is repeated."""
    count = math.ceil(len(vectors) / LANES)
    if not count:
        raise ValueError("there must be at least one vector")
    blocks, present = aligned_empty(count, vectors.shape[1]), np.empty((count, LANES), np.float32)
    _fill(read_only(np.asarray(vectors, np.float32)), blocks, present)
    return blocks, present


@kernel
def _fill(vectors: sb.Float32, blocks: sb.Float32, present: sb.Float32) -> None:
    for block in range(len(blocks)):
        for lane in range(LANES):
            present[block, lane] = is_present = block * LANES + lane < len(vectors)
            row = np.uintp(block * LANES + lane if is_present else len(vectors) - 1)
            for i in range(vectors.shape[1]):
                blocks[block, i, lane] = vectors[row, i]
