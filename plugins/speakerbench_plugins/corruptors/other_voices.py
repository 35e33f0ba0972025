"""Speech of people who are neither enrolled nor tested."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

import speakerbench as sb
from speakerbench_plugins.corruptors.recordings import spread_over
from speakerbench_plugins.corruptors.snr import at_unit_power
from speakerbench_plugins.synthesiser import voices

MOST_VOICES = 32
_SYNTHETIC_WORDS = 7


def background_voices(
    background: Sequence[sb.Recording], sample_rate: int, seconds: float
) -> list[sb.Float32]:
    """Each speaker's equal share of so many seconds. No more recordings are read than fill it."""
    by_speaker: dict[str, list[sb.Recording]] = {}
    for recording in background:
        by_speaker.setdefault(recording.model, []).append(recording)
    speakers, speech = spread_over(list(by_speaker.values()), MOST_VOICES), []
    for recordings in speakers:
        share = round(seconds * sample_rate / len(speakers))
        voice = np.empty(0, np.float32)
        for recording in recordings:
            if len(voice) < share:
                more = recording.audio().resampled(sample_rate).samples[: share - len(voice)]
                voice = np.concatenate((voice, at_unit_power(more)))
        if len(voice) and np.ptp(voice):
            speech.append(voice)
    return speech


@lru_cache(maxsize=4)
def synthetic_voices(sample_rate: int) -> list[sb.Float32]:
    """A few seconds of each of `MOST_VOICES`."""
    spoken_rate, speech = 8000 if sample_rate <= 8000 else 16000, []
    # A spawned stream is never that of a speaker of the synthetic corpus, whatever its seed.
    for rng in np.random.default_rng(0).spawn(MOST_VOICES):
        voice, words = voices.Voice.drawn(rng), rng.choice(voices.WORDS, _SYNTHETIC_WORDS).tolist()
        spoken = voices.speak(voices.Script.timed(words, voice, spoken_rate, rng), voice, rng)
        speech.append(sb.Audio(spoken, spoken_rate).resampled(sample_rate).samples)
    return speech
