"""Keeps digital silence, such as padding or a gap in a stream, out of a detector's noise floor."""

import math
from collections.abc import Callable

import numpy as np

import speakerbench as sb
from speakerbench_plugins.kernels.jit import kernel

# Longer than a lost packet or two.
_SHORTEST_SECONDS = 0.06
# Of the RMS: under one step of 16 bits, and over the rounding that resampling leaves.
_TOLERANCE = 1e-5
# Longer than a closure or a weak consonant.
_PAUSE_SECONDS = 0.3
_LEAST_SHARE_IN_PAUSES = 0.1


def around_silence(audio: sb.Audio, detect: Callable[[sb.Audio], sb.Segments]) -> sb.Segments:
    """What `detect` finds in the audio once its digital silence is cut out.

    The silence stays where it is the only quiet that the audio has: between words with no pauses
    of their own, or around a steady sound.
    """
    rate, sounds = audio.sample_rate, _sounds_of(audio)
    lengths = sounds[:, 1] - sounds[:, 0]
    if lengths.sum() in (0, len(audio.samples)):
        return detect(audio)
    parts = [audio.samples[start:end] for start, end in sounds]
    joined = audio.memo(__name__, lambda: audio.with_samples(np.concatenate(parts)))
    found = detect(joined).bounds * rate
    speech, paused = [], 0.0
    for (start, _), end, length in zip(sounds, lengths.cumsum(), lengths, strict=True):
        inside = (found - (end - length)).clip(0, length)
        speech.append((start + inside) / rate)
        pauses = np.diff(np.r_[0, inside.ravel(), length])[::2]
        paused += pauses[pauses >= _PAUSE_SECONDS * rate].sum()
    has_own_floor = len(sounds) == 1 or paused >= _LEAST_SHARE_IN_PAUSES * lengths.sum()
    return sb.Segments(np.concatenate(speech)) if len(found) and has_own_floor else detect(audio)


def sounding(audio: sb.Audio) -> sb.Segments:
    """All of the audio but its digital silence."""
    return sb.Segments(_sounds_of(audio) / audio.sample_rate)


def _sounds_of(audio: sb.Audio) -> sb.Indices:
    """The half-open stretches between runs of equal samples.

    Equal, and not zero, since removing a DC offset moves the zeros.
    """
    sparse, shortest = audio.samples[::7], max(2, round(_SHORTEST_SECONDS * audio.sample_rate))
    tolerance = _TOLERANCE * math.sqrt(np.square(sparse).sum() / max(1, len(sparse)))
    sounds = np.empty((len(audio.samples) // shortest + 1, 2), np.intp)
    return sounds[: _find_sounds(audio.samples, shortest, tolerance, sounds)]


@kernel
def _find_sounds(samples: sb.Float32, shortest: int, tolerance: float, sounds: sb.Indices) -> int:
    count, step = len(samples), shortest // 2
    found = start = place = 0
    while place < count:
        first, end = place, place + 1
        while first > start and abs(samples[first - 1] - samples[place]) <= tolerance:
            first -= 1
        while end < count and abs(samples[end] - samples[place]) <= tolerance:
            end += 1
        if end - first >= shortest:
            sounds[found, 0], sounds[found, 1] = start, first
            found += first > start
            start = end
        place = max(end, place + step)
    sounds[found, 0], sounds[found, 1] = start, count
    return found + (count > start)
