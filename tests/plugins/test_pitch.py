import numpy as np
import pytest
from scipy import ndimage, signal

from speakerbench_plugins.dsp.pitch import PitchSearch, zero_frequency_filter
from speakerbench_plugins.dsp.resonator import resonate


def vowel(f0_hz, rate, formants_hz):
    """Glottal pulses, falling 6 dB an octave, through three formants."""
    harmonics = np.arange(1, rate / 2 / f0_hz)[:, None]
    samples = (np.sin(2 * np.pi * f0_hz * harmonics * np.arange(rate) / rate) / harmonics).sum(0)
    for hertz in formants_hz:
        pole = np.exp((-np.pi * 90 + 2j * np.pi * hertz) / rate)
        samples = signal.lfilter([1], np.poly([pole, pole.conjugate()]), samples)
    return samples / samples.std()


@pytest.mark.parametrize("rate", [8000, 16000])
@pytest.mark.parametrize("formants_hz", [(730, 1090, 2440), (270, 2290, 3010), (500, 1500, 2500)])
def test_f0_is_found_within_3_percent_in_10_db_of_white_noise(rate, formants_hz):
    rng, known = np.random.default_rng(0), np.arange(70, 351, 20)
    noisy = [vowel(f0, rate, formants_hz) + rng.normal(0, 10**-0.5, rate) for f0 in known]
    found = [PitchSearch().fundamental_hz(each.astype(np.float32), rate, 1.5) for each in noisy]
    np.testing.assert_allclose(found, known, rtol=0.03)


@pytest.mark.parametrize("reach", [1, 7, 30])
def test_the_fir_filter_equals_the_literal_running_sums(reach):
    samples = np.pad(np.random.default_rng(0).standard_normal(300), 100).astype(np.float32)
    literal = np.diff(samples.astype(float), prepend=0).cumsum().cumsum().cumsum().cumsum()
    for _ in range(3):
        literal -= ndimage.uniform_filter1d(literal, 2 * reach + 1)
    found, literal = zero_frequency_filter(samples, reach)[100:400], literal[100:400]
    np.testing.assert_allclose(found, literal, atol=1e-5 * abs(literal).max())


def test_noise_has_few_periodic_frames_and_silence_the_usual_period():
    noise = np.random.default_rng(0).standard_normal(16000).astype(np.float32)
    assert np.mean(PitchSearch().lags(noise, 8000) > 0) < 0.2
    assert PitchSearch().rough_period(np.zeros(8000, np.float32), 8000) == 64


def test_the_resonator_is_scipys():
    noise = np.random.default_rng(0).standard_normal(2000)
    expected = signal.lfilter(*signal.iirpeak(140, 140 / 100, fs=8000), noise)
    np.testing.assert_allclose(resonate(noise, 140, 100, 8000), expected, atol=1e-12)
