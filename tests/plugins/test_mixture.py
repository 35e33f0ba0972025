import numpy as np
import pytest
from scipy import special, stats
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.mixture import GaussianMixture

import speakerbench as sb
from speakerbench_plugins.features.mfcc import Mfcc
from speakerbench_plugins.models.lvq import refine
from speakerbench_plugins.models.mixture import (
    Mixture,
    MixtureBank,
    adapt_means,
    fit_mixture,
    kmeans,
    statistics,
)


@pytest.fixture(scope="module")
def frames(read_speech):
    return Mfcc().extract(read_speech, sb.Segments([(0, read_speech.seconds)])).vectors


def seeded(seed=0):
    return np.random.default_rng(seed)


def drawn(rng, components, width):
    shape = components, width
    weights = rng.dirichlet(np.ones(components))
    return Mixture(weights, rng.standard_normal(shape), rng.uniform(0.2, 3, shape))


def log_densities(mixture, vectors):
    each = stats.norm.logpdf(vectors[:, None], mixture.means, np.sqrt(mixture.variances))
    return each.sum(-1) + np.log(mixture.weights)


def likelihood(mixture, vectors):
    return special.logsumexp(log_densities(mixture, vectors), axis=1).mean()


@pytest.mark.parametrize(("count", "width"), [(1, 1), (31, 5), (32, 16), (33, 17), (200, 39)])
def test_scores_agree_with_scipy_for_mixtures_of_any_size(count, width):
    rng = seeded()
    mixtures = [drawn(rng, components, width) for components in (1, 4, 5, 24, 70)]
    vectors = 2 * rng.standard_normal((count, width), np.float32)
    found = MixtureBank.of(mixtures).log_likelihoods(vectors, np.arange(5))
    expected = [likelihood(mixture, vectors) for mixture in mixtures]
    np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-5)


def test_a_score_is_the_same_bits_whoever_else_is_in_the_bank_or_listed():
    rng = seeded()
    mixtures = [drawn(rng, components, 6) for components in (3, 40, 8)]
    vectors, bank = rng.standard_normal((90, 6), np.float32), MixtureBank.of(mixtures)
    alone = [MixtureBank.of([each]).log_likelihoods(vectors, [0])[0] for each in mixtures]
    assert bank.log_likelihoods(vectors, np.arange(3)).tolist() == alone
    assert bank.log_likelihoods(vectors, np.array([2])).tolist() == alone[2:]


def test_a_far_probe_scores_finitely_and_nan_is_passed_on():
    mixture = drawn(seeded(), 5, 3)
    bank, far = MixtureBank.of([mixture]), np.full((2, 3), 1e6, np.float32)
    assert bank.log_likelihoods(far, [0]) == pytest.approx(likelihood(mixture, far), rel=1e-6)
    assert np.isnan(bank.log_likelihoods(far * np.nan, [0])).all()


def test_what_the_kernels_cannot_check_is_refused_first():
    bank, vectors = MixtureBank.of([drawn(seeded(), 2, 3)]), np.zeros((4, 3), np.float32)
    for models in ([1], [-1]):
        with pytest.raises(IndexError):
            bank.log_likelihoods(vectors, models)
    with pytest.raises(ValueError, match="3 features"):
        bank.log_likelihoods(vectors[:, :2], [0])
    with pytest.raises(ValueError, match="at least one"):
        bank.log_likelihoods(vectors[:0], [0])


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_em_takes_the_steps_of_scikit_learn_from_the_same_start(frames):
    start, found = (fit_mixture(frames, 7, seeded(), 0, steps, 0) for steps in (0, 5))
    peer = GaussianMixture(
        7,
        covariance_type="diag",
        reg_covar=0,
        max_iter=5,
        tol=0,
        weights_init=start.weights / start.weights.sum(),
        means_init=start.means,
        precisions_init=1 / start.variances,
    ).fit(frames.astype(np.float64))
    np.testing.assert_allclose(found.weights, peer.weights_, rtol=1e-3)
    np.testing.assert_allclose(found.means, peer.means_, atol=1e-3)
    np.testing.assert_allclose(found.variances, peer.covariances_, rtol=1e-3)


def test_a_whole_fit_is_as_likely_as_scikit_learns(frames):
    peer = GaussianMixture(24, covariance_type="diag", random_state=0).fit(frames)
    found = likelihood(fit_mixture(frames, 24, seeded(), 1e-6), frames)
    assert found == pytest.approx(peer.score(frames), rel=0.01)


def test_em_stops_at_the_first_step_that_gains_too_little(frames):
    steps = [fit_mixture(frames, 4, seeded(), iterations=count, tolerance=0) for count in range(30)]
    gains = np.diff([likelihood(mixture, frames) for mixture in steps])
    last = int(np.argmax(gains < 0.01)) + 2
    assert (fit_mixture(frames, 4, seeded(), tolerance=0.01).means == steps[last].means).all()


def test_the_floor_is_in_the_features_own_units_however_unlike_they_are():
    deviations = np.array([3e4, 0.05, 0.5, 0])
    vectors = (seeded().standard_normal((3000, 4)) * deviations + [1e5, 0, 1e4, 7]).astype("f")
    found, exact = fit_mixture(vectors, 1, seeded()), vectors.astype(np.float64)
    np.testing.assert_allclose(found.variances[0], np.maximum(exact.var(0), 0.01), rtol=1e-4)
    np.testing.assert_allclose(found.means[0], exact.mean(0), rtol=1e-6, atol=1e-6)
    several = fit_mixture(vectors, 6, seeded())
    scored = MixtureBank.of([several]).log_likelihoods(vectors, [0])
    assert scored == pytest.approx(likelihood(several, vectors), abs=1e-3)


@pytest.mark.parametrize("distinct", [1, 2, 5])
@pytest.mark.parametrize("floor", [0, 0.01])
def test_fewer_distinct_vectors_than_components_give_a_sound_mixture(distinct, floor):
    vectors = np.tile(1e4 * seeded().standard_normal((distinct, 3), np.float32), (7, 1))
    found = fit_mixture(vectors, 8, seeded(), floor)
    assert found.weights.sum() == pytest.approx(1)
    assert (found.variances > 0).all()
    own, other = (MixtureBank.of([found]).log_likelihoods(vectors + gap, [0]) for gap in (0, 500))
    assert -np.inf < other < own < np.inf


def test_map_adaptation_agrees_with_plain_numpy(frames):
    background, vectors = fit_mixture(frames[:800], 10, seeded()), frames[800:]
    posteriors = special.softmax(log_densities(background, vectors), axis=1)
    counts = posteriors.sum(0)
    expected = (posteriors.T @ vectors + 16 * background.means) / (counts[:, None] + 16)
    np.testing.assert_allclose(adapt_means(background, vectors, 16).means, expected, atol=1e-4)
    found = statistics(background, vectors)
    np.testing.assert_allclose(found.counts, counts, atol=1e-3)
    assert found.log_likelihood == pytest.approx(likelihood(background, vectors), rel=1e-6)


def test_kmeans_ends_at_its_cells_means_with_scikit_learns_distortion(frames):
    centres = kmeans(frames, 13, seeded(), iterations=300, tolerance=0)
    distances = cdist(frames, centres, "sqeuclidean")
    means = [frames[distances.argmin(1) == cell].mean(0) for cell in range(13)]
    np.testing.assert_allclose(centres, means, atol=1e-4)
    assert distances.min(1).sum() < 1.03 * KMeans(13, random_state=0).fit(frames).inertia_


def test_kmeans_finds_small_far_clusters():
    places = 100 * np.eye(6)
    vectors = np.repeat(places, [900, 3, 3, 3, 3, 3], axis=0) + seeded().standard_normal((915, 6))
    assert cdist(places, kmeans(vectors.astype("f"), 6, seeded())).min(1).max() < 3


def test_codebooks_score_minus_the_mean_squared_distance(frames):
    codebooks = [frames[:5].astype(float), frames[100:133].astype(float)]
    found = MixtureBank.of_codebooks(codebooks).log_likelihoods(frames, [0, 1], best_only=True)
    expected = [-cdist(frames, words, "sqeuclidean").min(1).mean() for words in codebooks]
    np.testing.assert_allclose(found, expected, rtol=1e-6)


def test_lvq1_follows_kohonens_rule():
    rng, books = seeded(), np.repeat([0, 1, 2], [30, 5, 6])
    words, vectors = rng.standard_normal((41, 4)), rng.standard_normal((100, 4), np.float32)
    owners, order = rng.integers(3, size=100), rng.integers(100, size=300)
    found = refine(np.split(words, [30, 35]), vectors, owners, order, 0.1)
    for step, shown in enumerate(order):
        nearest = cdist(vectors[[shown]], words).argmin()
        sign = 1 if books[nearest] == owners[shown] else -1
        words[nearest] += sign * 0.1 * (1 - step / 300) * (vectors[shown] - words[nearest])
    assert [len(codebook) for codebook in found] == [30, 5, 6]
    np.testing.assert_allclose(np.concatenate(found), words, atol=1e-5)
