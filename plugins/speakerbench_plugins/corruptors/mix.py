"""Several noises in equal parts at one total SNR.

Hosseinzadeh and Krishnan mix babble and white noise so in "On the Use of Complementary Spectral
Features for Speaker Recognition", 2008, doi:10.1155/2008/258184.
"""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

import speakerbench as sb
from speakerbench_plugins.corruptors.snr import Level, Snr, add_noise, at_unit_power
from speakerbench_plugins.limits import Bounded


@dataclass(frozen=True)
class _Blend(Bounded):
    """A mix whose parts are no longer as the user gave them, so they are not checked again."""

    name: ClassVar[str] = "mix"
    parts: tuple[sb.Corruptor, ...]
    snr: Snr = None
    level: Level = "file"

    def corrupt(self, audio: sb.Audio, rng: np.random.Generator) -> sb.Audio:
        noise = np.zeros_like(audio.samples)
        for part in self.parts:
            noise += at_unit_power(part.corrupt(audio, rng).samples - audio.samples)
        return add_noise(audio, noise, self.snr, self.level)

    def for_enrolment(self) -> sb.Corruptor:
        parts = (p.for_enrolment() if hasattr(p, "for_enrolment") else p for p in self.parts)
        return _Blend(tuple(parts), self.snr, self.level)


@dataclass(frozen=True)
class Mix(_Blend):
    """Add several noises in equal parts, at a total of `snr` dB (10 if left out).

    As in `mix(babble,awgn,snr=20)`. A part is any additive noise that has an `snr`.
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.parts:
            raise ValueError("name the noises, as in mix(babble,awgn,snr=10)")
        for part in self.parts:
            if not hasattr(part, "snr"):
                raise ValueError(f"{part.name} is not a noise. Chain it: mix(...)+{part.name}")
            for shared in ("snr", "level"):
                usual = getattr(type(part), shared, getattr(part, shared, None))
                if getattr(part, shared, None) != usual:
                    raise ValueError(f"the parts are equal: give {shared} to mix, not {part.name}")

    @property
    def learns_from(self) -> str:
        learners = [part for part in self.parts if hasattr(part, "fit")]
        apart = all(getattr(part, "learns_from", "") == "background" for part in learners)
        return "background" if apart else "enrolment"

    def check(self) -> None:
        faults: list[str] = []
        for part in self.parts:
            try:
                if hasattr(part, "check"):
                    part.check()
            except sb.InputError as error:
                faults += error.args
        if faults:
            raise sb.InputError(*faults)

    def fit(self, material: sb.Material) -> sb.Corruptor:
        return _Blend(tuple(_fitted(part, material) for part in self.parts), self.snr, self.level)


def _fitted(part: sb.Corruptor, material: sb.Material) -> sb.Corruptor:
    if not hasattr(part, "fit"):
        return part
    if getattr(part, "learns_from", "") == "background":
        material = replace(material, enrolment=())
    fitted: sb.Corruptor = part.fit(material)
    return fitted


@sb.hookimpl
def speakerbench_corruptors() -> list[type[sb.Corruptor]]:
    return [Mix]
