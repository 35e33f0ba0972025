"""Burg's method at order 12 beside librosa, on one stretch of speech and on many frames.

Both sides work in float64. librosa is handed its samples converted, centred and framed; we do all
three inside the timed call.
"""

import numpy as np

import speakerbench as sb
from speakerbench_plugins.dsp.autoregression import fit_frames
from speakerbench_plugins.kernels.jit import read_only
from tests.speed.cases import Case
from tests.speed.speech import RATE, speech

ORDER = 12


def cases() -> list[Case]:
    return [
        case("one segment of 0.2 s", speech(1.2)[RATE:], sb.Framing(200, 200)),
        case("one segment of 3 s", speech(3), sb.Framing(3000, 3000)),
        case("30 ms frames of 30 s", speech(30), sb.Framing(30, 15)),
    ]


def case(size: str, samples: np.ndarray, framing: sb.Framing) -> Case:
    import librosa

    samples = read_only(samples)
    length, hop = framing.frame_samples(RATE), framing.hop_samples(RATE)
    frames = framing.frames(samples, RATE).astype(np.float64)
    frames = np.squeeze(frames - frames.mean(1, keepdims=True))

    def ours():
        return fit_frames(samples, length, hop, ORDER, "burg")

    def theirs():
        return librosa.lpc(frames, order=ORDER)

    np.testing.assert_allclose(np.squeeze(ours()), -theirs()[..., 1:], atol=1e-5)
    return Case("Burg AR", size, ours, {"librosa": theirs}, at_least=5, aim=8)
