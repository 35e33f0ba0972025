"""MFCC from samples, beside librosa, audioflux and auvux-dsp.

audioflux takes only powers of two, so all use frames of 256 samples at 8 kHz. Each gives 14
cepstra of 24 HTK mel filters, with no pre-emphasis or deltas. A peer's plan is made beforehand.
"""

import numpy as np

import speakerbench as sb
from speakerbench_plugins.features.mfcc import Mfcc
from tests.speed.cases import Case
from tests.speed.speech import RATE, speech

FRAME_EXPONENT, FRAME, HOP, FILTERS, CEPSTRA = 8, 256, 128, 24, 14


def cases() -> list[Case]:
    return [case(speech(seconds)) for seconds in (3, 60)]


def case(samples: np.ndarray) -> Case:
    method = Mfcc(deltas=0, subtract_mean=False, frame_ms=32.0, hop_ms=16.0, preemphasis=0.0)
    everything = sb.Segments([(0, len(samples) / RATE)])
    return Case(
        "MFCC",
        f"{len(samples) / RATE:g} s",
        # New audio each time, or the memo would answer.
        lambda: method.extract(sb.Audio(samples, RATE), everything).vectors,
        {
            "librosa": _librosa(samples),
            "audioflux": _audioflux(samples),
            "auvux-dsp": _auvux(samples),
        },
        aim=2,
        at_least_by_peer={"librosa": 3, "audioflux": 1.5},
    )


def _librosa(samples):
    import librosa

    mel = librosa.filters.mel(sr=RATE, n_fft=FRAME, n_mels=FILTERS, htk=True, norm=None)

    def run():
        spectrum = librosa.stft(
            samples, n_fft=FRAME, hop_length=HOP, window="hamming", center=False
        )
        energies = np.log(mel @ np.abs(spectrum) ** 2 + 1e-10)
        return librosa.feature.mfcc(S=energies, n_mfcc=CEPSTRA + 1)[1:].T

    return run


def _audioflux(samples):
    import audioflux
    from audioflux import type as kinds

    transform = audioflux.BFT(
        FILTERS,
        radix2_exp=FRAME_EXPONENT,
        samplate=RATE,
        slide_length=HOP,
        window_type=kinds.WindowType.HAMM,
        scale_type=kinds.SpectralFilterBankScaleType.MEL,
        data_type=kinds.SpectralDataType.POWER,
    )
    cepstra = audioflux.XXCC(FILTERS)

    def run():
        energies = transform.bft(samples, result_type=1)
        cepstra.set_time_length(energies.shape[-1])
        return cepstra.xxcc(energies, cc_num=CEPSTRA + 1)[1:].T

    return run


def _auvux(samples):
    from auvux import dsp

    dsp.set_num_threads(1)
    transform = dsp.MFCC(
        sr=RATE,
        n_mfcc=CEPSTRA + 1,
        n_fft=FRAME,
        hop_length=HOP,
        window="hamming",
        center=False,
        n_mels=FILTERS,
        mel_scale="htk",
        mel_norm=None,
        top_db=None,
    )
    return lambda: transform(samples, backend="cpu")[1:].T
