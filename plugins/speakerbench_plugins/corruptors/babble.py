"""Babble: several people talking at once.

A test condition of Hosseinzadeh and Krishnan, "On the Use of Complementary Spectral Features for
Speaker Recognition", 2008, doi:10.1155/2008/258184. How it is mixed is our choice.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Annotated, ClassVar, Literal

import numpy as np

import speakerbench as sb
from speakerbench_plugins.corruptors.other_voices import (
    MOST_VOICES,
    background_voices,
    synthetic_voices,
)
from speakerbench_plugins.corruptors.recordings import (
    DrawsOnRecordings,
    Portions,
    looped,
    read_starts,
    spread_over,
)
from speakerbench_plugins.corruptors.snr import Level, Snr, add_noise, at_unit_power
from speakerbench_plugins.file_identity import FileIdentity
from speakerbench_plugins.limits import Within

_TAPE_SECONDS = 150.0

_Tapes = list[sb.Float32]
"""Voices at equal power, end to end: the tape for probes, then that for enrolment."""


@dataclass(frozen=True, eq=False)
class Crowd:
    """Babble that has its voices. Each talker plays the tape from another place."""

    name: ClassVar[str] = "babble"
    snr: float | None
    level: Level
    talkers: int
    tape: sb.Float32
    enrolment_tape: sb.Float32
    tape_rate_hz: int

    def corrupt(self, audio: sb.Audio, rng: np.random.Generator) -> sb.Audio:
        tape = sb.Audio(self.tape, self.tape_rate_hz).resampled(audio.sample_rate).samples
        # Spaced round the tape, so that no two talkers are one voice in step with itself.
        turns = (np.arange(self.talkers) + rng.random(self.talkers) / 2) / self.talkers
        noise = np.zeros_like(audio.samples)
        for turn in (turns + rng.random()) % 1:
            noise += looped(tape, int(turn * len(tape)), len(noise))
        return add_noise(audio, noise, self.snr, self.level)

    def for_enrolment(self) -> sb.Corruptor:
        return replace(self, tape=self.enrolment_tape)


@dataclass(frozen=True)
class Babble(DrawsOnRecordings):
    """Add `talkers` people speaking at once, at `snr` dB (10 if left out).

    The voices come from `folder` or the free `set` if one is named, else from the corpus's
    background speakers, else from a synthesiser. The report says which.
    """

    name: ClassVar[str] = "babble"
    learns_from: ClassVar[str] = "background"
    snr: Snr = None
    level: Level = "file"
    talkers: Annotated[int, Within(1, 100)] = 6
    folder: Path | None = None
    set: str | None = None

    @property
    def draws_on(self) -> Sequence[Path] | Literal["background"]:
        return super().draws_on or "background"

    def fit(self, material: sb.Material) -> Crowd:
        rate = material.sample_rate
        if self._source:
            source = f"the folder '{self.folder.name}'" if self.folder else f"the set {self.set}"
            material.note(
                f"Babble is mixed from the recordings in {source}. They carry no speaker labels, "
                "so it is not checked that they hold no enrolled or test speaker."
            )
        elif speech := background_voices(material.background, rate, _TAPE_SECONDS):
            material.note(f"Babble is mixed from background speakers ({len(speech)} of them).")
            return self._crowd(_tapes(speech, rate), rate)
        else:
            material.note(
                "Babble is mixed from synthetic voices, as the corpus has no background speech."
            )
        return self._without_background(rate)

    def corrupt(self, audio: sb.Audio, rng: np.random.Generator) -> sb.Audio:
        return self._without_background(audio.sample_rate).corrupt(audio, rng)

    def for_enrolment(self) -> sb.Corruptor:
        return _EnrolmentBabble(self)

    def _without_background(self, rate: int) -> Crowd:
        tapes = _recorded_tapes(self._files, rate) if self._source else _synthetic_tapes(rate)
        return self._crowd(tapes, rate)

    def _crowd(self, tapes: _Tapes, rate: int) -> Crowd:
        return Crowd(self.snr, self.level, self.talkers, tapes[0], tapes[1], rate)


@dataclass(frozen=True)
class _EnrolmentBabble:
    name: ClassVar[str] = Babble.name
    babble: Babble

    def corrupt(self, audio: sb.Audio, rng: np.random.Generator) -> sb.Audio:
        crowd = self.babble._without_background(audio.sample_rate)
        return crowd.for_enrolment().corrupt(audio, rng)


def _tapes(speech: Sequence[sb.Float32], sample_rate: int) -> _Tapes:
    share = round(_TAPE_SECONDS * sample_rate / len(speech))
    portions = Portions.of([voice - voice.mean() for voice in speech], longest=share)
    sides = portions.probes, portions.enrolment
    return [np.concatenate([at_unit_power(voice) for voice in side]) for side in sides]


@lru_cache(maxsize=8)
def _recorded_tapes(files: tuple[FileIdentity, ...], sample_rate: int) -> _Tapes:
    return _tapes(read_starts(spread_over(files, MOST_VOICES), sample_rate), sample_rate)


@lru_cache(maxsize=4)
def _synthetic_tapes(sample_rate: int) -> _Tapes:
    return _tapes(synthetic_voices(sample_rate), sample_rate)


@sb.hookimpl
def speakerbench_corruptors() -> list[type[sb.Corruptor]]:
    return [Babble]
