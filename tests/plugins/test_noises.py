from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar

import numpy as np
import pytest
import soundfile
from scipy import signal

import speakerbench as sb
from speakerbench.contracts.active_level import active_power
from speakerbench_plugins import noise_sets
from speakerbench_plugins.corruptors import recordings
from speakerbench_plugins.corruptors.babble import Babble
from speakerbench_plugins.corruptors.clean import Clean
from speakerbench_plugins.corruptors.coloured import Awgn, Pink
from speakerbench_plugins.corruptors.mix import Mix
from speakerbench_plugins.corruptors.noise import Noise
from speakerbench_plugins.corruptors.telephone import Telephone

RATE = 8000


def tone(hertz, seconds=1.0, rate=RATE):
    return 0.3 * np.sin(2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate)


CARRIER = sb.Audio(tone(100), RATE)


def added(corruptor, audio=CARRIER, seed=0):
    noisy = corruptor.corrupt(audio, np.random.default_rng(seed))
    return noisy.samples.astype(np.float64) - audio.samples


def decibels(power, reference):
    return 10 * np.log10(power / reference)


def share_near(hertz, noise):
    power = np.abs(np.fft.rfft(noise)) ** 2
    return power[np.abs(np.fft.rfftfreq(len(noise), 1 / RATE) - hertz) < 50].sum() / power.sum()


def material(notes, background=(), enrolment=()):
    def listed(voices):
        return tuple(
            sb.Recording(model=f"speaker{i}", audio=partial(sb.Audio, voice, RATE))
            for i, voice in enumerate(voices)
        )

    return sb.Material(
        enrolment=listed(enrolment),
        background=listed(background),
        sample_rate=RATE,
        rng=np.random.default_rng(0),
        note=notes.append,
    )


@pytest.fixture(params=["awgn", "pink", "babble", "noise", "mix"])
def noise_at(request, corpora):
    return {
        "awgn": Awgn,
        "pink": Pink,
        "babble": Babble,
        "noise": partial(Noise, corpora / "noise"),
        "mix": partial(Mix, (Babble(), Awgn(), Noise(corpora / "noise"))),
    }[request.param]


@pytest.mark.parametrize(("rate", "seconds"), [(8000, 0.05), (8000, 18), (16000, 3)])
def test_the_real_snr_is_the_one_asked_for(noise_at, read_speech, rate, seconds):
    audio = sb.Audio(read_speech.resampled(rate).samples[: int(seconds * rate)], rate)
    power = np.mean(audio.samples.astype(np.float64) ** 2)
    for seed, snr in enumerate([-10, 0, 10, 40, 90]):
        real = decibels(power, np.mean(added(noise_at(snr), audio, seed) ** 2))
        assert real == pytest.approx(snr, abs=0.01)


def test_one_noise_is_scaled_along_a_curve(noise_at):
    np.testing.assert_allclose(added(noise_at(0)), 10 * added(noise_at(20)), atol=1e-5)
    np.testing.assert_array_equal(added(noise_at()), added(noise_at(10)))
    assert not np.allclose(added(noise_at(0)), added(noise_at(0), seed=1))


def test_pauses_do_not_lower_the_active_level(noise_at):
    audio = sb.Audio(np.pad(tone(440, 20), (0, 20 * RATE)), RATE)
    noise = added(noise_at(10, "active"), audio)
    assert decibels(0.3**2 / 2, np.mean(noise**2)) == pytest.approx(10, abs=0.1)


def test_odd_audio_stays_finite(noise_at):
    for level in ("file", "active"):
        for samples in ([], np.zeros(800)):
            assert not added(noise_at(0, level), sb.Audio(samples, RATE)).any()
        for samples in ([0.5], np.ones(80), np.eye(1, 8000, 100)[0], 1e-9 * tone(200)):
            assert np.isfinite(added(noise_at(0, level), sb.Audio(samples, RATE))).all()


def test_the_active_level_is_that_of_p56(read_speech):
    samples = np.pad(read_speech.samples[:80000], 30000)
    decay = np.exp(-1 / (0.03 * 16000))
    envelope = np.abs(samples)
    for _ in range(2):
        envelope = signal.lfilter([1 - decay], [1, -decay], envelope)
    thresholds, now = 2.0 ** np.arange(-15, 0), np.arange(len(samples))
    last = [np.maximum.accumulate(np.where(envelope >= c, now, -9999)) for c in thresholds]
    counts = (now - np.array(last) <= 3200).sum(axis=1)
    levels = decibels(np.sum(samples**2), counts[counts > 0])
    margins = levels - 20 * np.log10(thresholds[counts > 0])
    ours = active_power(samples, 16000)
    assert decibels(ours, 1) == pytest.approx(np.interp(-15.9, -margins, levels), abs=0.05)
    assert active_power(samples * np.float32(1e-3), 16000) == pytest.approx(ours * 1e-6, rel=1e-3)


@pytest.mark.parametrize(("noise", "slope"), [(Awgn(0), 0), (Pink(0), -1)])
def test_the_colour_of_a_noise(noise, slope):
    hertz, density = signal.welch(added(noise, sb.Audio(tone(100, 20), RATE)), RATE, nperseg=1024)
    fitted = np.polyfit(np.log(hertz[8:-1]), np.log(density[8:-1]), 1)[0]
    assert fitted == pytest.approx(slope, abs=0.03)


def test_clean_hands_back_the_same_audio():
    assert Clean().corrupt(CARRIER, np.random.default_rng(0)) is CARRIER


def test_babble_is_background_speakers_at_equal_power_and_never_enrolled_ones():
    notes, voices = [], [tone(500, 3), 0.01 * tone(1000, 3), np.zeros(800)]
    crowd = Babble(0, talkers=1).fit(material(notes, voices, enrolment=[tone(2000, 3)]))
    noise = added(crowd, sb.Audio(tone(100, 4), RATE))
    assert [share_near(hertz, noise) for hertz in (500, 1000, 2000)] == pytest.approx(
        [0.5, 0.5, 0], abs=0.02
    )
    assert notes == ["Babble is mixed from background speakers (2 of them)."]


def test_babble_says_where_else_its_voices_come_from(tmp_path):
    soundfile.write(tmp_path / "talk.wav", tone(700, 3), RATE)
    notes = []
    named = Babble(folder=tmp_path).fit(material(notes, [tone(500)]))
    synthetic = Babble().fit(material(notes, enrolment=[tone(500)]))
    assert share_near(700, added(named)) > 0.95
    np.testing.assert_array_equal(added(synthetic), added(Babble()))
    assert tmp_path.name in notes[0]
    assert "synthetic voices" in notes[1]


def test_enrolment_hears_no_sample_that_probes_hear(tmp_path):
    sound = np.concatenate([tone(500, 2), tone(1500, 1)])
    soundfile.write(tmp_path / "hum.wav", sound, RATE)
    mix = Mix((Babble(talkers=1), Noise(tmp_path)))
    for noise in (Noise(tmp_path), Babble(folder=tmp_path), mix.fit(material([], [sound]))):
        for seed in range(5):
            assert share_near(1500, added(noise, seed=seed)) < 0.001
            assert share_near(500, added(noise.for_enrolment(), seed=seed)) < 0.01


def test_noise_draws_on_every_file_and_skips_digital_silence(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.pad(tone(500, 0.5), 10 * RATE), RATE)
    soundfile.write(tmp_path / "b.flac", tone(1500, 2, 44100) + 0.2, 44100)
    noises = [added(Noise(tmp_path, 0), seed=seed) for seed in range(12)]
    assert {round(share_near(500, noise), 1) for noise in noises} == {0, 1}
    assert [np.var(noise) for noise in noises] == pytest.approx([0.045] * 12, rel=1e-3)


def test_noise_reads_a_bounded_part_once_and_sees_a_changed_file(tmp_path, monkeypatch):
    for index in range(200):
        soundfile.write(tmp_path / f"{index:03}.wav", tone(500, 0.2), RATE)
    seconds, read = [], sb.read_audio
    monkeypatch.setattr(recordings, "_MOST_SECONDS", 12.0)
    monkeypatch.setattr(sb, "read_audio", lambda *part: seconds.append(part[2]) or read(*part))
    for snr in (0, 10):
        added(Noise(tmp_path, snr))
    assert seconds == pytest.approx([0.1] * 120)

    noise = Noise(tmp_path / "000.wav")
    assert share_near(500, added(noise)) > 0.9
    soundfile.write(tmp_path / "000.wav", tone(900), RATE)
    noise.check()
    assert share_near(900, added(noise)) > 0.9


def test_noise_from_a_named_set(tmp_path, monkeypatch):
    soundfile.write(tmp_path / "ch01.wav", tone(900), RATE)
    monkeypatch.setattr(noise_sets, "recordings", {"demand_car": [tmp_path / "ch01.wav"]}.get)
    assert share_near(900, added(Noise(set="demand_car"))) > 0.9


def test_every_unusable_recording_is_named_before_any_work(tmp_path):
    with pytest.raises(sb.InputError, match="holds no audio"):
        Noise(tmp_path).check()
    soundfile.write(tmp_path / "silent.wav", np.zeros(800), RATE)
    (tmp_path / "empty.wav").touch()
    with pytest.raises(sb.InputError, match=r"(?s)empty\.wav is empty.*silent\.wav is silent"):
        Mix((Awgn(), Noise(tmp_path))).check()


@dataclass(frozen=True)
class Hum:
    """A stranger's noise, which learns."""

    name: ClassVar[str] = "hum"
    snr: float = 35.0
    hertz: int = 0

    def fit(self, material):
        return replace(self, hertz=1000 * len(material.enrolment))

    def corrupt(self, audio, rng):
        return audio.with_samples(audio.samples + 0.01 * tone(self.hertz, audio.seconds))


def test_mix_gives_equal_parts_and_fits_them():
    mix = Mix((Hum(), Babble(talkers=1), Awgn()), 5)
    assert (mix.learns_from, Mix((Babble(), Awgn())).learns_from) == ("enrolment", "background")
    noise = added(mix.fit(material([], [tone(500, 3)], enrolment=[tone(200)])))
    assert [share_near(500, noise), share_near(1000, noise)] == pytest.approx([0.34] * 2, abs=0.02)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (partial(Awgn, float("nan")), "snr"),
        (partial(Pink, 1000), "snr"),
        (partial(Babble, talkers=0), "talkers"),
        (partial(Babble, level="peak"), "level"),
        (Noise, "name the recordings"),
        (partial(Noise, set="musan"), "musan_noise"),
        (partial(Mix, ()), "name the noises"),
        (partial(Mix, (Awgn(), Telephone())), "telephone is not a noise"),
        (partial(Mix, (Awgn(5), Pink())), "give snr to mix"),
        (partial(Mix, (Awgn(level="active"),)), "give level to mix"),
    ],
)
def test_nonsense_is_refused(make, message):
    with pytest.raises(ValueError, match=message):
        make()
