"""What a method may learn from. No probe is ever among it."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from speakerbench.contracts.arrays import Float32
from speakerbench.contracts.audio import Audio
from speakerbench.contracts.features import Features


@dataclass(frozen=True, eq=False, kw_only=True)
class Recording:
    """An enrolment or background utterance that a method may learn from."""

    model: str
    """The id of the model that it enrols, or a background speaker's name."""
    session: str = ""
    """Its session. Empty if the corpus gives none."""
    text: str = ""
    """What is said. Empty if the corpus does not say."""
    audio: Callable[[], Audio] = field(repr=False)
    """Call this, as `recording.audio()`, to load the audio."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Example(Recording):
    """A recording with its features. Its `audio()` is from before any enhancer."""

    features: Features
    """This system's features of it. They have at least one row."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Material:
    """What the optional `fit` of a method learns from. After an enhancer, the audio is enhanced."""

    enrolment: tuple[Recording, ...]
    """The enrolled speakers' recordings. Empty if the method's `learns_from` is "background"."""
    background: tuple[Recording, ...]
    """The background speakers' recordings. There may be none."""
    sample_rate: int
    """The sample rate of the audio, in hertz."""
    rng: np.random.Generator
    """The seeded source of all the method's random numbers."""
    note: Callable[[str], None]
    """Adds a sentence to the report."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Training:
    """What a classifier learns from. It never holds a probe."""

    models: tuple[str, ...]
    """The ids of the enrolled models. Each has at least one example in `enrolment`."""
    enrolment: tuple[Example, ...]
    """The enrolled speakers' utterances."""
    background: tuple[Example, ...]
    """The background speakers' utterances. There may be none."""
    rng: np.random.Generator
    """The seeded source of all the classifier's random numbers."""
    note: Callable[[str], None]
    """Adds a sentence to the report."""
    front_end: Callable[[Audio], Features]
    """This system's enhancer, VAD and features, for a classifier that augments its enrolment."""
    diagnostics: dict[str, float] = field(default_factory=dict)
    """Numbers put here, such as the accuracy on the training set, are stored with each cell."""

    def by_model(self) -> list[list[Example]]:
        """Return the enrolment examples of each model, in the order of `models`."""
        groups: dict[str, list[Example]] = {model: [] for model in self.models}
        for example in self.enrolment:
            groups[example.model].append(example)
        return list(groups.values())

    def vectors_by_model(self) -> list[Float32]:
        """Return each model's enrolment vectors as one matrix, in the order of `models`."""
        return [
            np.concatenate([example.features.vectors for example in examples])
            for examples in self.by_model()
        ]
