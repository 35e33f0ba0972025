from itertools import pairwise

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from PyEMD import EMD
from scipy.interpolate import CubicSpline
from scipy.signal import argrelmax, argrelmin

from speakerbench_plugins.dsp.emd import decompose, decompose_in_blocks
from speakerbench_plugins.dsp.hilbert import hilbert_spectrum

TIME = np.arange(8000) / 8000
AWKWARD = {
    "nothing": np.empty(0),
    "one sample": np.ones(1),
    "silence": np.zeros(8000),
    "ramp": TIME,
    "square wave": np.sign(np.sin(2 * np.pi * 110 * TIME + 0.1)),
    "alternating int16 extremes": np.tile([32767.0, -32768.0], 4000),
    "random int16 extremes": np.random.default_rng(0).choice([32767.0, -32768.0], 8000),
    "a burst in silence": np.pad(np.random.default_rng(0).standard_normal(100), 4000),
}


@pytest.fixture(scope="module")
def speech(corpora):
    samples, _ = soundfile.read(min((corpora / "librispeech-test-clean").rglob("*.flac")))
    part = samples[8000:40000]
    return part + 1e-3 * part.std() * np.random.default_rng(0).standard_normal(len(part))


def test_the_modes_of_speech_sum_back_to_it(speech):
    rows = decompose(speech)
    assert rows.any(axis=1).all()
    np.testing.assert_allclose(rows.sum(0), speech, rtol=0, atol=1e-14)


def test_two_tones_come_apart():
    high, low = np.sin(2 * np.pi * 410 * TIME), 0.8 * np.sin(2 * np.pi * 53 * TIME)
    rows = decompose(high + low)
    assert np.std((rows[0] - high)[400:-400]) < 0.02
    assert np.std((rows[1] - low)[400:-400]) < 0.02


def test_one_sift_takes_away_the_mean_of_two_natural_splines():
    signal = np.random.default_rng(1).standard_normal(1000)
    upper, lower = (
        CubicSpline(at, signal[at], bc_type="natural")(np.arange(1000))
        for (at,) in (argrelmax(signal), argrelmin(signal))
    )
    expected = signal - (upper + lower) / 2
    np.testing.assert_allclose(decompose(signal, 1, 1)[0, 100:-100], expected[100:-100], atol=1e-9)


def test_the_first_modes_of_speech_match_pyemd_away_from_the_ends(speech):
    ours, theirs = decompose(speech, 4, 10, tolerance=0), EMD(FIXE=10).emd(speech, max_imf=4)
    np.testing.assert_allclose(ours[:4, 4000:-4000], theirs[:4, 4000:-4000], atol=1e-7)


def test_sifting_stops_once_the_envelope_mean_is_small():
    signal = np.random.default_rng(2).standard_normal(2000).cumsum()
    drafts = [signal, *(decompose(signal, 1, sifts, tolerance=0)[0] for sifts in range(1, 11))]
    settled = next(
        new for old, new in pairwise(drafts) if np.sum((old - new) ** 2) < 0.2 * np.sum(old**2)
    )
    assert not np.array_equal(settled, drafts[1])
    np.testing.assert_array_equal(decompose(signal, 1)[0], settled)


@given(st.integers(0, 200), st.integers(0, 1000))
def test_both_ends_are_treated_alike_at_any_length(count, seed):
    signal = np.random.default_rng(seed).standard_normal(count)
    forwards, backwards = decompose(signal, 3, 2, 0), decompose(signal[::-1], 3, 2, 0)
    np.testing.assert_allclose(forwards, backwards[:, ::-1], atol=1e-9)


@pytest.mark.parametrize("signal", AWKWARD.values(), ids=AWKWARD)
def test_awkward_signals_give_finite_modes_that_sum_back(signal):
    rows = decompose(signal, tolerance=0)
    assert np.isfinite(rows).all()
    np.testing.assert_allclose(rows.sum(0), signal, atol=1e-8)


def test_blocks_join_into_the_modes_of_the_whole(speech):
    samples = speech.astype(np.float32)
    joined = np.hstack(list(decompose_in_blocks(samples, 10_000, 1600, 2, 3, 0)))
    np.testing.assert_allclose(joined, decompose(samples, 2, 3, 0), atol=1e-7)


def test_the_hilbert_spectrum_puts_each_tone_in_its_band():
    modes = np.array([2 * np.sin(2 * np.pi * 1050 * TIME), np.sin(2 * np.pi * 250 * TIME)])
    expected = np.zeros((99, 40))
    expected[:, [10, 2]] = 4, 1
    np.testing.assert_allclose(hilbert_spectrum(modes, 80, 40)[:-1], expected, atol=1e-6)
