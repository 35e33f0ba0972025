"""Speaker models adapted from a universal background model.

Reynolds, Quatieri and Dunn, "Speaker Verification Using Adapted Gaussian Mixture Models", Digital
Signal Processing, 2000, doi:10.1006/dspr.1999.0361.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, ClassVar

import numpy as np

import speakerbench as sb
from speakerbench_plugins.classifiers.background import background_examples
from speakerbench_plugins.classifiers.gmm import MixtureRecipe
from speakerbench_plugins.classifiers.one_each import affordable
from speakerbench_plugins.limits import Within

if TYPE_CHECKING:
    from speakerbench_plugins.models.mixture import Mixture, MixtureBank


@dataclass(frozen=True, eq=False)
class LikelihoodRatios:
    bank: "MixtureBank"
    learnt_from_enrolment: bool

    def score(self, probe: sb.Features, models: sb.Indices) -> sb.Float64:
        return self.bank.log_likelihood_ratios(probe.vectors, models)


@dataclass(frozen=True)
class GmmUbm(MixtureRecipe):
    """MAP-adapted means of one background mixture, scored by the mean log-likelihood ratio.

    The background model is fitted as `gmm` is, on background speakers or else on pooled enrolment,
    thinned evenly to about `background_vectors` at most. A mean moves half way to a speaker's
    frames when it has `relevance` of them.
    """

    name: ClassVar[str] = "gmm_ubm"
    scores: ClassVar[sb.ScoreKind] = "llr"
    components: int = 64
    relevance: Annotated[float, Within(1e-3, 1e6)] = 16.0
    background_vectors: Annotated[int, Within(1, 1e9)] = 200_000

    def train(self, training: sb.Training) -> LikelihoodRatios:
        from speakerbench_plugins.models.mixture import MixtureBank, adapt_means

        background = self.background_model(training)
        speakers = [
            adapt_means(background, vectors, self.relevance)
            for vectors in training.vectors_by_model()
        ]
        bank = MixtureBank.of([*speakers, background])
        return LikelihoodRatios(bank, learnt_from_enrolment=not training.background)

    def background_model(self, training: sb.Training) -> "Mixture":
        examples = background_examples(training, "The background model")
        vectors = _thinned(examples, self.background_vectors)
        components = affordable(self.components, len(vectors), self.vectors_per_component)
        if components < self.components:
            training.note(
                f"Too few vectors for {self.components} components: "
                f"the background model has {components}."
            )
        return self.mixture(vectors, components, training.rng)


def _thinned(examples: Sequence[sb.Example], most: int) -> sb.Float32:
    """Every nth vector, counting on from one example to the next, as some have only one."""
    ends = np.cumsum([len(example.features) for example in examples])
    step = math.ceil(ends[-1] / most)
    return np.concatenate(
        [
            example.features.vectors[(len(example.features) - end) % step :: step]
            for example, end in zip(examples, ends, strict=True)
        ]
    )


@sb.hookimpl
def speakerbench_classifiers() -> list[type[sb.Classifier]]:
    return [GmmUbm]
