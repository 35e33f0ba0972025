"""A Wiener filter whose a priori SNR is estimated by the decision-directed rule.

The rule is Ephraim and Malah's (1984, doi:10.1109/TASSP.1984.1164453), and its use with a Wiener
gain is Scalart and Vieira Filho's (1996, doi:10.1109/ICASSP.1996.543199). The noise estimate, which
takes the noise to be steady, is our choice.
"""

import math
from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np

import speakerbench as sb
from speakerbench_plugins.limits import Bounded, Milliseconds, Share, Within

# In power against the peak: it keeps the SNR finite in a band that holds nothing.
_LEAST_NOISE = 1e-14


@dataclass(frozen=True)
class Wiener(Bounded):
    """Weaken each frequency by its estimated SNR. It suits steady noise.

    The noise is the mean spectrum of the quietest `noise_share` of the utterance's frames.
    `smoothing` is the previous frame's weight in the SNR, and no gain is under `floor_db`.
    """

    name: ClassVar[str] = "wiener"
    frame_ms: Milliseconds = 32.0
    smoothing: Share = 0.98
    floor_db: Annotated[float, Within(-100, 0)] = -20.0
    noise_share: Annotated[float, Within(0.001, 1)] = 0.1

    def enhance(self, audio: sb.Audio) -> sb.Audio:
        hop, count = round(self.frame_ms * audio.sample_rate / 2000), len(audio.samples)
        peak = np.abs(audio.samples).max(initial=0)
        if not peak:
            return audio
        padded = np.pad(audio.samples / peak, (hop, hop + -count % hop))
        frames = np.lib.stride_tricks.sliding_window_view(padded, 2 * hop)[::hop]
        # Digital silence, such as padding or a lost packet, says nothing of the noise.
        whole = np.count_nonzero(frames[:, :hop], axis=1) > 0
        whole &= np.count_nonzero(frames[:, hop:], axis=1) > 0
        if not whole.any():
            return audio
        # The squares of two such windows, half a frame apart, add up to 1.
        window = np.sin(np.pi * np.arange(2 * hop) / (2 * hop)).astype(np.float32)
        spectra = np.fft.rfft(frames * window)
        power = np.square(spectra.real) + np.square(spectra.imag)
        spectra *= self._gains(power / self._noise(power[whole]))
        filtered = np.fft.irfft(spectra) * window
        return audio.with_samples((filtered[:-1, hop:] + filtered[1:, :hop]).ravel()[:count] * peak)

    def _noise(self, power: sb.Float32) -> sb.Float32:
        quietest = power.sum(axis=1).argsort(kind="stable")
        mean = power[quietest[: math.ceil(self.noise_share * len(power))]].mean(axis=0)
        return np.asarray(np.maximum(mean, _LEAST_NOISE), np.float32)

    def _gains(self, posterior_snr: sb.Float32) -> sb.Float32:
        floor, gains = 10 ** (self.floor_db / 20), np.empty_like(posterior_snr)
        measured = np.maximum(posterior_snr - 1, 0)
        previous = measured[0]
        for frame, posterior in enumerate(posterior_snr):
            prior = self.smoothing * previous + (1 - self.smoothing) * measured[frame]
            gains[frame] = np.maximum(prior / (1 + prior), floor)
            previous = np.square(gains[frame]) * posterior
        return gains


@sb.hookimpl
def speakerbench_enhancers() -> list[type[sb.Enhancer]]:
    return [Wiener]
