"""Kaldi's log mel filter bank, with the settings that WeSpeaker's models are trained on."""

from functools import cache

import numpy as np

import speakerbench as sb

SAMPLE_RATE = 16000
FRAMING = sb.Framing(frame_ms=25, hop_ms=10)
_FFT_SIZE = 512
_PREEMPHASIS = 0.97
_LOWEST_HZ = 20.0


def log_mel_energies(frames: sb.Float32, bins: int) -> sb.Float32:
    """One row for each raw frame. Unlike `Audio.spectrum`, Kaldi pre-emphasises within a frame."""
    from scipy.fft import rfft

    frames = 32768 * (frames - frames.mean(axis=1, keepdims=True))
    frames[:, 1:] -= _PREEMPHASIS * frames[:, :-1]
    frames[:, 0] *= 1 - _PREEMPHASIS
    frames *= np.hamming(frames.shape[1]).astype(np.float32)
    spectrum = rfft(frames, _FFT_SIZE)
    energies = (spectrum.real**2 + spectrum.imag**2) @ _filters(bins)
    logs: sb.Float32 = np.log(np.maximum(energies, np.finfo(np.float32).eps))
    return logs


@cache
def _filters(bins: int) -> sb.Float32:
    """Kaldi's triangles have straight sides in mels, not in hertz."""
    mels = np.log1p(np.fft.rfftfreq(_FFT_SIZE, 1 / SAMPLE_RATE) / 700)
    corners, width = np.linspace(np.log1p(_LOWEST_HZ / 700), mels[-1], bins + 2, retstep=True)
    weights = np.maximum(0, 1 - np.abs(mels[:, None] - corners[1:-1]) / width)
    return np.asarray(weights, np.float32)
