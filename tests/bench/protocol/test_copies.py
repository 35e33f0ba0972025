"""The search for copies tells them from sounds that are merely alike."""

import numpy as np
import pytest
import soundfile
import soxr

from speakerbench.engine.survey import SKETCH_SIZE
from speakerbench.protocol.audio_signature import sketch
from speakerbench.protocol.clips import Clip, Source, Take, decode
from speakerbench.protocol.leaks import same_audio

RATE = 8000


def take(path, rate=RATE):
    audio, content = decode(str(path), 0, None, rate)
    found = content, len(audio.samples), False, sketch(audio.samples, SKETCH_SIZE).tobytes()
    source = Source(str(path), 0, None, path.name, str(path), *found)
    return Take(path.name, "", "", "", None, Clip.whole(source))


@pytest.mark.parametrize("noise", [0.005, 0.02, 0.035])
def test_one_tune_in_separate_draws_of_noise_is_no_leak(tmp_path, noise):
    times, rng = np.arange(2 * RATE) / RATE, np.random.default_rng(0)
    tune = sum(np.sin(2 * np.pi * 137 * n * times) / n for n in range(1, 21))
    tune *= 0.3 * np.maximum(np.sin(2 * np.pi * 3 * times), 0)
    paths = [tmp_path / f"{n}.wav" for n in range(8)]
    for path in paths:
        soundfile.write(path, tune + rng.normal(0, noise, len(times)), RATE)
    assert not same_audio(map(take, paths[:4]), map(take, paths[4:]), RATE)


@pytest.mark.parametrize("rate", [8000, 16000])
def test_a_lossy_copy_of_a_short_word_is_found(corpora, tmp_path, rate):
    words = sorted((corpora / "fsdd/recordings").glob("*"))[::53][:40]
    for word in words:
        samples, stored_rate = soundfile.read(word)
        copy = soxr.resample(samples / 2, stored_rate, 16000)
        soundfile.write(tmp_path / f"{word.stem}.ogg", copy, 16000)
    copies = [take(path, rate) for path in tmp_path.iterdir()]
    found = same_audio([take(word, rate) for word in words], copies, rate)
    assert sorted((one.described, other.described) for one, other in found) == [
        (word.name, f"{word.stem}.ogg") for word in words
    ]
