from functools import partial

import numpy as np
import pytest

import speakerbench as sb
from speakerbench_plugins.corruptors.crop import Crop
from speakerbench_plugins.corruptors.talker import Talker

RATE = 8000


def through(corruptor, audio, seed=0):
    return corruptor.corrupt(audio, np.random.default_rng(seed)).samples


def span(piece, whole):
    start, remainder = divmod(whole.tobytes().index(piece.tobytes()), whole.itemsize)
    assert not remainder
    return start, start + len(piece)


@pytest.mark.parametrize("at", ["speech", "random", "middle", "start"])
def test_each_crop_lies_inside_the_longer_ones(at, read_speech):
    audio, starts = read_speech.with_samples(read_speech.samples[:80001]), set()
    for seed in range(20):
        crops = [through(Crop(seconds, at), audio, seed) for seconds in (0.5, 1.00007, 2, 4, 9)]
        assert list(map(len, crops)) == [8000, 16001, 32000, 64000, 80001]
        first, last = np.transpose([span(crop, audio.samples) for crop in crops])
        assert (np.diff(first) <= 0).all()
        assert (np.diff(last) >= 0).all()
        starts.add(first[0])
    if at in ("speech", "random"):
        assert len(starts) > 15
    else:
        assert starts == {36000 if at == "middle" else 0}


def test_a_crop_falls_on_speech_and_not_on_a_pause_or_a_click(read_speech):
    samples = np.random.default_rng(0).normal(0.2, 1e-4, 160000).astype(np.float32)
    samples[96000:128000] += read_speech.samples[16000:48000]
    samples[20000] = 1
    audio = sb.Audio(samples, 16000)
    spans = np.array([span(through(Crop(1), audio, seed), audio.samples) for seed in range(100)])
    assert np.mean((spans.mean(axis=1) > 96000) & (spans.mean(axis=1) < 128000)) > 0.9


@pytest.mark.parametrize("samples", [[], [0.5], np.zeros(100), np.zeros(900), np.full(900, 0.1)])
def test_a_crop_of_odd_audio(samples):
    assert len(through(Crop(0.01), sb.Audio(samples, RATE))) == min(len(samples), 80)


def tones(*hertz):
    """A speaker for each pitch, who speaks 50 Hz higher in the last third."""
    times = np.arange(6 * RATE) / RATE
    return tuple(
        sb.Recording(
            model=str(hz),
            audio=partial(sb.Audio, np.sin(2 * np.pi * (hz + 50 * (times >= 4)) * times), RATE),
        )
        for hz in hertz
    )


def fitted(talker, background):
    notes = []
    material = sb.Material(
        enrolment=tones(3000),
        background=background,
        sample_rate=RATE,
        rng=np.random.default_rng(0),
        note=notes.append,
    )
    return talker.fit(material), notes


def test_the_talker_is_one_background_speaker_and_enrolment_hears_other_speech(read_speech):
    talker, notes = fitted(Talker(5), tones(500, 1000, 2000))
    assert notes == ["The competing talker is a background speaker (one of 3)."]
    speech = sb.Audio(read_speech.resampled(RATE).samples[RATE : 2 * RATE], RATE)
    for side, expected in (
        (talker, {500, 1000, 2000}),
        (talker.for_enrolment(), {550, 1050, 2050}),
    ):
        heard = set()
        for seed in range(20):
            added = through(side, speech, seed) - speech.samples
            ratio_db = 10 * np.log10(np.sum(speech.samples**2) / np.sum(added**2))
            assert ratio_db == pytest.approx(5, abs=0.01)
            power = np.abs(np.fft.rfft(added)) ** 2
            assert power.max() > 0.999 * power.sum()
            heard.add(power.argmax())
        assert heard == expected


def test_without_background_speakers_the_talker_is_synthetic_and_says_so(read_speech):
    talker, notes = fitted(Talker(0), ())
    speech = read_speech.resampled(RATE)
    assert "synthetic" in notes[0]
    assert np.array_equal(through(talker, speech), through(Talker(0), speech))
    added = through(talker, speech) - speech.samples
    assert np.sum(added**2) == pytest.approx(np.sum(speech.samples**2), rel=1e-3)
