"""Seeded source-filter voices that say made-up words. Every value here is our own choice."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

import speakerbench as sb

WORDS = (
    "sama", "nilo", "fuke", "mesu", "lati", "kone", "timu",
    "sole", "nafi", "muka", "lefo", "kisa", "tono",
)  # fmt: skip

# Seconds, voicing, hiss, the hiss's centre, and the first three formants of a long vocal tract.
_PHONES = {
    " ": (0.0, 0.0, 0.0, 0, 500, 1500, 2500),
    "a": (0.15, 1.0, 0.0, 3000, 720, 1200, 2500),
    "e": (0.14, 0.9, 0.0, 3000, 500, 1800, 2500),
    "i": (0.13, 0.9, 0.0, 3000, 310, 2150, 2850),
    "o": (0.15, 0.9, 0.0, 3000, 500, 900, 2450),
    "u": (0.13, 0.9, 0.0, 3000, 330, 850, 2300),
    "m": (0.07, 0.45, 0.0, 3000, 260, 1000, 2200),
    "n": (0.07, 0.45, 0.0, 3000, 260, 1500, 2600),
    "l": (0.06, 0.6, 0.0, 3000, 360, 1150, 2750),
    "s": (0.09, 0.0, 1.0, 4500, 350, 1600, 2600),
    "f": (0.08, 0.0, 0.5, 2600, 350, 1100, 2300),
    "t": (0.04, 0.0, 0.9, 3300, 350, 1700, 2600),
    "k": (0.05, 0.0, 0.9, 1800, 330, 1900, 2300),
}
_ROW_OF = {phone: row for row, phone in enumerate(_PHONES)}
_TABLE = np.array(list(_PHONES.values()))
_HIGHER_FORMANTS_HZ = np.array([3350.0, 4400, 5400, 6400, 7400])
_BANDWIDTHS_HZ = np.array([80.0, 100, 150, 260, 400, 700, 1200, 2000])
_HISS_RMS = 0.12
_PAUSE_SECONDS = (0.06, 0.35)
_TRAITS = 10


@dataclass(frozen=True, eq=False)
class Voice:
    """A point in a space of voices, in which a population has a standard normal spread.

    The `traits` are size, pitch, tract length, damping, open quotient, skew, tilt, breath, jitter
    and tempo. `accent` moves each formant of each phone.
    """

    traits: sb.Float64
    accent: sb.Float64

    @classmethod
    def drawn(cls, rng: np.random.Generator) -> "Voice":
        shape = (len(_PHONES), len(_BANDWIDTHS_HZ))
        accent = 0.8 * rng.standard_normal(shape) + 0.6 * rng.standard_normal(shape[1])
        return cls(rng.standard_normal(_TRAITS), accent)

    def varied(self, spread: float, rng: np.random.Generator) -> "Voice":
        """The same person on another occasion, moved by `spread` of the population's spread."""
        other = Voice.drawn(rng)
        # A vocal tract keeps its length from day to day better than a voice keeps its pitch.
        change = other.traits * (0, 1, 0.5, 1, 1, 1, 1, 1, 1, 1)
        return Voice(self.traits + spread * change, self.accent + spread * other.accent)


@dataclass(frozen=True, eq=False)
class Script:
    """Phones, as rows of the table above, with their lengths in samples."""

    phones: sb.Indices
    lengths: sb.Indices
    sample_rate: int

    @classmethod
    def timed(
        cls, words: Sequence[str], voice: Voice, sample_rate: int, rng: np.random.Generator
    ) -> "Script":
        """The words at this voice's tempo, with a pause before, between and after them."""
        phones = np.array([_ROW_OF[phone] for phone in f" {' '.join(words)} "], np.intp)
        stretch = np.exp(0.08 * voice.traits[9] + 0.12 * rng.standard_normal(len(phones)))
        pauses = rng.uniform(*_PAUSE_SECONDS, len(phones))
        seconds = np.where(phones == _ROW_OF[" "], pauses, _TABLE[phones, 0] * stretch)
        return cls(phones, (seconds * sample_rate).astype(np.intp), sample_rate)

    @property
    def samples(self) -> int:
        return int(self.lengths.sum())

    @property
    def speech(self) -> sb.Segments:
        """The words. Outside them, `speak` gives exact zeros."""
        ends, pause = self.lengths.cumsum(), self.phones == _ROW_OF[" "]
        bounds = np.column_stack((ends[pause][:-1], (ends - self.lengths)[pause][1:]))
        return sb.Segments(bounds / self.sample_rate)


def speak(script: Script, voice: Voice, rng: np.random.Generator) -> sb.Float32:
    """The script in this voice, with a mean square near 1. No two utterances are alike."""
    from speakerbench_plugins.synthesiser.vocal_tract import articulate

    damping, opening, skew, tilt, breath, jitter = voice.traits[3:9].tolist()
    glottis = (
        0.6 + 0.25 * float(np.tanh(opening / 2)),
        0.5 + 0.5 * float(np.tanh(skew / 2)),
        2000 * 1.4**tilt,
        0.06 * 1.5**breath,
        0.02 * 1.4**jitter,
    )
    formants = min(len(_BANDWIDTHS_HZ), script.sample_rate // 2000)
    voiced, hiss = articulate(
        script.lengths,
        _targets(script, voice, formants, rng),
        _BANDWIDTHS_HZ[:formants] * 1.15**damping,
        glottis,
        2 * rng.random(script.samples, np.float32) - 1,
        script.sample_rate,
    )
    speech: sb.Float32 = _at_rms(voiced, 1.0) + _at_rms(hiss, _HISS_RMS)
    return speech


def _targets(script: Script, voice: Voice, formants: int, rng: np.random.Generator) -> sb.Float64:
    count, phones = len(script.phones), _TABLE[script.phones]
    size, pitch, tract = np.tanh(2 * voice.traits[0]), voice.traits[1], voice.traits[2]
    shortness = 1.07 * np.exp(0.06 * size + 0.03 * tract)
    declination = np.linspace(0.08, -0.08, count)
    pitch_hz = 155 * np.exp(0.27 * size + 0.1 * pitch + declination + rng.normal(0, 0.05, count))
    formants_hz = np.hstack((phones[:, 4:], np.tile(_HIGHER_FORMANTS_HZ, (count, 1))))
    formants_hz *= np.exp(
        0.03 * voice.accent[script.phones] + rng.normal(0, 0.025, formants_hz.shape)
    )
    stress = np.exp(rng.normal(0, 0.2, (count, 1)))
    return np.column_stack(
        (
            phones[:, 1:3] * stress,
            phones[:, 3] * shortness,
            pitch_hz,
            formants_hz[:, :formants] * shortness,
        )
    )


def _at_rms(samples: sb.Float32, rms: float) -> sb.Float32:
    with np.errstate():
        # Older NumPy sums a buffer at a time. That rounds differently, and a gate refuses audio
        # that differs from its baseline's by one bit. Leaving the block restores the size.
        np.setbufsize(2**23)
        power = np.square(samples).mean()
    return samples * np.float32(rms / (np.sqrt(power) or 1.0))
