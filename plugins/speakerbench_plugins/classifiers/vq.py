"""Codebooks of vectors: one a speaker from k-means, and the same refined by LVQ1.

Both are named by Rudramurthy, Pathak, Prasad and Kumaraswamy, Journal of Intelligent Systems, 2014,
doi:10.1515/jisys-2013-0089. LVQ1 is from Kohonen, "The Self-Organizing Map", Proceedings of the
IEEE, 1990, doi:10.1109/5.58325.
"""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np

import speakerbench as sb
from speakerbench_plugins.classifiers.gmm import Likelihoods
from speakerbench_plugins.classifiers.one_each import fit_each
from speakerbench_plugins.limits import Bounded, Share, Within


@dataclass(frozen=True)
class Vq(Bounded):
    """One k-means codebook a speaker, scored by minus the mean squared distance to it.

    Distances are Euclidean, in the features' own units. A speaker with fewer vectors than
    `codewords` gets one codeword for each.
    """

    name: ClassVar[str] = "vq"
    scores: ClassVar[sb.ScoreKind] = "independent"
    codewords: Annotated[int, Within(1, 4096)] = 32
    iterations: Annotated[int, Within(1, 10_000)] = 30

    def train(self, training: sb.Training) -> Likelihoods:
        from speakerbench_plugins.models.mixture import MixtureBank

        bank = MixtureBank.of_codebooks(self.codebooks(training))
        return Likelihoods(bank, best_only=True, learnt_from_enrolment=self.scores == "raw")

    def codebooks(self, training: sb.Training) -> list[sb.Float64]:
        from speakerbench_plugins.models.mixture import kmeans

        def fit(vectors: sb.Float32, size: int, rng: np.random.Generator) -> sb.Float64:
            return kmeans(vectors, size, rng, self.iterations)

        return fit_each(training, self.codewords, 1, "codewords", fit)


@dataclass(frozen=True)
class Lvq(Vq):
    """The codebooks of `vq`, moved by LVQ1 to tell the enrolled speakers apart.

    Each speaker shows `steps_per_codeword` random vectors for each of its codewords, at a learning
    rate that falls from `rate` to 0.
    """

    name: ClassVar[str] = "lvq"
    scores: ClassVar[sb.ScoreKind] = "raw"
    rate: Share = 0.02
    steps_per_codeword: Annotated[int, Within(0, 10_000)] = 40

    def codebooks(self, training: sb.Training) -> list[sb.Float64]:
        from speakerbench_plugins.models.lvq import refine

        codebooks, vectors = super().codebooks(training), training.vectors_by_model()
        counts, models = np.array([len(own) for own in vectors]), np.arange(len(vectors))
        steps = [len(codebook) * self.steps_per_codeword for codebook in codebooks]
        turns = training.rng.permutation(np.repeat(models, steps))
        order = (np.cumsum(counts) - counts)[turns] + training.rng.integers(counts[turns])
        owners = np.repeat(models, counts)
        return refine(codebooks, np.concatenate(vectors), owners, order, self.rate)


@sb.hookimpl
def speakerbench_classifiers() -> list[type[sb.Classifier]]:
    return [Vq, Lvq]
