"""A few numbers that stand for a waveform: near waveforms have near signatures."""

from functools import cache

import numpy as np

from speakerbench.contracts.arrays import Float32

_SIGNS = 2**16


def audio_signature(samples: Float32, size: int) -> Float32:
    """A count sketch: each sample joins one of `size` sums, a power of two, with a fixed sign."""
    total = np.zeros(size, np.float32)
    for start in range(0, len(samples), _SIGNS):
        block = samples[start : start + _SIGNS]
        rows = len(block) // size
        signs = _signs()[: rows * size].reshape(rows, size)
        total += np.einsum("ij,ij->j", block[: rows * size].reshape(rows, size), signs)
    return total


@cache
def _signs() -> Float32:
    # Raw bits, since numpy keeps those the same from version to version.
    bits = np.random.PCG64(0).random_raw(_SIGNS) & 1
    return (2 * bits.astype(np.float32) - 1).astype(np.float32)
