"""Mixtures of diagonal Gaussians: k-means, EM, MAP adaptation and scoring."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

import speakerbench as sb
from speakerbench_plugins.kernels.blocks import in_blocks
from speakerbench_plugins.kernels.jit import read_only
from speakerbench_plugins.kernels.simd import LANES, aligned_empty
from speakerbench_plugins.models import gaussians

# Few enough that one tile's posteriors stay in the first-level cache.
_BLOCKS_AT_ONCE = 32
_HARD = 1e20
# Below this share of a feature's whole variance, float32 sums of squares are rounding noise.
_RESOLUTION = 1e-6
_STARTING_STEPS, _STARTING_TOLERANCE = 10, 1e-3


@dataclass(frozen=True, eq=False)
class Mixture:
    """`weights[component]`, and `means` and `variances` as `[component, dimension]`."""

    weights: sb.Float64
    means: sb.Float64
    variances: sb.Float64


@dataclass(frozen=True, eq=False)
class Statistics:
    """Each component's share of some frames, their weighted moments, and the mean likelihood."""

    counts: sb.Float64
    means: sb.Float64
    variances: sb.Float64
    log_likelihood: float


@dataclass(frozen=True, eq=False)
class MixtureBank:
    """Mixtures laid out for scoring. A mixture's score owes nothing to the others in the bank."""

    terms: sb.Float32
    constants: sb.Float32

    @classmethod
    def of(cls, mixtures: Sequence[Mixture]) -> "MixtureBank":
        components = max(len(mixture.weights) for mixture in mixtures)
        terms, constants = _weightless(len(mixtures), components, mixtures[0].means.shape[1])
        for index, mixture in enumerate(mixtures):
            gaussians.fill_terms(
                mixture.weights, mixture.means, mixture.variances, terms[index], constants[index]
            )
        return cls(terms, constants)

    @classmethod
    def of_codebooks(cls, codebooks: Sequence[sb.Float64]) -> "MixtureBank":
        """A bank in which a codeword's log-likelihood is minus its squared distance."""
        bank = cls.of(
            [Mixture(np.ones(len(words)), words, np.full(words.shape, 0.5)) for words in codebooks]
        )
        bank.constants[bank.constants > gaussians.NO_WEIGHT] = 0
        return bank

    def log_likelihoods(
        self, vectors: sb.Float32, models: sb.Indices, best_only: bool = False
    ) -> sb.Float64:
        """The frames' mean log-likelihood under each of `models`, or under its best component."""
        _, components, dimensions, _ = self.terms.shape
        _require_dimensions(vectors, dimensions)
        sums = np.zeros(len(models))
        gaussians.sum_log_likelihoods(
            *in_blocks(vectors),
            read_only(self.terms),
            read_only(self.constants),
            read_only(np.asarray(models, np.intp)),
            best_only,
            np.empty((1, components, LANES), np.float32),
            sums,
        )
        return sums / len(vectors)

    def log_likelihood_ratios(self, vectors: sb.Float32, models: sb.Indices) -> sb.Float64:
        """Each of `models` against the bank's last mixture, the background."""
        likelihoods = self.log_likelihoods(vectors, np.append(models, len(self.terms) - 1))
        return likelihoods[:-1] - float(likelihoods[-1])


def fit_mixture(
    vectors: sb.Float32,
    components: int,
    rng: np.random.Generator,
    variance_floor: float = 0.01,
    iterations: int = 100,
    tolerance: float = 1e-3,
) -> Mixture:
    """EM from a k-means start, until the mean log-likelihood gains less than `tolerance`.

    `variance_floor` is in the features' own units.
    """
    frames = _Frames(vectors, components)
    floor = np.maximum(variance_floor / frames.spread**2, _RESOLUTION)

    def maximised(found: Statistics) -> Mixture:
        weights = found.counts / len(vectors)
        return Mixture(weights, found.means, np.maximum(found.variances, floor))

    mixture = maximised(frames.clusters(rng, _STARTING_STEPS, _STARTING_TOLERANCE))
    previous = -math.inf
    for _ in range(iterations):
        found = frames.statistics(mixture)
        mixture = maximised(found)
        if abs(found.log_likelihood - previous) < tolerance:
            break
        previous = found.log_likelihood
    means, variances = frames.in_own_units(mixture.means), mixture.variances * frames.spread**2
    return Mixture(mixture.weights, means, variances)


def kmeans(
    vectors: sb.Float32,
    size: int,
    rng: np.random.Generator,
    iterations: int = 30,
    tolerance: float = 1e-4,
) -> sb.Float64:
    """Centres that are near the vectors by Euclidean distance in the features' own units."""
    frames = _Frames(vectors, size)
    return frames.in_own_units(frames.clusters(rng, iterations, tolerance).means)


def statistics(mixture: Mixture, vectors: sb.Float32) -> Statistics:
    """The Baum-Welch statistics of the vectors under the mixture."""
    _require_dimensions(vectors, mixture.means.shape[1])
    frames = _Frames(vectors, len(mixture.weights))
    means, squared = (mixture.means - frames.centre) / frames.spread, frames.spread**2
    found = frames.statistics(Mixture(mixture.weights, means, mixture.variances / squared))
    return Statistics(
        found.counts,
        frames.in_own_units(found.means),
        found.variances * squared,
        found.log_likelihood - float(np.log(frames.spread).sum()),
    )


def adapt_means(background: Mixture, vectors: sb.Float32, relevance: float) -> Mixture:
    """MAP adaptation: each mean moves towards its n frames by n / (n + `relevance`)."""
    found = statistics(background, vectors)
    pull = (found.counts / (found.counts + relevance))[:, None]
    return replace(background, means=background.means + pull * (found.means - background.means))


class _Frames:
    """Vectors centred and scaled, so that float32 holds their squares whatever their units.

    It also holds the arrays that each step of EM fills anew, for a mixture of `size` components.
    """

    def __init__(self, vectors: sb.Float32, size: int) -> None:
        self.count, self.size = len(vectors), size
        self.blocks, self.present = in_blocks(vectors)
        self.centre, self.deviation = np.empty((2, vectors.shape[1]))
        gaussians.standardise(self.blocks, self.present, self.centre, self.deviation)
        self.spread = np.where(self.deviation > 0, self.deviation, 1.0)
        terms, constants = _weightless(1, size, vectors.shape[1])
        self._terms, self._constants = terms[0, :size], constants[0, :size]
        self._bank = read_only(terms), read_only(constants)
        # The spare row spreads a component's shares over all the sets of the cache.
        self._shares = aligned_empty(_BLOCKS_AT_ONCE, constants.size + 1)

    def in_own_units(self, means: sb.Float64) -> sb.Float64:
        return means * self.spread + self.centre

    def statistics(self, mixture: Mixture) -> Statistics:
        gaussians.fill_terms(
            mixture.weights, mixture.means, mixture.variances, self._terms, self._constants
        )
        return self._accumulated(1.0)

    def clusters(self, rng: np.random.Generator, iterations: int, tolerance: float) -> Statistics:
        """k-means, until the distortion falls by less than the share `tolerance`."""
        scales = self.deviation / (self.deviation.max() or 1.0)
        draws = rng.random((self.size, gaussians.TILE))
        centres = gaussians.choose_seeds(self.blocks, self.present, scales, draws)
        self._terms[..., 0], self._constants[:], previous = scales, 0, -math.inf
        for _ in range(iterations):
            self._terms[..., 1] = centres * -scales
            found = self._accumulated(_HARD)
            if found.log_likelihood - previous <= tolerance * -found.log_likelihood:
                break
            centres, previous = found.means, found.log_likelihood
        return found

    def _accumulated(self, sharpness: float) -> Statistics:
        _, padded, dimensions, _ = self._bank[0].shape
        counts, moments = np.zeros(padded), np.zeros((2, padded, dimensions))
        likelihood = gaussians.accumulate(
            self.blocks, self.present, *self._bank, sharpness, self._shares, counts, moments
        )
        size = self.size
        return Statistics(
            counts[:size], moments[0, :size], moments[1, :size], likelihood / self.count
        )


def _weightless(models: int, components: int, dimensions: int) -> tuple[sb.Float32, sb.Float32]:
    """The `terms` and `constants` of a bank that is yet to be filled."""
    shape = models, math.ceil(components / gaussians.TILE) * gaussians.TILE
    terms = np.zeros((*shape, dimensions, 2), np.float32)
    return terms, np.full(shape, gaussians.NO_WEIGHT, np.float32)


def _require_dimensions(vectors: sb.Float32, dimensions: int) -> None:
    if vectors.shape[1] != dimensions:
        raise ValueError(f"the model has {dimensions} features, and the vectors {vectors.shape[1]}")
