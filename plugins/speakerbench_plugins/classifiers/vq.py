"""Codebooks of vectors: one a speaker from k-means, and the same refined by LVQ1.

Both are named by Rudramurthy, Pathak, Prasad and Kumaraswamy, Journal of Intelligent Systems, 2014,
doi:10.1515/jisys-2013-0089. LVQ1 is from Kohonen, "The Self-Organizing Map", Proceedings of the
IEEE, 1990, doi:10.1109/5.58325.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

import speakerbench as sb
from speakerbench_plugins.classifiers.one_each import fit_each
from speakerbench_plugins.limits import require_within

if TYPE_CHECKING:
    from speakerbench_plugins.models.mixture import MixtureBank


@dataclass(frozen=True, eq=False)
class Distortions:
    bank: "MixtureBank"

    def score(self, probe: sb.Features, models: sb.Indices) -> sb.Float64:
        return self.bank.log_likelihoods(probe.vectors, models, best_only=True)


@dataclass(frozen=True)
class Vq:
    """One k-means codebook a speaker, scored by minus the mean squared distance to it.

    Distances are Euclidean, in the features' own units. A speaker with fewer vectors than
    `codewords` gets one codeword for each.
    """

    name: ClassVar[str] = "vq"
    scores: ClassVar[sb.ScoreKind] = "independent"
    codewords: int = 32
    iterations: int = 30

    def __post_init__(self) -> None:
        require_within(self, 1, 4096, "codewords")
        require_within(self, 1, 10_000, "iterations")

    def train(self, training: sb.Training) -> Distortions:
        from speakerbench_plugins.models.mixture import MixtureBank

        return Distortions(MixtureBank.of_codebooks(self.codebooks(training)))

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
    rate: float = 0.02
    steps_per_codeword: int = 40

    def __post_init__(self) -> None:
        super().__post_init__()
        require_within(self, 0, 1, "rate")
        require_within(self, 0, 10_000, "steps_per_codeword")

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
