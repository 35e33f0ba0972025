"""A mixture for each speaker's clean speech, whose score ignores the frames that noise spoils."""

from dataclasses import dataclass

import numpy as np

import speakerbench as sb
from speakerbench_plugins.models.mixture import Mixture, MixtureBank
from speakerbench_plugins.robust.augmented_features import AugmentedFeatures, Scaling
from speakerbench_plugins.robust.supervectors import rough_mixture

_SPEAKER_COMPONENTS, _BACKGROUND_COMPONENTS = 24, 32


@dataclass(frozen=True, eq=False)
class CleanMixtures:
    """Each of the bank's mixtures is half a speaker's and half the background, which comes last.

    The background is trained on noise. It explains a noisy frame better than any speaker does,
    so that frame adds the same to every score.
    """

    bank: MixtureBank
    weight: float

    def score(self, vectors: sb.Float32, models: sb.Indices) -> sb.Float64:
        last = np.ascontiguousarray(vectors[:, -self.bank.terms.shape[2] :])
        return self.weight * self.bank.log_likelihood_ratios(last, models)


def learn_clean_mixtures(
    training: sb.Training,
    scaling: Scaling,
    augmented: AugmentedFeatures,
    columns: int,
    weight: float,
    rng: np.random.Generator,
) -> CleanMixtures:
    """Mixtures on the last `columns` of each row."""
    background = rough_mixture(augmented.rows[:, -columns:], _BACKGROUND_COMPONENTS, rng)
    mixtures = []
    for examples in training.by_model():
        rows = scaling.apply(np.concatenate([example.features.vectors for example in examples]))
        speaker = rough_mixture(rows[:, -columns:], _SPEAKER_COMPONENTS, rng)
        mixtures.append(_blended(speaker, background))
    return CleanMixtures(MixtureBank.of([*mixtures, background]), weight)


def _blended(one: Mixture, other: Mixture) -> Mixture:
    return Mixture(
        np.concatenate((one.weights, other.weights)) / 2,
        np.concatenate((one.means, other.means)),
        np.concatenate((one.variances, other.variances)),
    )
