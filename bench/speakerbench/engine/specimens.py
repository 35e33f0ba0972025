"""Small, seeded inputs for `check-plugin` and the cache's check: crude voices, awkward cases."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from speakerbench.contracts.arrays import Float64
from speakerbench.contracts.audio import Audio
from speakerbench.contracts.features import Features
from speakerbench.contracts.spectrum import Framing
from speakerbench.contracts.training import Example, Material, Recording, Training

RATE = 8000
OTHER_RATES = (16_000, 44_100)
SPEAKERS = range(4)
BACKGROUND_SPEAKERS = range(4, 10)
ENROLMENT_TAKES = range(3)
UNHEARD_TAKE = 3
_SECONDS = 2
_BANDS = 12


def voice(speaker: int, take: int, sample_rate: int = RATE) -> Audio:
    """Three vowels between pauses, over faint hiss. Speakers differ in pitch and formants."""
    # A copy, since a method under test may write into it.
    return Audio(_vowels(speaker, take).astype(np.float32), RATE).resampled(sample_rate)


@cache
def _vowels(speaker: int, take: int) -> Float64:
    rng = np.random.default_rng((speaker, take))
    seconds = np.arange(_SECONDS * RATE) / RATE
    pitch_hz = (100 + 17 * speaker) * (1 + 0.03 * np.sin(5 * seconds + rng.uniform(0, 6)))
    pulses = np.diff(np.floor(np.cumsum(pitch_hz) / RATE), prepend=0)
    hertz = np.fft.rfftfreq(len(seconds), 1 / RATE)
    formants_hz = np.array([[400], [1100], [2200]]) * (1 + 0.15 * (speaker * 3 % 10) ** 0.7)
    formants_hz *= rng.uniform(0.99, 1.01, (3, 1))
    tract = (1 / (1 + 1j * (hertz - formants_hz) / 60)).sum(axis=0)
    loudness = np.sin(3 * np.pi * np.clip((seconds - 0.2) / 1.6, 0, 1)) ** 2
    samples = np.fft.irfft(np.fft.rfft(pulses) * tract) * loudness
    samples = 0.4 * samples / np.abs(samples).max() + 0.001 * rng.standard_normal(len(samples))
    centred: Float64 = samples - samples.mean()
    return centred


def varied(sample_rate: int) -> Audio:
    """Two voices that swell from 40 dB down, so that a moved threshold moves some decision."""
    samples = np.concatenate([_vowels(speaker, UNHEARD_TAKE) for speaker in (0, 3)])
    return Audio(samples * np.geomspace(0.01, 1, len(samples)), RATE).resampled(sample_rate)


def silences() -> dict[str, Audio]:
    samples = voice(0, UNHEARD_TAKE).samples
    seconds = np.arange(len(samples)) / RATE
    return {
        "all zeros": Audio(np.zeros(RATE), RATE),
        "a constant": Audio(np.full(RATE, 0.25), RATE),
        "speech with runs of zeros": Audio(samples * (seconds % 0.5 < 0.3), RATE),
        "very quiet speech": Audio(samples * 1e-5, RATE),
        "a square wave": Audio(np.where(np.arange(RATE) % 80 < 40, 1, -1), RATE),
    }


def snippets() -> dict[str, Audio]:
    samples = voice(0, UNHEARD_TAKE).samples[RATE:]
    return {f"{ms} ms of audio": Audio(samples[: ms * RATE // 1000], RATE) for ms in (1, 10, 35)}


def recordings(speakers: range, sample_rate: int) -> tuple[Recording, ...]:
    return tuple(
        Recording(
            model=f"speaker{speaker}",
            session=f"session{take}",
            audio=partial(voice, speaker, take, sample_rate),
        )
        for speaker in speakers
        for take in ENROLMENT_TAKES
    )


def material(sample_rate: int, with_enrolment: bool) -> Material:
    return Material(
        enrolment=recordings(SPEAKERS, sample_rate) if with_enrolment else (),
        background=recordings(BACKGROUND_SPEAKERS, sample_rate),
        sample_rate=sample_rate,
        rng=np.random.default_rng(0),
        note=lambda sentence: None,
    )


def front_end(audio: Audio) -> Features:
    """The log power in equal bands up to 4 kHz, for the louder half of the frames."""
    spectrum = audio.spectrum(Framing())
    if not len(spectrum.times):
        return Features.empty()
    edges = spectrum.frequencies.searchsorted(np.linspace(0, RATE / 2, _BANDS + 1))
    power = np.add.reduceat(spectrum.power[:, : edges[-1]], edges[:-1], axis=1)
    total = power.sum(axis=1)
    loud = total >= np.median(total)
    return Features(np.log(power[loud] + 1e-10), spectrum.times[loud])


def training(
    extract: Callable[[Audio], Features] = front_end, rate: int = RATE, background: bool = True
) -> Training:
    def examples(speakers: range) -> tuple[Example, ...]:
        return tuple(
            Example(model=r.model, session=r.session, audio=r.audio, features=extract(r.audio()))
            for r in recordings(speakers, rate)
        )

    enrolment = examples(SPEAKERS)
    return Training(
        models=tuple(dict.fromkeys(example.model for example in enrolment)),
        enrolment=enrolment,
        background=examples(BACKGROUND_SPEAKERS) if background else (),
        rng=np.random.default_rng(0),
        note=lambda sentence: None,
        front_end=extract,
    )
