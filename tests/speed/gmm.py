"""GMM training and scoring beside scikit-learn in float32, on the MFCCs of real speech."""

import warnings

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

import speakerbench as sb
from speakerbench_plugins.features.mfcc import Mfcc
from speakerbench_plugins.models.mixture import Mixture, MixtureBank, fit_mixture, statistics
from tests.speed.cases import Case
from tests.speed.speech import RATE, speech

ITERATIONS, COMPONENTS, MODELS = 20, 24, 630
FLOOR = 0.01
SGEMM_SIDE = 1024


def cases() -> list[Case]:
    short, long = _vectors(30), _vectors(300)
    return [
        training(short, COMPONENTS),
        training(long, 128),
        *scoring(short, _vectors(7), MODELS),
        *scoring(short, _vectors(60), MODELS),
    ]


def training(vectors: np.ndarray, components: int) -> Case:
    """Each side makes its own k-means start, then the same number of EM iterations."""

    def ours():
        return fit_mixture(vectors, components, np.random.default_rng(0), FLOOR, ITERATIONS, 0)

    def theirs():
        return _fitted(vectors, components, ITERATIONS)

    ours_found, theirs_found = statistics(ours(), vectors).log_likelihood, theirs().score(vectors)
    if abs(ours_found / theirs_found - 1) > 0.01:
        raise AssertionError(f"the likelihoods differ by over 1%: {ours_found}, {theirs_found}")
    size = f"{len(vectors):,} frames, {components} Gaussians"
    return Case("GMM training", size, ours, {"scikit-learn": theirs}, at_least=2.5, aim=4)


def scoring(enrolment: np.ndarray, probe: np.ndarray, count: int) -> list[Case]:
    """Against scikit-learn, and against as many operations at the pace of a large sgemm."""
    rng = np.random.default_rng(0)
    draws = (rng.choice(enrolment, 10 * COMPONENTS, replace=False) for _ in range(count))
    peers = [_fitted(vectors, COMPONENTS, 1) for vectors in draws]
    bank = MixtureBank.of([_as_ours(peer) for peer in peers])
    models = np.arange(count)

    def ours():
        return bank.log_likelihoods(probe, models)

    def theirs():
        return [peer.score(probe) for peer in peers]

    np.testing.assert_allclose(ours(), theirs(), rtol=1e-4)
    size = f"{count} models, {len(probe):,} frames"
    products = count * COMPONENTS * len(probe) * (2 * probe.shape[1] + 1)
    return [
        Case("GMM scoring", size, ours, {"scikit-learn": theirs}, at_least=10),
        Case("GMM scoring", size, ours, {"sgemm at its peak": _sgemm(products)}, aim=0.85),
    ]


def _sgemm(products: int):
    rows = round(products / SGEMM_SIDE**2)
    left, right = np.ones((rows, SGEMM_SIDE), np.float32), np.ones((SGEMM_SIDE,) * 2, np.float32)
    out = np.empty_like(left)
    return lambda: np.matmul(left, right, out=out)


def _fitted(vectors: np.ndarray, components: int, iterations: int) -> GaussianMixture:
    model = GaussianMixture(
        components, covariance_type="diag", reg_covar=FLOOR, max_iter=iterations, tol=0
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return model.set_params(random_state=0).fit(vectors)


def _as_ours(peer: GaussianMixture) -> Mixture:
    parts = peer.weights_, peer.means_, peer.covariances_
    return Mixture(*(part.astype(np.float64) for part in parts))


def _vectors(seconds: float) -> np.ndarray:
    audio = sb.Audio(speech(seconds), RATE)
    return np.array(Mfcc().extract(audio, sb.Segments([(0, seconds)])).vectors)
