"""An utterance as the shifts of a background mixture's means, minus what sessions and noise add.

The nuisance subspace is that of Kenny, Boulianne, Ouellet and Dumouchel, "Joint Factor Analysis
Versus Eigenchannels in Speaker Recognition", 2007. Here principal components stand in for EM.
"""

from dataclasses import dataclass, replace

import numpy as np

import speakerbench as sb
from speakerbench_plugins.models.mixture import Mixture, fit_mixture, statistics
from speakerbench_plugins.robust.augmented_features import AugmentedFeatures

_MOST_ROWS = 50_000
_ROWS_A_COMPONENT = 30
_EM_STEPS = 8
_RELEVANCE = 8.0
# Frames overlap, so they hold less evidence about the nuisance than their number says.
_PRIOR_PRECISION = 3.0
_MOST_NUISANCE_VERSIONS, _MOST_VERSIONS_A_SPEAKER = 4000, 400


@dataclass(frozen=True, eq=False)
class Supervectors:
    """`nuisance[component, dimension, direction]` is in the mixture's standard deviations.

    `overlaps[component]` is that component's `nuisance.T @ nuisance`, flattened.
    """

    background: Mixture
    nuisance: sb.Float32
    overlaps: sb.Float32

    def embed(self, vectors: sb.Float32) -> sb.Float32:
        return self.adapted(*self.sums(vectors), _RELEVANCE)

    def sums(self, vectors: sb.Float32) -> tuple[sb.Float32, sb.Float32]:
        """Each component's count of frames and the sum of their shifts, minus the nuisance."""
        means, variances = self.background.means, self.background.variances
        found = statistics(self.background, np.ascontiguousarray(vectors[:, : means.shape[1]]))
        counts = found.counts.astype(np.float32)[:, None]
        sums = counts * ((found.means - means) / np.sqrt(variances)).astype(np.float32)
        if rank := self.nuisance.shape[2]:
            directions = self.nuisance.reshape(-1, rank)
            precision = (counts.T @ self.overlaps).reshape(rank, rank)
            precision.flat[:: rank + 1] += _PRIOR_PRECISION
            amounts = np.linalg.solve(precision, sums.reshape(-1) @ directions)
            sums -= counts * (directions @ amounts).reshape(sums.shape)
        return counts, sums

    def adapted(self, counts: sb.Float32, sums: sb.Float32, relevance: float) -> sb.Float32:
        """MAP shifts, weighted so that their distances bound the mixtures' divergence."""
        weights = np.sqrt(self.background.weights, dtype=np.float32)[:, None]
        return np.asarray(sums * (weights / (counts + relevance)), np.float32).reshape(-1)


def learn_supervectors(
    augmented: AugmentedFeatures, columns: int, components: int, rank: int, rng: np.random.Generator
) -> tuple[Supervectors, sb.Float32]:
    """The embedding, and each enrolled speaker in it, measured from the mean of all speakers."""
    background = rough_mixture(augmented.rows[:, :columns], components, rng)
    none = np.empty((*background.means.shape, 0), np.float32)
    space = Supervectors(background, none, none[:, 0])
    # A subspace as wide as the space would take the speakers away too.
    if rank := min(rank, background.means.size // 4):
        nuisance = _nuisance(space, augmented, rank, rng)
        overlaps = (nuisance.transpose(0, 2, 1) @ nuisance).reshape(len(nuisance), -1)
        space = replace(space, nuisance=nuisance, overlaps=overlaps)
    speakers = np.array([_speaker(space, augmented, own) for own in augmented.by_speaker()])
    return space, (speakers - speakers.mean(axis=0))[: augmented.enrolled]


def rough_mixture(rows: sb.Float32, components: int, rng: np.random.Generator) -> Mixture:
    """A few steps of EM on a sample of the rows, with no more components than they can bear."""
    sample = rows[rng.choice(len(rows), min(len(rows), _MOST_ROWS), replace=False)]
    components = max(1, min(components, len(sample) // _ROWS_A_COMPONENT))
    return fit_mixture(sample, components, rng, iterations=_EM_STEPS)


def _speaker(space: Supervectors, augmented: AugmentedFeatures, own: range) -> sb.Float32:
    counts, sums = space.sums(augmented[own[0]])
    for version in own[1:]:
        more_counts, more_sums = space.sums(augmented[version])
        counts += more_counts
        sums += more_sums
    # Copies bring no new speech, so they must not outweigh the prior.
    return space.adapted(counts, sums, _RELEVANCE * len(own) / len(set(augmented.pieces[own])))


def _nuisance(
    space: Supervectors, augmented: AugmentedFeatures, rank: int, rng: np.random.Generator
) -> sb.Float32:
    """The main ways in which versions differ from their speaker, scaled by their deviations."""
    speakers = augmented.by_speaker()
    shape = space.background.means.shape
    room = min(len(augmented), _MOST_NUISANCE_VERSIONS)
    residuals, filled = np.empty((room, shape[0] * shape[1]), np.float32), 0
    for speaker in rng.permutation(len(speakers)):
        own = rng.permutation(speakers[speaker])[: min(_MOST_VERSIONS_A_SPEAKER, room - filled)]
        if len(own) < 2:
            continue
        found = [space.sums(augmented[version]) for version in own]
        usual = sum(sums for _, sums in found) / (sum(counts for counts, _ in found) + 1)
        for counts, sums in found:
            residuals[filled] = space.adapted(counts, sums - counts * usual, _RELEVANCE / 2)
            filled += 1
    if not filled:
        return space.nuisance
    directions = principal_directions(residuals[:filled], rank, rng).reshape(*shape, -1)
    weights = np.sqrt(space.background.weights).clip(1e-3)[:, None, None]
    return np.ascontiguousarray(directions / weights, np.float32)


def principal_directions(rows: sb.Float32, rank: int, rng: np.random.Generator) -> sb.Float32:
    """Up to `rank` columns, each as long as the rows' RMS along it, by subspace iteration."""
    basis = rng.standard_normal((rows.shape[1], min(rank + 10, *rows.shape)), np.float32)
    for _ in range(2):
        basis = np.linalg.qr(rows.T @ (rows @ basis)).Q
    _, lengths, turn = np.linalg.svd(rows @ basis, full_matrices=False)
    return np.asarray(basis @ turn[:rank].T * lengths[:rank] / np.sqrt(len(rows)), np.float32)
