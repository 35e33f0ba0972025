"""The `robust` system's classifier: two embeddings learnt from varied copies of the enrolment.

The design is ours. `dsp/supervectors.py` and `dsp/network.py` credit the ideas in its two halves.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np

import speakerbench as sb
from speakerbench_plugins.features.robust import CEPSTRAL_COLUMNS
from speakerbench_plugins.limits import require_within

if TYPE_CHECKING:
    from speakerbench_plugins.dsp.network import Network
    from speakerbench_plugins.dsp.supervectors import Supervectors
    from speakerbench_plugins.dsp.takes import Scaling, Takes

_CALIBRATION_TAKES = 200


@dataclass(frozen=True, eq=False)
class Matcher:
    """Cosines between a probe and the `speakers`, whose common length sets the scores' scale."""

    space: Supervectors | Network
    speakers: sb.Float32

    @classmethod
    def calibrated(
        cls, space: Supervectors | Network, speakers: sb.Float32, takes: Takes
    ) -> Matcher:
        """A matcher whose scores deviate by 1 on the takes, so that two weigh alike in a sum."""
        speakers = _unit(speakers)
        chosen = range(0, len(takes), max(1, len(takes) // _CALIBRATION_TAKES))
        probes = _unit(np.array([space.embed(takes[take]) for take in chosen]))
        return cls(space, speakers / (float((probes @ speakers.T).std()) or 1.0))

    def score(self, vectors: sb.Float32, models: sb.Indices) -> sb.Float64:
        listed = self.speakers if len(models) == len(self.speakers) else self.speakers[models]
        # One product a row, so that a score does not depend on which others are asked for.
        return np.asarray(np.vecdot(listed, _unit(self.space.embed(vectors))), np.float64)


@dataclass(frozen=True, eq=False)
class FusedMatchers:
    scaling: Scaling
    matchers: tuple[Matcher, ...]

    def score(self, probe: sb.Features, models: sb.Indices) -> sb.Float64:
        vectors = self.scaling.apply(probe.vectors)
        return np.asarray(np.mean([each.score(vectors, models) for each in self.matchers], axis=0))


@dataclass(frozen=True)
class RobustClassifier:
    """A mixture and a small network, both taught on noisy copies of enrolment. Part of `robust`.

    Each recording gets `copies` copies, with synthetic `noise` and `sessions` (microphone, room and
    speed). The mixture has `components` Gaussians on a frame's first `mixture_columns` values, and
    discounts `nuisance` directions. The network has two layers of `width` units and learns for
    `steps` batches at most; `whiten` discounts its nuisance. `parts` picks either or both.
    """

    name: ClassVar[str] = "robust"
    # Both halves learn to tell the enrolled speakers apart, so each score depends on them all.
    scores: ClassVar[sb.ScoreKind] = "raw"
    copies: int = 16
    noise: bool = True
    sessions: bool = True
    parts: Literal["both", "mixture", "network"] = "both"
    components: int = 128
    mixture_columns: int = CEPSTRAL_COLUMNS
    nuisance: int = 60
    width: int = 256
    steps: int = 1800
    whiten: bool = True

    def __post_init__(self) -> None:
        require_within(self, 0, 256, "copies", "nuisance")
        require_within(self, 1, 2048, "components", "mixture_columns", "width")
        require_within(self, 1, 1e6, "steps")
        if self.parts not in ("both", "mixture", "network"):
            raise ValueError(f'parts must be "both", "mixture" or "network", not {self.parts!r}')

    @property
    def met(self) -> tuple[str, ...]:
        """The corruptors that its synthetic copies resemble."""
        noises = ("awgn", "pink") if self.copies and self.noise else ()
        channels = ("reverb", "telephone") if self.copies and self.sessions else ()
        return noises + channels

    def train(self, training: sb.Training) -> FusedMatchers:
        from speakerbench_plugins.dsp.network import learn_network
        from speakerbench_plugins.dsp.supervectors import learn_supervectors
        from speakerbench_plugins.dsp.takes import Scaling

        # A stream each, so that switching one half off leaves the other as it was.
        copy_rng, mixture_rng, network_rng = map(
            np.random.default_rng, training.rng.integers(2**63, size=3)
        )
        scaling = Scaling.of(training.enrolment)
        takes = self._takes(training, scaling, copy_rng)
        matchers = []
        if self.parts != "network":
            columns = self._columns(training)
            mixture = learn_supervectors(
                takes, columns, self.components, self.nuisance, mixture_rng
            )
            if (found := len(mixture[0].background.weights)) < self.components:
                training.note(
                    f"Too few vectors for {self.components} components: the mixture has {found}."
                )
            matchers.append(Matcher.calibrated(*mixture, takes))
        if self.parts != "mixture":
            network = learn_network(takes, self.width, self.steps, self.whiten, network_rng)
            matchers.append(Matcher.calibrated(*network, takes))
        return FusedMatchers(scaling, tuple(matchers))

    def _takes(self, training: sb.Training, scaling: Scaling, rng: np.random.Generator) -> Takes:
        from speakerbench_plugins.dsp.augmentation import varied_copies
        from speakerbench_plugins.dsp.takes import gather

        copies = self.copies if self.met else 0
        copier = partial(varied_copies, rng=rng, sessions=self.sessions, noise=self.noise)
        takes = gather(training, scaling, copies, copier)
        if takes.copies < copies:
            training.note(f"To bound memory, each recording has {takes.copies} of {copies} copies.")
        return takes

    def _columns(self, training: sb.Training) -> int:
        """How many columns the mixture sees. A vector for a whole utterance is never cut."""
        width = int(training.enrolment[0].features.vectors.shape[1])
        if width <= self.mixture_columns or all(len(e.features) == 1 for e in training.enrolment):
            return width
        training.note(f"The mixture sees the first {self.mixture_columns} of {width} features.")
        return self.mixture_columns


def _unit(vectors: sb.Float32) -> sb.Float32:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-20), np.float32)


@sb.hookimpl
def speakerbench_classifiers() -> list[type[sb.Classifier]]:
    return [RobustClassifier]
