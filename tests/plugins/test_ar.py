import numpy as np
import pytest
import soundfile
import soxr
from scipy import signal, stats
from statsmodels.regression.linear_model import burg, yule_walker
from statsmodels.tsa.ar_model import AutoReg

import speakerbench as sb
from speakerbench_plugins.dsp.stationary import steady_runs
from speakerbench_plugins.features.ar import Ar
from speakerbench_plugins.features.lpcc import Lpcc

pytestmark = pytest.mark.filterwarnings("ignore:yule_walker:FutureWarning")

ORACLES = {
    "least_squares": lambda x, order: AutoReg(x, order, trend="n").fit().params,
    "burg": lambda x, order: burg(x, order, demean=False)[0],
    "yule_walker": lambda x, order: yule_walker(x, order, method="mle", demean=False)[0],
}
METHODS = [
    *(Ar(estimator=e, segment=s) for e in ORACLES for s in ("stationary", "whole", "frames")),
    Lpcc(),
]
each_method = pytest.mark.parametrize("method", METHODS)


def extract(method, samples, rate=8000):
    return method.extract(sb.Audio(samples, rate), sb.Segments([(0, len(samples) / rate)]))


def buzz(seconds, level):
    return level * signal.sawtooth(2 * np.pi * 150 * np.arange(round(8000 * seconds)) / 8000)


def hiss(seconds, level):
    return level * np.random.default_rng(0).uniform(-1, 1, round(8000 * seconds))


@pytest.fixture(scope="module")
def word(corpora):
    return soundfile.read(next((corpora / "fsdd").rglob("9_jackson_0.flac")), dtype="float32")[0]


@pytest.mark.parametrize("estimator", ORACLES)
def test_a_known_process_is_recovered(estimator):
    known = np.array([1.2, -0.9, 0.4, -0.2])
    samples = signal.lfilter([1], [1, *-known], hiss(10, 1)) + 3
    found = extract(Ar(order=4, estimator=estimator, segment="whole"), samples)
    np.testing.assert_allclose(found.vectors, [known], atol=0.015)


@pytest.mark.parametrize("estimator", ORACLES)
@pytest.mark.parametrize("order", [1, 2, 12, 25])
def test_frames_of_speech_agree_with_statsmodels(word, estimator, order):
    found = extract(Ar(order=order, estimator=estimator, segment="frames"), word).vectors[::5]
    frames = sb.Framing().frames(word, 8000)[::5].astype(float)
    expected = [ORACLES[estimator](frame - frame.mean(), order) for frame in frames]
    np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("estimator", ORACLES)
def test_speech_with_an_empty_upper_band_agrees_too(word, estimator):
    samples = np.round(soxr.resample(word, 8000, 16000) * 32768) / 32768
    found = extract(Ar(estimator=estimator, segment="whole"), samples, 16000).vectors[0]
    expected = ORACLES[estimator](samples - samples.mean(dtype=float), 12)
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-4)


def test_first_and_last_pick_coefficients_of_one_fit(word):
    every = extract(Ar(), word).vectors
    np.testing.assert_array_equal(extract(Ar(first=7), word).vectors, every[:, 6:12])
    np.testing.assert_array_equal(extract(Ar(first=8, last=11), word).vectors, every[:, 7:11])


@pytest.mark.parametrize("blocks", [1, 5])
@pytest.mark.parametrize(("nudge", "runs"), [(0.999, 1), (1.001, 2)])
def test_a_block_joins_while_the_chi_square_intervals_overlap(blocks, nudge, runs):
    freedom = 160 * blocks - 1
    touching = freedom / stats.chi2.ppf(0.005, freedom) * stats.chi2.ppf(0.995, 159) / 159
    variances = np.append(np.ones(blocks), touching * nudge)
    assert len(steady_runs(variances, variances > 0, 160, stats.norm.ppf(0.995))) == runs


def marked_span(samples, speech=((0, 9),)):
    (panel,) = Ar().panels(sb.Audio(samples, 8000), sb.Segments(speech))
    return panel.spans[panel.marked]


def test_the_voiced_segment_with_most_energy_is_fitted():
    samples = np.concatenate([buzz(0.2, 0.1), hiss(0.2, 1), buzz(0.2, 0.3), hiss(0.2, 0.01)])
    assert marked_span(samples) == (0.4, 0.6)
    assert marked_span(samples, [(0, 0.3)]) == (0.0, 0.2)
    found, alone = extract(Ar(), samples), extract(Ar(segment="whole"), samples[3200:4800])
    np.testing.assert_array_equal(found.vectors, alone.vectors)
    assert found.times.tolist() == [0.5]


def test_with_no_steady_pitch_the_loudest_60_ms_are_fitted():
    samples = np.concatenate([hiss(0.1, 0.1), hiss(0.04, 1), hiss(0.02, 0.4), hiss(0.1, 0.1)])
    assert marked_span(samples) == (0.1, 0.16)


def test_whole_leaves_out_what_is_not_speech(word):
    audio = sb.Audio(np.append(hiss(0.5, 1), word), 8000)
    found = Ar(segment="whole").extract(audio, sb.Segments([(0.5, audio.seconds)]))
    np.testing.assert_array_equal(found.vectors, extract(Ar(segment="whole"), word).vectors)


def test_lpcc_is_the_cepstrum_of_the_all_pole_spectrum(word):
    found = extract(Lpcc(deltas=0, subtract_mean=False), word).vectors
    frames = sb.Framing().frames(signal.lfilter([1, -0.97], [1], word), 8000)
    windowed = (frames - frames.mean(1, keepdims=True)) * np.hamming(240)
    filters = [np.append(1, -ORACLES["yule_walker"](frame, 12)) for frame in windowed]
    expected = -2 * np.fft.irfft(np.log(abs(np.fft.rfft(filters, 8192))))[:, 1:15]
    np.testing.assert_allclose(found, expected, atol=1e-4)
    usual = extract(Lpcc(), word).vectors
    assert usual.shape == (len(found), 28)
    np.testing.assert_allclose(usual[:, :14], found - found.mean(0), atol=1e-5)


@each_method
def test_the_gain_changes_nothing(word, method):
    quiet = extract(method, word * 3e-5).vectors
    np.testing.assert_allclose(quiet, extract(method, word).vectors, atol=1e-4)


@each_method
@pytest.mark.parametrize("rate", [8000, 44100])
def test_awkward_audio_gives_finite_features(method, rate):
    tone = np.sin(2 * np.pi * 100 * np.arange(rate // 2) / rate + 0.1)
    blank = [np.zeros(rate), np.full(rate, 0.3), tone[: rate // 100], tone[:3]]
    for samples in [tone, np.sign(tone), np.pad(tone, rate // 4), *blank]:
        assert (abs(extract(method, samples, rate).vectors) < 1e3).all()
    assert len(extract(method, np.sign(tone), rate)) > 0


@pytest.mark.parametrize(
    "method", [Ar(order=256), Ar(order=120, segment="frames"), Lpcc(order=120)]
)
def test_an_order_too_high_for_the_rate_is_not_applicable(method):
    with pytest.raises(sb.NotApplicable, match="lower the order"):
        extract(method, hiss(1, 1))


@pytest.mark.parametrize("wrong", [{"first": 13}, {"last": 6, "first": 7}, {"order": 0}])
def test_nonsense_is_refused_by_name(wrong):
    with pytest.raises(ValueError, match=next(iter(wrong))):
        Ar(**wrong)
