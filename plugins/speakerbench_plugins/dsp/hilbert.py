"""The Hilbert spectrum: the power of a signal's modes at their instantaneous frequencies."""

import numpy as np
from scipy.fft import next_fast_len
from scipy.signal import hilbert

import speakerbench as sb


def hilbert_spectrum(modes: sb.Float64, hop: int, bands: int) -> sb.Float64:
    """`power[step, band]`, for steps of `hop` samples and equal bands up to half the rate."""
    count = modes.shape[1]
    steps = -(-count // hop)
    first_cells = np.arange(count - 1) // hop * bands
    power = np.zeros(steps * bands)
    for mode in modes:
        analytic = hilbert(mode, next_fast_len(count))[:count]
        advance = analytic[1:] * analytic[:-1].conj()
        band = np.minimum(np.angle(advance) / np.pi * bands, bands - 1).astype(np.intp)
        forwards = advance.imag >= 0
        power += np.bincount((first_cells + band)[forwards], abs(advance[forwards]), len(power))
    return power.reshape(steps, bands) / hop
