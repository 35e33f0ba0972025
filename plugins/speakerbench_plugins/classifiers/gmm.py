"""One Gaussian mixture for each speaker.

Hosseinzadeh and Krishnan, "On the Use of Complementary Spectral Features for Speaker Recognition",
2008, doi:10.1155/2008/258184.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, ClassVar

import numpy as np

import speakerbench as sb
from speakerbench_plugins.classifiers.one_each import fit_each
from speakerbench_plugins.limits import Bounded, Within

if TYPE_CHECKING:
    from speakerbench_plugins.models.mixture import Mixture, MixtureBank


@dataclass(frozen=True, eq=False)
class Likelihoods:
    bank: "MixtureBank"
    best_only: bool = False
    learnt_from_enrolment: bool = False

    def score(self, probe: sb.Features, models: sb.Indices) -> sb.Float64:
        return self.bank.log_likelihoods(probe.vectors, models, self.best_only)


@dataclass(frozen=True)
class MixtureRecipe(Bounded):
    """How a mixture is fitted."""

    components: Annotated[int, Within(1, 4096)] = 24
    variance_floor: Annotated[float, Within(0, 1e12)] = 0.01
    iterations: Annotated[int, Within(0, 10_000)] = 100
    tolerance: Annotated[float, Within(0, 1e12)] = 1e-3
    vectors_per_component: Annotated[int, Within(1, 10_000)] = 5

    def mixture(self, vectors: sb.Float32, components: int, rng: np.random.Generator) -> "Mixture":
        from speakerbench_plugins.models.mixture import fit_mixture

        return fit_mixture(
            vectors, components, rng, self.variance_floor, self.iterations, self.tolerance
        )


@dataclass(frozen=True)
class Gmm(MixtureRecipe):
    """One mixture of diagonal Gaussians a speaker, scored by the mean frame log-likelihood.

    EM starts from k-means, and stops when the mean log-likelihood gains less than `tolerance`.
    `variance_floor` is in the features' own units. A speaker with fewer than
    `vectors_per_component` vectors for each component gets fewer components.
    """

    name: ClassVar[str] = "gmm"
    scores: ClassVar[sb.ScoreKind] = "independent"

    def train(self, training: sb.Training) -> Likelihoods:
        from speakerbench_plugins.models.mixture import MixtureBank

        mixtures = fit_each(
            training, self.components, self.vectors_per_component, "components", self.mixture
        )
        return Likelihoods(MixtureBank.of(mixtures))


@sb.hookimpl
def speakerbench_classifiers() -> list[type[sb.Classifier]]:
    return [Gmm]
