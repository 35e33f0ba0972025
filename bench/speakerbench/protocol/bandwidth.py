"""How much of the spectrum audio fills, whatever rate it is stored at."""

import numpy as np

from speakerbench.contracts.audio import Audio

_USUAL_RATES_HZ = 8000, 16000
_FRAME, _MOST_FRAMES = 256, 64
_WINDOW = np.hanning(_FRAME).astype(np.float32)
# Natural spectra slope. Only a resampler or a codec leaves a step of 35 dB.
_STEP = 10**3.5


def effective_rate(audio: Audio) -> int:
    """Its rate or, if it was upsampled from 8 or 16 kHz, that rate."""
    lower = [rate for rate in _USUAL_RATES_HZ if 1.3 * rate < audio.sample_rate]
    frames = audio.samples[: len(audio.samples) // _FRAME * _FRAME].reshape(-1, _FRAME)
    if not lower or not len(frames):
        return audio.sample_rate
    spectra = np.fft.rfft(frames[:: len(frames) // _MOST_FRAMES + 1] * _WINDOW)
    power = (np.square(spectra.real) + np.square(spectra.imag)).sum(axis=0)
    for rate in lower:
        low, high, beyond = (
            round(x * rate * _FRAME / audio.sample_rate) for x in (0.3, 0.45, 0.56)
        )
        if power[low:high].mean() > _STEP * power[beyond:].mean():
            return rate
    return audio.sample_rate
