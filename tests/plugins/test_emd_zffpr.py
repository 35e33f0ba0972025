import numpy as np
import pytest
import soundfile
import soxr

import speakerbench as sb
from speakerbench_plugins.robust.features import RobustFeatures
from speakerbench_plugins.robust.vad import RobustVad
from speakerbench_plugins.vad import emd_zffpr
from speakerbench_plugins.vad.emd_zffpr import EmdZffpr, Zffpr
from speakerbench_plugins.vad.energy import Energy, EnergyFixed

VADS = [EnergyFixed(), Energy(), EmdZffpr(), Zffpr()]
# Balanced frame accuracy of independent prototypes on the same task, in the order of VADS.
PROTOTYPES = {None: (88, 93, 92, 92), 10: (50, 87, 87, 91), 0: (50, 82, 78, 84)}
each_vad = pytest.mark.parametrize("vad", VADS, ids=lambda vad: vad.name)


@pytest.fixture(scope="module")
def digit_strings(corpora):
    """Each speaker's ten digits with pauses before them, and which samples are speech."""
    rng, strings = np.random.default_rng(0), []
    for zero in sorted((corpora / "fsdd").rglob("0_*_[0-3].flac")):
        parts = []
        for digit in range(10):
            word, _ = soundfile.read(zero.with_name(f"{digit}{zero.name[1:]}"))
            parts += [np.zeros(rng.integers(1600, 6400)), word - word.mean()]
        spoken = np.repeat(np.arange(20) % 2 == 1, [len(part) for part in parts])
        strings.append((np.concatenate(parts), spoken))
    assert len(strings) == 24
    return strings


def balanced_accuracy(speech, spoken):
    found, truth = speech.contains(np.arange(40, len(spoken), 80) / 8000), spoken[40::80]
    return 50 * (found[truth].mean() + (~found[~truth]).mean())


@pytest.mark.parametrize("snr_db", PROTOTYPES)
def test_balanced_accuracy_is_within_5_points_of_the_prototypes(digit_strings, snr_db):
    rng, accuracies = np.random.default_rng(1), []
    for samples, spoken in digit_strings:
        level = 0 if snr_db is None else samples[spoken].std() * 10 ** (-snr_db / 20)
        audio = sb.Audio(samples + level * rng.standard_normal(len(samples)), 8000)
        accuracies.append([balanced_accuracy(vad.detect(audio), spoken) for vad in VADS])
    np.testing.assert_array_less(np.array(PROTOTYPES[snr_db]) - 5, np.mean(accuracies, axis=0))


@each_vad
def test_the_gain_changes_nothing(digit_strings, vad):
    samples, _ = digit_strings[0]
    assert vad.detect(sb.Audio(samples * 3e-5, 8000)) == vad.detect(sb.Audio(samples, 8000))


@each_vad
@pytest.mark.parametrize("rate", [4000, 16000, 44100])
def test_other_rates_do_as_well(digit_strings, vad, rate):
    samples, spoken = digit_strings[0]
    audio = sb.Audio(soxr.resample(samples, 8000, rate), rate)
    speech, usual = vad.detect(audio), vad.detect(sb.Audio(samples, 8000))
    assert balanced_accuracy(speech, spoken) > balanced_accuracy(usual, spoken) - 3
    assert speech.bounds.max() <= audio.seconds


@each_vad
@pytest.mark.parametrize("rate", [8000, 22050])
def test_blank_or_very_short_audio_has_no_speech(vad, rate):
    ten_ms = np.random.default_rng(0).standard_normal(rate // 100)
    for samples in (np.empty(0), np.zeros(rate), np.full(rate, 0.3), ten_ms):
        assert len(vad.detect(sb.Audio(samples, rate))) == 0


@each_vad
def test_a_square_wave_in_digital_silence_is_found(vad):
    square = np.sign(np.sin(2 * np.pi * 125 * np.arange(8000) / 8000 + 0.1))
    speech = vad.detect(sb.Audio(np.pad(square, 16000), 8000))
    assert speech.contains([2.1, 2.5, 2.9]).all()
    assert speech.seconds < 2


def test_a_long_file_gives_the_same_whether_its_modes_are_held_or_not(digit_strings, monkeypatch):
    samples = np.concatenate([samples for samples, _ in digit_strings])
    spoken = np.concatenate([spoken for _, spoken in digit_strings])
    assert len(samples) > emd_zffpr._MOST_SAMPLES_HELD
    speech = EmdZffpr().detect(sb.Audio(samples, 8000))
    assert balanced_accuracy(speech, spoken) > 85
    monkeypatch.setattr(emd_zffpr, "_MOST_SAMPLES_HELD", len(samples))
    assert EmdZffpr().detect(sb.Audio(samples, 8000)) == speech


def test_the_marked_mode_is_the_one_at_f0():
    time = np.arange(8000) / 8000
    fundamental = np.sin(2 * np.pi * 130 * time)
    audio = sb.Audio(fundamental + 2 * np.sin(2 * np.pi * 1170 * time), 8000)
    curves, spectrum = EmdZffpr().panels(audio, sb.Segments([(0, 1)]))
    assert "F0 130 Hz" in curves.title
    assert np.corrcoef(curves.values[curves.marked], fundamental)[0, 1] > 0.95
    assert spectrum.values.shape == (len(spectrum.times), len(spectrum.rows))
    assert abs(spectrum.rows[spectrum.values.mean(0).argmax()] - 1170) < 50


@pytest.mark.parametrize(
    "wrong", [{"modes": 0}, {"tolerance": float("nan")}, {"highest_f0_hz": 50}, {"share": 2}]
)
def test_nonsense_is_refused_by_name(wrong):
    with pytest.raises(ValueError, match=next(iter(wrong))):
        EmdZffpr(**wrong)


ADAPTIVE = [Energy(), EmdZffpr(), Zffpr(), RobustVad()]


@pytest.fixture(scope="module")
def in_room_tone(digit_strings):
    samples, spoken = digit_strings[0]
    tone = np.random.default_rng(0).normal(0, samples[spoken].std() / 10, len(samples) + 8000)
    return np.pad(samples, 4000) + tone


@pytest.mark.parametrize("vad", ADAPTIVE, ids=lambda vad: vad.name)
@pytest.mark.parametrize("place", [0, 2000, -1], ids=["before", "gap", "after"])
@pytest.mark.parametrize("offset", [0, 0.01])
def test_digital_silence_does_not_lower_the_noise_floor(in_room_tone, vad, place, offset):
    place %= len(in_room_tone) + 1
    padded = np.insert(in_room_tone, place, np.zeros(24000)) + offset
    speech = vad.detect(sb.Audio(padded, 8000))
    usual = vad.detect(sb.Audio(in_room_tone + offset, 8000))
    instants = np.arange(7, len(in_room_tone), 80) / 8000
    moved = instants + 3 * (instants > place / 8000)
    assert 0.1 < usual.contains(instants).mean() < 0.6
    np.testing.assert_array_equal(speech.contains(moved), usual.contains(instants))
    assert not speech.contains(place / 8000 + np.arange(0.01, 3, 0.01)).any()


def test_padding_is_known_after_resampling(in_room_tone):
    padded = sb.Audio(np.pad(in_room_tone, 24000) + 0.001, 8000).resampled(16000)
    usual = Energy().detect(sb.Audio(in_room_tone, 8000))
    assert Energy().detect(padded).seconds == pytest.approx(usual.seconds, rel=0.05)


def test_padding_does_not_hide_the_noise_from_spectral_subtraction(in_room_tone):
    speech = sb.Segments([(1, 5)])
    plain, padded = (
        RobustFeatures().extract(sb.Audio(samples, 8000), speech).vectors
        for samples in (in_room_tone, np.pad(in_room_tone, (0, 24000)))
    )
    np.testing.assert_allclose(padded, plain, atol=0.1)
