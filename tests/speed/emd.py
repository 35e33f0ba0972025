"""EMD beside EMD-signal and modewise, and the whole `emd_zffpr` against the clock.

Each side takes 8 modes of dithered float64 speech, with exactly 10 sifts for each, in one block.
"""

import numpy as np

import speakerbench as sb
from speakerbench_plugins.dsp.emd import decompose
from speakerbench_plugins.vad.emd_zffpr import EmdZffpr
from tests.speed.cases import Case
from tests.speed.speech import RATE, speech

MODES, SIFTS = 8, 10


def cases() -> list[Case]:
    return [decomposition(speech(3)), decomposition(speech(30)), detection(speech(3))]


def decomposition(samples: np.ndarray) -> Case:
    import modewise
    from PyEMD import EMD

    signal = samples + 1e-3 * samples.std() * np.random.default_rng(0).standard_normal(len(samples))

    def ours():
        return decompose(signal, MODES, SIFTS, tolerance=0)[:MODES]

    def by_emd_signal():
        # With no thresholds, or it would stop early on quiet audio.
        return EMD(FIXE=SIFTS, range_thr=0, total_power_thr=0).emd(signal, max_imf=MODES)[:MODES]

    def by_modewise():
        return modewise.emd(signal[None], RATE, stop="fixed", siftings=SIFTS, max_imfs=MODES)

    _require_same_modes(ours(), by_emd_signal(), "EMD-signal")
    # modewise lists the residue first, then the modes from the slowest.
    _require_same_modes(ours(), by_modewise().modes[:0:-1, 0], "modewise")
    peers = {"EMD-signal": by_emd_signal, "modewise": by_modewise}
    size = f"{len(samples) / RATE:g} s"
    return Case(f"EMD, {MODES} modes × {SIFTS} sifts", size, ours, peers, at_least=10, aim=14)


def detection(samples: np.ndarray) -> Case:
    seconds = len(samples) / RATE
    return Case(
        "emd_zffpr",
        f"{seconds:g} s",
        # New audio each time, or the memo would answer.
        lambda: EmdZffpr().detect(sb.Audio(samples, RATE)),
        {"real time": seconds},
        at_least=150,
    )


def _require_same_modes(ours: np.ndarray, theirs: np.ndarray, peer: str) -> None:
    if theirs.shape != ours.shape or not ours.any(axis=1).all():
        raise AssertionError(f"{peer} gave modes of shape {theirs.shape}, and we {ours.shape}")
    middle = slice(ours.shape[1] // 4, -ours.shape[1] // 4)
    np.testing.assert_allclose(ours[:3, middle], theirs[:3, middle], atol=1e-7, err_msg=peer)
