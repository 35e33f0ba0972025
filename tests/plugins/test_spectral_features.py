import librosa
import numpy as np
import pytest
from scipy import stats

import speakerbench as sb
from speakerbench_plugins.dsp.cepstra import cepstra, triangular_filters, with_deltas
from speakerbench_plugins.features import mfcc, subbands
from speakerbench_plugins.features.mfcc import Mfcc, Mfcc39
from speakerbench_plugins.features.subbands import Centroid, RenyiEntropy

EVERYTHING = sb.Segments([(0, 1e4)])
SUBBANDS = subbands.speakerbench_features()
METHODS = [*mfcc.speakerbench_features(), *SUBBANDS]
PAPER_BINS = [(9, 18), (19, 31), (32, 48), (49, 71), (72, 102)]


@pytest.fixture(scope="module")
def speech(read_speech) -> sb.Audio:
    return sb.Audio(read_speech.resampled(8000).samples[:40_000], 8000)


def noise(count, rate=8000):
    return sb.Audio(0.1 * np.random.default_rng(0).standard_normal(count), rate)


def magnitudes(audio, frame, hop, preemphasis=0.97, window="hamming"):
    """librosa's spectrum in float64, one frame a column."""
    x = audio.samples.astype(np.float64)
    x = np.append(x[0], x[1:] - preemphasis * x[:-1])
    return np.abs(librosa.stft(x, n_fft=frame, hop_length=hop, window=window, center=False))


def librosa_cepstra(audio, frame, hop, count, preemphasis=0.97, **band):
    mel = librosa.filters.mel(
        sr=audio.sample_rate, n_fft=frame, n_mels=24, htk=True, norm=None, **band
    )
    energies = mel @ magnitudes(audio, frame, hop, preemphasis) ** 2
    return librosa.feature.mfcc(S=np.log(energies + 1e-10 * energies.mean()), n_mfcc=count + 1)[1:]


def delta(rows, width=5):
    return librosa.feature.delta(rows, width=width, mode="nearest")


@pytest.mark.parametrize("size", [12, 75, 240, 480, 662])
@pytest.mark.parametrize(("hop", "window"), [(7, "hann"), (300, "hamming")])
def test_the_spectrum_agrees_with_librosa(size, hop, window):
    audio, framing = noise(size + 70 * hop + 3, 1000), sb.Framing(size, hop, 0.9, window)
    expected = magnitudes(audio, size, hop, 0.9, window).T ** 2
    spectrum = audio.spectrum(framing)
    np.testing.assert_allclose(spectrum.power, expected, rtol=1e-4, atol=1e-5 * expected.mean())
    np.testing.assert_allclose(spectrum.times, (np.arange(71) * hop + size / 2) / 1000)
    np.testing.assert_allclose(spectrum.frequencies, np.fft.rfftfreq(size, 1e-3))
    assert not spectrum.power.flags.writeable
    assert audio.spectrum(framing) is spectrum


def test_a_longer_fft_pads_each_frame_with_zeros():
    audio, framing = noise(4000), sb.Framing(25, 10, 0, "rectangular", fft_size=256)
    frames = librosa.util.frame(audio.samples, frame_length=200, hop_length=80, axis=0)
    expected = np.abs(np.fft.rfft(frames.astype(np.float64), 256)) ** 2
    np.testing.assert_allclose(audio.spectrum(framing).power, expected, atol=1e-5 * expected.mean())


def test_mfcc_agrees_with_librosa_and_takes_its_mean_over_speech_alone(speech):
    found = Mfcc().extract(speech, sb.Segments([(0.5, 1.3), (2.0, 4.1)]))
    statics = librosa_cepstra(speech, 240, 120, 14)
    times = (np.arange(statics.shape[1]) + 1) * 120 / 8000
    keep = ((times >= 0.5) & (times < 1.3)) | ((times >= 2.0) & (times < 4.1))
    expected = np.vstack([statics - statics[:, keep].mean(1, keepdims=True), delta(statics)])
    np.testing.assert_allclose(found.vectors, expected.T[keep], atol=2e-3)
    np.testing.assert_allclose(found.times, times[keep])


def test_mfcc_keeps_to_its_band_at_another_rate(read_speech):
    method = Mfcc(20, deltas=0, subtract_mean=False, low_hz=300, high_hz=3400)
    expected = librosa_cepstra(read_speech, 480, 240, 20, fmin=300, fmax=3400)
    np.testing.assert_allclose(
        method.extract(read_speech, EVERYTHING).vectors, expected.T, atol=2e-3
    )


def test_mfcc39_agrees_with_librosa(speech):
    frames = librosa.util.frame(speech.samples.astype(float), frame_length=160, hop_length=80)
    energy = np.log((frames**2).sum(0))
    statics = np.vstack([librosa_cepstra(speech, 160, 80, 12, 0), energy - energy.mean()])
    expected = np.vstack([statics, delta(statics), delta(delta(statics))]).T
    assert expected.shape[1] == 39
    np.testing.assert_allclose(Mfcc39().extract(speech, EVERYTHING).vectors, expected, atol=2e-3)


@pytest.mark.parametrize("count", [1, 2, 3, 40])
def test_deltas_of_few_frames_repeat_the_edges(count):
    rows = np.random.default_rng(0).standard_normal((count, 3), np.float32)
    np.testing.assert_allclose(with_deltas(rows, 1, 7)[:, 3:], delta(rows.T, 7).T, atol=1e-6)


def test_mel_filters_and_c0_by_hand():
    # 700 Hz more than each corner doubles from one to the next: 0, 700, 2100 and 4900 Hz.
    filters = triangular_filters(8, 700.0, 2, 0.0, 4900.0)
    triangles = [[0, 1, 0.5, 0, 0, 0, 0, 0], [0, 0, 0.5, 1, 0.75, 0.5, 0.25, 0]]
    np.testing.assert_allclose(filters.T, triangles, atol=1e-6)
    # Energies of 3 and 1 are 1.5 and 0.5 times their mean.
    found = cepstra(np.array([[0, 3, 0, 1, 0, 0, 0, 0]], np.float32), filters, 0, 1)
    np.testing.assert_allclose(found, np.log([[0.75, 3]]) / np.sqrt(2), atol=1e-6)


def textbook(name, spectrum, low, high, alpha=3):
    a = spectrum[low : high + 1]
    p, f = a**2, np.arange(low, high + 1)[:, None] * 8000 / 240
    centroid = (f * p).sum(0) / p.sum(0)
    return {
        "sc": centroid,
        "sbw": ((f - centroid) ** 2 * p).sum(0) / p.sum(0),
        "sbe": p.sum(0) / (spectrum**2).sum(0),
        "scf": p.max(0) / p.mean(0),
        "sfm": stats.gmean(p) / p.mean(0),
        "se": stats.entropy(a, base=2),
        "re": np.log2(((a / a.sum(0)) ** alpha).sum(0)) / (1 - alpha),
    }[name]


@pytest.mark.parametrize("method", SUBBANDS)
def test_subband_features_follow_their_formulas_on_the_papers_bins(method, speech):
    spectrum = magnitudes(speech, 240, 120)
    expected = np.column_stack([textbook(method.name, spectrum, *bins) for bins in PAPER_BINS])
    np.testing.assert_allclose(method().extract(speech, EVERYTHING).vectors, expected, rtol=2e-3)


@pytest.mark.parametrize("alpha", [0, 0.5, 1, 2, 20])
def test_renyi_entropy_of_other_orders(alpha, speech):
    spectrum, name = magnitudes(speech, 240, 120), "se" if alpha == 1 else "re"
    order = 3 if alpha == 1 else alpha
    expected = np.column_stack([textbook(name, spectrum, *bins, order) for bins in PAPER_BINS])
    found = RenyiEntropy(alpha).extract(speech, EVERYTHING).vectors
    np.testing.assert_allclose(found, expected, rtol=2e-3)


@pytest.mark.parametrize("rate", [8000, 11_025, 16_000, 44_100])
def test_the_centroid_of_a_tone_is_its_frequency_at_any_rate(rate):
    tone = sb.Audio(np.sin(2 * np.pi * 1300 * np.arange(rate) / rate), rate)
    np.testing.assert_allclose(Centroid().extract(tone, EVERYTHING).vectors[:, 2], 1300, atol=2)


@pytest.mark.parametrize("method", METHODS)
def test_gain_changes_nothing_even_beside_digital_silence(method, speech):
    samples = np.concatenate([speech.samples[:8000], np.zeros(2000), speech.samples[8000:16000]])
    usual, quiet, loud = (
        method().extract(sb.Audio(samples * gain, 8000), EVERYTHING).vectors
        for gain in (1, 2.0**-20, 2.0**15)
    )
    np.testing.assert_allclose(quiet, usual, rtol=1e-5, atol=1e-5)
    np.testing.assert_allclose(loud, usual, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("method", METHODS)
def test_odd_audio_gives_finite_features_or_none(method):
    square = np.sign(np.sin(np.arange(4000) * np.pi / 20 + 0.1))
    for samples in (np.zeros(4000), np.ones(4000), square, noise(240).samples):
        found = method().extract(sb.Audio(samples, 8000), EVERYTHING)
        assert len(found)
        assert np.isfinite(found.vectors).all()
    assert not method().extract(noise(80), EVERYTHING)
    assert not method().extract(noise(0), EVERYTHING)
    assert not method().extract(noise(4000), sb.Segments([(0.001, 0.002)]))


@pytest.mark.parametrize("method", METHODS)
def test_shared_work_leaves_no_trace_of_an_earlier_call(method):
    used, fresh, part = noise(8000), noise(8000), sb.Segments([(0.2, 0.6)])
    for other in METHODS:
        other().extract(used, EVERYTHING)
    assert (method().extract(used, part).vectors == method().extract(fresh, part).vectors).all()


def test_a_band_above_half_the_rate_is_not_applicable():
    with pytest.raises(sb.NotApplicable, match="2393 to 3400 Hz"):
        Centroid().extract(noise(4000, 4000), EVERYTHING)
    with pytest.raises(sb.NotApplicable, match="low_hz=5000"):
        Mfcc(low_hz=5000).extract(noise(4000), EVERYTHING)


@pytest.mark.parametrize(
    ("method", "field", "value"),
    [
        (Mfcc, "coefficients", 24),
        (Mfcc, "delta_frames", 4),
        (Mfcc, "hop_ms", 0),
        (Mfcc39, "frame_ms", float("nan")),
        (Mfcc, "high_hz", 0),
        (Centroid, "edges_hz", (300,)),
        (Centroid, "edges_hz", (600, 300)),
        (RenyiEntropy, "alpha", -1),
    ],
)
def test_nonsense_is_refused_by_name(method, field, value):
    with pytest.raises(ValueError, match=field):
        method(**{field: value})
