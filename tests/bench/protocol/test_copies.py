"""The search for copies finds shared speech at any offset, and no sound that is merely alike."""

import numpy as np
import pytest
import soundfile
import soxr

from speakerbench.protocol import copies
from speakerbench.protocol.clips import Source, decode
from speakerbench.protocol.copies import find_copies
from speakerbench.protocol.landmarks import landmarks
from tests.bench.corpora import RATE, voice

TIMES = np.arange(2 * RATE) / RATE


def shared(paths, rate=RATE):
    """The pairs of files, by their stems, that are found to share speech."""
    decoded = [decode(str(path), 0, None, rate) for path in paths]
    sources = [
        Source(str(path), 0, None, path.stem, path.stem, content, len(audio.samples))
        for path, (audio, content) in zip(paths, decoded, strict=True)
    ]
    stems = {source.content: source.described for source in sources}
    found = find_copies(sources, {content: landmarks(audio) for audio, content in decoded}, rate)
    return {(stems[one], stems[other]) for one, other in found}


def saved(folder, waveforms, rate=RATE):
    paths = [folder / f"{number}.wav" for number in range(len(waveforms))]
    for path, samples in zip(paths, waveforms, strict=True):
        soundfile.write(path, samples, rate, "FLOAT")
    return paths


@pytest.fixture
def sentences(corpora):
    files = sorted((corpora / "librispeech-test-clean").rglob("*.flac"))[::23]
    heard = (soundfile.read(file)[0] for file in files)
    return [samples for samples in heard if len(samples) > 48000][:15]


EDITS = {
    "shifted": lambda x, a, b: np.r_[np.zeros(161), x],
    "cut": lambda x, a, b: x[4801:-4800],
    "padded, quieter and inverted": lambda x, a, b: np.pad(-0.1 * x, 4801),
    "one second of it": lambda x, a, b: x[np.abs(x[8000:-8000]).argmax() :][:16000],
    "embedded": lambda x, a, b: np.r_[a, 0.3 * x, b],
    "spliced": lambda x, a, b: np.r_[a, x[8001:40000], b],
    "its end starts another": lambda x, a, b: np.r_[x[-32001:], a],
    "in noise": lambda x, a, b: (
        x[7:] + np.random.default_rng(0).normal(0, x.std() / 10, len(x) - 7)
    ),
}


@pytest.mark.parametrize("rate", [8000, 16000])
@pytest.mark.parametrize("edit", EDITS)
def test_an_edited_sentence_is_found(sentences, tmp_path, edit, rate):
    edited = [EDITS[edit](*sentences[n::5]) for n in range(5)]
    paths = saved(tmp_path, [*sentences[:5], *edited], 16000)
    assert shared(paths, rate) == {(str(n), str(n + 5)) for n in range(5)}


@pytest.mark.parametrize(("rate", "suffix"), [(8000, "ogg"), (16000, "ogg"), (11025, "mp3")])
def test_a_lossy_shifted_copy_of_a_short_word_is_found(corpora, tmp_path, rate, suffix):
    words = sorted((corpora / "fsdd/recordings").glob("*"))[::53][:40]
    for word in words:
        samples, stored_rate = soundfile.read(word)
        copy = np.pad(soxr.resample(samples / 2, stored_rate, 16000), (161, 0))
        soundfile.write(tmp_path / f"{word.stem}.{suffix}", copy, 16000)
    found = shared([*words, *tmp_path.iterdir()], rate)
    assert found == {(word.stem, word.stem) for word in words}


@pytest.mark.parametrize("noise", [0, 0.0005, 0.005, 0.035])
@pytest.mark.parametrize("sound", ["hum", "tune"])
def test_a_tone_is_no_copy_of_itself(tmp_path, sound, noise):
    tone = sum(np.sin(2 * np.pi * 137 * n * TIMES) / n for n in range(1, 21))
    tone *= 0.3 * (np.maximum(np.sin(2 * np.pi * 3 * TIMES), 0) if sound == "tune" else 1)
    draws = np.random.default_rng(0).normal(0, noise, (8, len(TIMES)))
    assert not shared(saved(tmp_path, [(tone + each)[7 * n :] for n, each in enumerate(draws)]))


@pytest.mark.parametrize("snr", [20, 10, 0])
def test_a_shared_noise_floor_is_no_copy(corpora, sentences, tmp_path, snr):
    cafe = np.resize(soundfile.read(corpora / "noise/cafe/coffee-shop.flac")[0], 500_000)
    floor = cafe / cafe.std() * 10 ** (-snr / 20)
    padded = [np.pad(samples / samples.std(), 16000) for samples in sentences]
    noisy = [(samples + floor[: len(samples)]) / 30 for samples in padded]
    assert not shared(saved(tmp_path, noisy, 16000))


def test_crosstalk_between_the_sides_of_a_call_is_no_copy(sentences, tmp_path):
    one, other = np.r_[sentences[0], 0 * sentences[1]], np.r_[0 * sentences[0], sentences[1]]
    one, other = one / one.std(), other / other.std()
    assert not shared(saved(tmp_path, [one + 0.05 * other, other + 0.05 * one], 16000))


def test_repeated_words_are_no_copies(corpora):
    assert not shared(sorted((corpora / "fsdd/recordings").glob("*")))


def test_the_waveforms_that_are_compared_grow_no_faster_than_the_corpus(tmp_path, monkeypatch):
    compared = []
    monkeypatch.setattr(copies, "_is_copy", lambda *pair: compared.append(pair))
    shared(saved(tmp_path, [np.r_[voice(0, 0), voice(1, take)] for take in range(200)]))
    assert 100 <= len(compared) <= 5 * 200


def test_the_copies_that_a_public_corpus_holds_are_found(corpora):
    words = (corpora / "arabic-speech-commands/dataset").glob("*/00000007_*")
    takes = {tuple(int(stem[-2:]) for stem in pair) for pair in shared(sorted(words))}
    assert takes == {(1, 3), (5, 6), (7, 8)}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rate", [4000, 44100])
def test_clicks_silence_and_files_of_a_few_samples_are_searched_without_a_fault(tmp_path, rate):
    clicks = [np.eye(1, length, at)[0] for length in (1, 9, 140, 170, 900) for at in (0, 60, 139)]
    extremes = [1e-20 * voice(0, 0), 1e12 * voice(0, 1)]
    found = shared(saved(tmp_path, [voice(0, 0), voice(0, 1), *extremes, *clicks]), rate)
    assert {("0", "2"), ("1", "3")} & found
    assert ("0", "1") not in found
