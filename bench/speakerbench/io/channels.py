"""Turn several channels into one, and tell when that mixes unrelated sounds."""

import numpy as np

from speakerbench.contracts.arrays import Float32

_INVERTED_CORRELATION = -0.5
# Two microphones in one room correlate above this at some lag, and two talkers well below it.
_RELATED_CORRELATION = 0.3
_LONGEST_LAG_SECONDS = 0.03
_AUDIBLE_SHARE_OF_POWER = 0.03
_MOST_FRAMES_COMPARED = 1 << 20


def mixed_down(frames: Float32) -> Float32:
    """The mean of the columns. One that would cancel the loudest is inverted first."""
    channels = frames.shape[1]
    if channels == 1:
        return frames[:, 0]
    covariance = np.cov(frames[:: 1 + len(frames) // _MOST_FRAMES_COMPARED].T, bias=True)
    power = covariance.diagonal()
    cancels = covariance[power.argmax()] < _INVERTED_CORRELATION * np.sqrt(power * power.max())
    signs = np.where(cancels ^ cancels[0], -1, 1)
    mono: Float32 = frames @ (signs / channels).astype(np.float32)
    return mono


def sounds_differ(frames: Float32, sample_rate: int) -> bool:
    """Whether an audible column is unrelated to the loudest, at every small lag."""
    if frames.shape[1] == 1:
        return False
    middle = frames[max(len(frames) - _MOST_FRAMES_COMPARED, 0) // 2 :][:_MOST_FRAMES_COMPARED]
    centred = middle - middle.mean(axis=0, dtype=np.float64)
    power = np.square(centred).sum(axis=0)
    spectra = np.fft.rfft(centred, 1 << len(centred).bit_length(), axis=0)
    by_lag = np.fft.irfft(spectra * spectra[:, [power.argmax()]].conj(), axis=0)
    lag = round(_LONGEST_LAG_SECONDS * sample_rate)
    peaks = np.abs(np.concatenate((by_lag[:lag], by_lag[-lag:]))).max(axis=0)
    is_unrelated = peaks < _RELATED_CORRELATION * np.sqrt(power * power.max())
    return bool((is_unrelated & (power > _AUDIBLE_SHARE_OF_POWER * power.max())).any())
