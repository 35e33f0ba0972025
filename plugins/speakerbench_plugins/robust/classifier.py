"""The `robust` system's classifier: three scores, learnt from augmented enrolment.

The design is ours. `supervectors.py` and `network.py` credit the ideas that it borrows.
"""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated, ClassVar

import numpy as np

import speakerbench as sb
from speakerbench_plugins.limits import Bounded, Within
from speakerbench_plugins.robust.features import CEPSTRAL_COLUMNS, MFCC_COLUMNS

if TYPE_CHECKING:
    from speakerbench_plugins.robust.augmented_features import AugmentedFeatures, Scaling
    from speakerbench_plugins.robust.clean_mixtures import CleanMixtures
    from speakerbench_plugins.robust.network import FrameNetwork
    from speakerbench_plugins.robust.supervectors import Supervectors

_CALIBRATION_VERSIONS = 200


@dataclass(frozen=True, eq=False)
class CosineScorer:
    """Cosines between a probe and the `speakers`, whose common length sets the scores' scale."""

    space: "Supervectors | FrameNetwork"
    speakers: sb.Float32

    @classmethod
    def calibrated(
        cls,
        space: "Supervectors | FrameNetwork",
        speakers: sb.Float32,
        augmented: "AugmentedFeatures",
    ) -> "CosineScorer":
        """A scorer whose scores deviate by 1 in training, so that two weigh alike in a sum."""
        speakers = _unit(speakers)
        chosen = range(0, len(augmented), max(1, len(augmented) // _CALIBRATION_VERSIONS))
        probes = _unit(np.array([space.embed(augmented[version]) for version in chosen]))
        return cls(space, speakers / (float((probes @ speakers.T).std()) or 1.0))

    def score(self, vectors: sb.Float32, models: sb.Indices) -> sb.Float64:
        listed = self.speakers if len(models) == len(self.speakers) else self.speakers[models]
        # One product a row, so that a score does not depend on which others are asked for.
        return np.asarray(np.vecdot(listed, _unit(self.space.embed(vectors))), np.float64)


@dataclass(frozen=True, eq=False)
class SummedScores:
    learnt_from_enrolment: ClassVar[bool] = True
    scaling: "Scaling"
    parts: "tuple[CosineScorer | CleanMixtures, ...]"

    def score(self, probe: sb.Features, models: sb.Indices) -> sb.Float64:
        vectors = self.scaling.apply(probe.vectors)
        return np.asarray(np.sum([part.score(vectors, models) for part in self.parts], axis=0))


@dataclass(frozen=True)
class RobustClassifier(Bounded):
    """Mixtures and a small network, trained with data augmentation. Part of `robust`.

    Each recording gets `copies` copies, with synthetic `noise` and `sessions` (microphone, room and
    speed). Three scores are added. The `mixture` has `components` Gaussians on a frame's first
    `mixture_columns` values, and discounts `nuisance` directions. The `network` has two layers of
    `width` units and learns for `steps` batches at most; `whiten` discounts its nuisance. Each
    speaker's clean mixture sees the last `clean_columns` values, and counts by `clean_weight`.
    """

    name: ClassVar[str] = "robust"
    # Two parts learn to tell the enrolled speakers apart, so each score depends on them all.
    scores: ClassVar[sb.ScoreKind] = "raw"
    copies: Annotated[int, Within(0, 256)] = 16
    noise: bool = True
    sessions: bool = True
    mixture: bool = True
    components: Annotated[int, Within(1, 2048)] = 128
    mixture_columns: Annotated[int, Within(1, 2048)] = CEPSTRAL_COLUMNS
    nuisance: Annotated[int, Within(0, 256)] = 60
    network: bool = True
    width: Annotated[int, Within(1, 2048)] = 256
    steps: Annotated[int, Within(1, 1e6)] = 1800
    whiten: bool = True
    clean_weight: Annotated[float, Within(0, 1000)] = 2.0
    clean_columns: Annotated[int, Within(1, 2048)] = MFCC_COLUMNS

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (self.mixture or self.network or self.clean_weight):
            raise ValueError("mixture, network and clean_weight are all off: keep one")

    @property
    def met(self) -> tuple[str, ...]:
        """The corruptors that its synthetic copies resemble."""
        noises = ("awgn", "pink") if self.copies and self.noise else ()
        channels = ("reverb", "telephone") if self.copies and self.sessions else ()
        return noises + channels

    def train(self, training: sb.Training) -> SummedScores:
        from speakerbench_plugins.robust.augmented_features import Scaling
        from speakerbench_plugins.robust.clean_mixtures import learn_clean_mixtures
        from speakerbench_plugins.robust.network import learn_network

        # A stream each, so that switching one part off leaves the others as they were.
        copy_rng, mixture_rng, network_rng, clean_rng = map(
            np.random.default_rng, training.rng.integers(2**63, size=4)
        )
        scaling = Scaling.of(training.enrolment)
        augmented = self._augmented(training, scaling, copy_rng)
        width = len(scaling.centre)
        has_frames = any(len(example.features) > 1 for example in training.enrolment)
        parts: list[CosineScorer | CleanMixtures] = []
        if self.mixture:
            columns = self.mixture_columns if has_frames else width
            parts.append(self._mixture(training, augmented, columns, mixture_rng))
        if self.network:
            network = learn_network(augmented, self.width, self.steps, self.whiten, network_rng)
            parts.append(CosineScorer.calibrated(*network, augmented))
        if self.clean_weight and has_frames:
            if self.clean_columns < width:
                training.note(
                    f"The clean mixtures see the last {self.clean_columns} of {width} features."
                )
            parts.append(
                learn_clean_mixtures(
                    training, scaling, augmented, self.clean_columns, self.clean_weight, clean_rng
                )
            )
        if not parts:
            raise sb.NotApplicable("the clean mixtures need frames, not one vector an utterance")
        return SummedScores(scaling, tuple(parts))

    def _augmented(
        self, training: sb.Training, scaling: "Scaling", rng: np.random.Generator
    ) -> "AugmentedFeatures":
        from speakerbench_plugins.robust.augmentation import augmented_copies
        from speakerbench_plugins.robust.augmented_features import gather

        copies = self.copies if self.met else 0
        copier = partial(augmented_copies, rng=rng, sessions=self.sessions, noise=self.noise)
        augmented = gather(training, scaling, copies, copier)
        if augmented.copies < copies:
            training.note(
                f"To bound memory, each recording has {augmented.copies} of {copies} copies."
            )
        return augmented

    def _mixture(
        self,
        training: sb.Training,
        augmented: "AugmentedFeatures",
        columns: int,
        rng: np.random.Generator,
    ) -> CosineScorer:
        from speakerbench_plugins.robust.supervectors import learn_supervectors

        space, speakers = learn_supervectors(
            augmented, columns, self.components, self.nuisance, rng
        )
        if columns < (width := augmented.rows.shape[1]):
            training.note(f"The mixture sees the first {columns} of {width} features.")
        if (found := len(space.background.weights)) < self.components:
            training.note(
                f"Too few vectors for {self.components} components: the mixture has {found}."
            )
        return CosineScorer.calibrated(space, speakers, augmented)


def _unit(vectors: sb.Float32) -> sb.Float32:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.maximum(lengths, 1e-20), np.float32)


@sb.hookimpl
def speakerbench_classifiers() -> list[type[sb.Classifier]]:
    return [RobustClassifier]
