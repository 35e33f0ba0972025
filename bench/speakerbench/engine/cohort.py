"""The background speakers as impostors: each is a model for probes, and a probe for models."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from speakerbench.contracts.features import Features
from speakerbench.contracts.training import Example


@dataclass(frozen=True)
class Impostors:
    speakers: tuple[str, ...]
    enrolment: tuple[Example, ...]
    probes: tuple[Features, ...]
    """One for each speaker."""

    @classmethod
    def of(cls, background: Sequence[Example]) -> "Impostors":
        """With embeddings, a speaker is their mean embedding in both parts.

        With frames, all their speech enrols, and their utterance of median length is the probe.
        """
        by_speaker: dict[str, list[Example]] = {}
        for example in background:
            by_speaker.setdefault(example.model, []).append(example)
        speakers = tuple(sorted(by_speaker))
        groups = [by_speaker[speaker] for speaker in speakers]
        # A long recording may have an embedding for each of its parts.
        if 2 * sum(len(example.features) == 1 for example in background) > len(background):
            means = tuple(map(_mean, groups))
            return cls(speakers, means, tuple(example.features for example in means))
        by_length = (sorted((each.features for each in group), key=len) for group in groups)
        return cls(speakers, tuple(background), tuple(own[len(own) // 2] for own in by_length))


def _mean(examples: list[Example]) -> Example:
    vectors = np.concatenate([example.features.vectors for example in examples])
    mean = vectors.mean(axis=0, dtype=np.float64, keepdims=True)
    return replace(examples[0], features=Features(mean, examples[0].features.times[:1]))
