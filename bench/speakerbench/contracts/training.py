"""What a method may learn from. No probe is ever among it."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from speakerbench.contracts.arrays import Float32
from speakerbench.contracts.audio import Audio
from speakerbench.contracts.features import Features


@dataclass(frozen=True, eq=False, kw_only=True)
class Recording:
    """An enrolment or background utterance. `audio()` loads it.

    `model` is the id of the model that it enrols, or a background speaker's name.
    """

    model: str
    session: str = ""
    text: str = ""
    audio: Callable[[], Audio] = field(repr=False)


@dataclass(frozen=True, eq=False, kw_only=True)
class Example(Recording):
    """A recording, before any enhancer, with this system's features: at least one row."""

    features: Features


@dataclass(frozen=True, eq=False, kw_only=True)
class Material:
    """What the optional `fit` step of a method sees. After an enhancer, the audio is enhanced."""

    enrolment: tuple[Recording, ...]
    background: tuple[Recording, ...]
    sample_rate: int
    rng: np.random.Generator
    note: Callable[[str], None]
    """Adds a sentence to the report."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Training:
    """What a classifier learns from. Each of `models` has at least one example in `enrolment`."""

    models: tuple[str, ...]
    enrolment: tuple[Example, ...]
    background: tuple[Example, ...]
    rng: np.random.Generator
    note: Callable[[str], None]
    """Adds a sentence to the report."""
    front_end: Callable[[Audio], Features]
    """This system's enhancer, VAD and features, for a classifier that augments its enrolment."""
    diagnostics: dict[str, float] = field(default_factory=dict)
    """Numbers put here, such as the accuracy on the training set, are stored with each cell."""

    def by_model(self) -> list[list[Example]]:
        """The enrolment of each model, in the order of `models`."""
        groups: dict[str, list[Example]] = {model: [] for model in self.models}
        for example in self.enrolment:
            groups[example.model].append(example)
        return list(groups.values())

    def vectors_by_model(self) -> list[Float32]:
        """Each model's enrolment vectors in one matrix, in the order of `models`."""
        return [
            np.concatenate([example.features.vectors for example in examples])
            for examples in self.by_model()
        ]
