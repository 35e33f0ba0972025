from dataclasses import replace

import numpy as np
import pytest
from scipy.special import log_softmax

import speakerbench as sb
from speakerbench.cache.codec import decode, encode
from speakerbench.registry.calls import detect, extract, score
from speakerbench_plugins.classifiers.gmm import Gmm
from speakerbench_plugins.corruptors.coloured import Awgn
from speakerbench_plugins.features.mfcc import Mfcc
from speakerbench_plugins.models.mixture import Mixture
from speakerbench_plugins.robust import augmented_features
from speakerbench_plugins.robust.augmentation import augmented_copies
from speakerbench_plugins.robust.classifier import RobustClassifier
from speakerbench_plugins.robust.features import CEPSTRAL_COLUMNS, MFCC_COLUMNS, RobustFeatures
from speakerbench_plugins.robust.network import Layer, gradients
from speakerbench_plugins.robust.supervectors import Supervectors, principal_directions
from speakerbench_plugins.robust.vad import RobustVad

RATE = 8000
SMALL = RobustClassifier(copies=4, components=8, nuisance=4, width=32)
CLEAN_ONLY = replace(SMALL, mixture=False, network=False)
PITCHES = (100, 150, 225)


def hum(pitch_hz, seed=0, seconds=1.5):
    """A harmonic tone from a third to two thirds of the way, over faint noise."""
    rng = np.random.default_rng(seed)
    times = np.arange(round(seconds * RATE)) / RATE
    orders = np.arange(1, 3500 // pitch_hz)
    phases = 2 * np.pi * pitch_hz * np.outer(times, orders) + rng.uniform(0, 7, len(orders))
    tone = np.sin(phases) @ (0.1 / orders) * (np.abs(times / seconds - 0.5) < 1 / 6)
    return sb.Audio(tone + 1e-3 * rng.standard_normal(len(times)), RATE)


def robust(audio):
    return extract(RobustFeatures(), audio, detect(RobustVad(), audio))


def mfcc(audio):
    # A steady hum minus its mean is nothing.
    return extract(Mfcc(subtract_mean=False), audio, detect(RobustVad(), audio))


def one_row(audio):
    return sb.Features(robust(audio).vectors.mean(axis=0, keepdims=True), [audio.seconds / 2])


def training_on(enrolment, front_end=robust, background=(), notes=None):
    def examples(pairs):
        return tuple(
            sb.Example(model=str(name), audio=lambda audio=audio: audio, features=front_end(audio))
            for name, audio in pairs
        )

    return sb.Training(
        models=tuple(dict.fromkeys(str(name) for name, _ in enrolment)),
        enrolment=examples(enrolment),
        background=examples(background),
        rng=np.random.default_rng(0),
        note=([] if notes is None else notes).append,
        front_end=front_end,
    )


def hums(each=2):
    return [(pitch, hum(pitch, seed)) for pitch in PITCHES for seed in range(each)]


def scores_of(model, front_end=robust):
    return np.array([score(model, front_end(hum(pitch, 9)), np.arange(3)) for pitch in PITCHES])


@pytest.mark.parametrize("snr_db", [60, 10])
def test_the_vad_finds_the_voice(snr_db):
    noisy = Awgn(snr_db).corrupt(hum(120), np.random.default_rng(0))
    np.testing.assert_allclose(RobustVad().detect(noisy).bounds, [[0.5, 1.0]], atol=0.03)


@pytest.mark.parametrize("samples", [np.zeros(RATE), np.full(RATE, 0.3), np.sin(np.arange(80))])
def test_silence_a_constant_and_10_ms_have_no_speech(samples):
    audio = sb.Audio(samples, RATE)
    assert not len(RobustVad().detect(audio))
    assert np.isfinite(RobustFeatures().extract(audio, sb.Segments([(0, 1)])).vectors).all()


@pytest.mark.parametrize("gain", [2.0**-14, 8.0])
def test_features_do_not_depend_on_gain(gain):
    audio = hum(120)
    louder = robust(audio.with_samples(audio.samples * gain))
    np.testing.assert_allclose(louder.vectors, robust(audio).vectors, atol=1e-4)


@pytest.mark.parametrize("rate", [11025, 16000, 44100])
def test_the_features_hear_above_4_khz_and_the_vad_does_not(rate):
    audio = hum(120).resampled(rate)
    times = np.arange(len(audio.samples)) / rate
    whistle = 0.05 * np.sin(2 * np.pi * 5000 * times) * np.sin(np.pi * times / 1.5) ** 20
    plain, other = robust(audio), robust(audio.with_samples(audio.samples + whistle))
    np.testing.assert_array_equal(plain.times, other.times)
    assert plain.vectors.shape[1] == robust(hum(120)).vectors.shape[1]
    changes = np.abs(plain.vectors - other.vectors).mean(axis=0)
    assert min(changes[:CEPSTRAL_COLUMNS].max(), changes[-MFCC_COLUMNS:].max()) > 0.5
    assert changes[CEPSTRAL_COLUMNS:-MFCC_COLUMNS].max() < 0.01


def test_the_ripple_peaks_at_the_harmonics():
    ripple = robust(hum(200)).vectors[:, CEPSTRAL_COLUMNS:-MFCC_COLUMNS].mean(axis=0)
    hertz = 50 + 25 * np.sort(np.argsort(ripple)[-6:])
    assert hertz.tolist() == [200, 400, 600, 800, 1000, 1200]


def test_subtraction_brings_noisy_cepstra_nearer_to_clean_ones(corpora):
    clean = sb.read_audio(sb.find_audio(corpora / "librispeech-background")[0], sample_rate=RATE)
    noisy = Awgn(10).corrupt(clean, np.random.default_rng(0))
    speech = RobustVad().detect(noisy)

    def distance(subtraction):
        features = RobustFeatures(subtraction, harmonics=False, mfcc=False)
        gaps = features.extract(noisy, speech).vectors - features.extract(clean, speech).vectors
        return np.square(gaps).mean()

    assert distance(3.0) < 0.6 * distance(0.0)


def test_three_copies_in_four_are_noisy():
    audio = hum(120)
    copies = augmented_copies(audio, 40, np.random.default_rng(0), sessions=False, noise=True)
    ratios = [audio.samples.var() / np.square(c.samples - audio.samples).mean() for c in copies]
    snr_db = 10 * np.log10(ratios).reshape(10, 4)
    assert 3 <= snr_db[:, :3].min() < snr_db[:, :3].max() <= 20
    assert 25 <= snr_db[:, 3].min() < snr_db[:, 3].max() <= 45


def test_a_session_changes_speed_a_little_and_pitch_with_it():
    audio = sb.Audio(np.sin(2 * np.pi * 500 / RATE * np.arange(4 * RATE)), RATE)
    copies = list(augmented_copies(audio, 20, np.random.default_rng(0), sessions=True, noise=False))
    seconds = [copy.seconds for copy in copies]
    assert 3.6 < min(seconds) < 4 < max(seconds) < 4.4
    assert {np.abs(np.fft.rfft(copy.samples)).argmax() for copy in copies} == {2000}


def test_gradients_match_finite_differences():
    rng = np.random.default_rng(0)
    shapes = (4, 5), (5, 5), (5, 3)
    layers = tuple(Layer(rng.normal(0, 0.5, shape), rng.normal(size=shape[1])) for shape in shapes)
    inputs, labels = rng.normal(size=(7, 4)), rng.integers(3, size=7)

    def loss():
        hidden = inputs
        for layer in layers[:-1]:
            hidden = np.maximum(hidden @ layer.weights + layer.biases, 0)
        logits = hidden @ layers[-1].weights + layers[-1].biases
        return -log_softmax(logits, axis=1)[np.arange(7), labels].sum()

    for layer, slope in zip(layers, gradients(layers, inputs, labels), strict=True):
        for values, slopes in (layer.weights, slope.weights), (layer.biases, slope.biases):
            for place in np.ndindex(values.shape):
                before = loss()
                values[place] += 1e-7
                assert (loss() - before) / 1e-7 == pytest.approx(slopes[place], abs=1e-4)


def test_principal_directions_match_the_svd():
    rng = np.random.default_rng(0)
    rows = (rng.normal(size=(300, 40)) * 0.7 ** np.arange(40)).astype(np.float32)
    _, lengths, turn = np.linalg.svd(rows / np.sqrt(300), full_matrices=False)
    found, exact = principal_directions(rows, 3, rng), turn[:3].T * lengths[:3]
    np.testing.assert_allclose(found @ found.T, exact @ exact.T, atol=1e-4)


def test_a_shift_along_the_nuisance_is_taken_out_and_any_other_is_kept():
    means = np.array([[-20.0, 0], [20, 0]])
    along_y = np.array([[[0], [1]]] * 2, np.float32)
    mixture = Mixture(np.full(2, 0.5), means, np.ones((2, 2)))
    space = Supervectors(mixture, along_y, np.ones((2, 1), np.float32))
    counts, sums = space.sums(np.repeat(np.add(means, [1, 2]), 500, axis=0).astype(np.float32))
    np.testing.assert_allclose(sums / counts, [[1, 0], [1, 0]], atol=0.01)


@pytest.mark.parametrize("front_end", [robust, mfcc, one_row])
@pytest.mark.parametrize(
    "change",
    [
        {},
        {"copies": 0},
        {"noise": False},
        {"sessions": False},
        {"network": False, "nuisance": 0, "clean_weight": 0.0},
        {"mixture": False, "whiten": False, "clean_weight": 0.0},
    ],
    ids=str,
)
def test_any_features_and_any_ablation_name_the_voices(front_end, change):
    model = replace(SMALL, **change).train(training_on(hums(), front_end))
    assert scores_of(model, front_end).argmax(axis=1).tolist() == [0, 1, 2]


@pytest.mark.parametrize("speakers", [1, 2])
def test_one_constant_row_a_speaker_gives_finite_scores(speakers):
    def constant(audio):
        return sb.Features([[1e4, 0.0]], [0.0])

    for copies in 0, 2:
        training = training_on(hums(each=1)[:speakers], constant)
        model = replace(SMALL, copies=copies).train(training)
        assert np.isfinite(model.score(constant(None), np.arange(speakers))).all()


def test_scores_repeat_survive_the_cache_and_do_not_depend_on_the_list():
    first, second = (SMALL.train(training_on(hums(), background=[(0, hum(80))])) for _ in range(2))
    scores, stored = scores_of(first), encode(second, RobustClassifier)
    np.testing.assert_array_equal(scores_of(decode(stored, RobustClassifier)), scores)
    np.testing.assert_array_equal(first.score(robust(hum(100, 9)), np.array([2])), scores[0, 2:])


def test_the_fusion_is_the_sum_of_its_parts():
    whole, *parts = (
        scores_of(classifier.train(training_on(hums())))
        for classifier in (
            SMALL,
            replace(SMALL, network=False, clean_weight=0),
            replace(SMALL, mixture=False, clean_weight=0),
            CLEAN_ONLY,
        )
    )
    np.testing.assert_allclose(whole, np.sum(parts, axis=0))


def test_the_clean_mixtures_abstain_on_frames_unlike_clean_speech():
    def far_off(audio):
        features = mfcc(audio)
        return sb.Features(features.vectors + 5, features.times)

    model = CLEAN_ONLY.train(replace(training_on(hums(), mfcc), front_end=far_off))
    assert scores_of(model, mfcc).argmax(axis=1).tolist() == [0, 1, 2]
    np.testing.assert_allclose(scores_of(model, far_off), 2 * np.log(0.5), atol=1e-3)


def test_a_classifier_with_no_part_is_refused():
    with pytest.raises(ValueError, match="keep one"):
        replace(CLEAN_ONLY, clean_weight=0)
    with pytest.raises(sb.NotApplicable, match="need frames"):
        CLEAN_ONLY.train(training_on(hums(), one_row))


def test_a_large_corpus_gets_fewer_copies_then_fewer_rows(monkeypatch):
    monkeypatch.setattr(augmented_features, "MOST_VALUES", 40_000)
    notes = []
    training = training_on(hums(), notes=notes)
    scaling = augmented_features.Scaling.of(training.enrolment)
    found = augmented_features.gather(
        training, scaling, 16, lambda audio, count: iter([audio] * count)
    )
    assert (found.copies, len(found)) == (4, 30)
    assert 40_000 <= found.rows.size <= 40_000 + len(found) * found.rows.shape[1]
    model = replace(SMALL, copies=16).train(training)
    assert "To bound memory, each recording has 4 of 16 copies." in notes
    assert scores_of(model).argmax(axis=1).tolist() == [0, 1, 2]


def test_a_long_recording_is_copied_in_pieces_and_silent_ones_are_passed_over():
    voice = hum(100, seconds=9).samples
    training = training_on([(0, sb.Audio(np.concatenate([voice, 0 * voice, voice]), RATE))])
    scaling = augmented_features.Scaling.of(training.enrolment)
    found = augmented_features.gather(training, scaling, 1, lambda audio, count: iter([audio]))
    assert found.pieces.tolist() == [1, 1, 2, 2]
    originals = np.concatenate([found[0], found[2]])
    np.testing.assert_array_equal(originals, scaling.apply(training.enrolment[0].features.vectors))


def test_it_declares_only_what_it_sees_in_training():
    assert RobustClassifier().met == ("awgn", "pink", "reverb", "telephone")
    assert RobustClassifier(sessions=False).met == ("awgn", "pink")
    assert RobustClassifier(copies=0).met == ()


def test_on_real_speech_in_white_noise_it_halves_the_errors_of_a_gmm(corpora):
    files = sb.find_audio(corpora / "librispeech-background")[:16]
    enrolment = [(file, sb.read_audio(file, 0, 7, RATE)) for file in files]
    rng = np.random.default_rng(0)
    probes = [Awgn(10).corrupt(sb.read_audio(file, 7.5, 12, RATE), rng) for file in files]

    def plain(audio):
        return extract(Mfcc(), audio, detect(RobustVad(), audio))

    def errors(classifier, front_end):
        model = classifier.train(training_on(enrolment, front_end))
        named = [model.score(front_end(probe), np.arange(16)).argmax() for probe in probes]
        return np.count_nonzero(named != np.arange(16))

    assert errors(RobustClassifier(), robust) <= min(3, errors(Gmm(), plain) // 2)
