"""Classifiers and normalisers on embeddings in arrays, against formulas and reference figures."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from scipy.stats import multivariate_normal
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_curve

import speakerbench as sb
from speakerbench.engine.embeddings import Embeddings, TrialRows, score_embeddings
from speakerbench.engine.guard import Inapplicable
from speakerbench.engine.normalisation import ScoredTrials, normalised
from speakerbench.registry.plugins import Registry
from speakerbench.registry.spec import choices
from speakerbench.results.system_names import sweeps_among
from speakerbench_plugins.classifiers.cosine import Cosine
from speakerbench_plugins.normalisers.calibrate import Calibrate
from speakerbench_plugins.normalisers.cohort import AsNorm

REGISTRY = Registry.load()
TAKES, WIDTH = 6, 8
CENTRED = "cosine(center=true)"


def scored(spec, embeddings, test, dev=None):
    [choice] = choices(spec, "classifier", REGISTRY, Path())
    return score_embeddings(choice, embeddings, test, dev)


def all_pairs(speakers):
    """A speaker's first one, two or three takes enrol, and their first and last two are probes."""
    enrolment = [s * TAKES + np.arange(1 + s % 3) for s in speakers]
    probes = np.array([s * TAKES + take for s in speakers for take in (0, 4, 5)])
    model, probe = np.indices((len(speakers), len(probes))).reshape(2, -1)
    owners = np.arange(len(speakers)).repeat([len(rows) for rows in enrolment])
    return TrialRows(np.concatenate(enrolment), owners, probes, model, probe, model == probe // 3)


TEST, DEV = all_pairs(range(8)), all_pairs(range(8, 20))


@pytest.fixture
def made():
    """Speakers 20 to 39 are the background."""
    rng = np.random.default_rng(0)
    vectors = rng.normal(1, 1, (40, WIDTH)).repeat(TAKES, 0) + rng.normal(0, 1, (40 * TAKES, WIDTH))
    rows = np.arange(20 * TAKES, 40 * TAKES)
    quality = {"duration": rng.uniform(1, 9, len(vectors))}
    return Embeddings(vectors.astype("f"), rows, [f"s{row // TAKES}" for row in rows], quality)


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def standardised(scores, by):
    """Row by row."""
    return (scores - by.mean(1, keepdims=True)) / by.std(1, keepdims=True)


def test_cohort_normalisers_follow_their_formulas(made):
    centred = made.vectors - made.vectors[made.background].mean(0, dtype=float)
    own = [centred[TEST.enrolment[TEST.enrolment_model == model]] for model in range(8)]
    models, probes = unit(np.array([unit(v).sum(0) for v in own])), unit(centred[TEST.probes])
    cohort = unit(centred[made.background].reshape(20, TAKES, -1).mean(1))
    raw, of_models, of_probes = models @ probes.T, models @ cohort.T, probes @ cohort.T
    z, t = standardised(raw, of_models), standardised(raw.T, of_probes).T
    top_z = standardised(raw, np.sort(of_models)[:, -5:])
    top_t = standardised(raw.T, np.sort(of_probes)[:, -5:]).T
    others = np.array([np.delete(row, at) for at, row in enumerate(cohort @ cohort.T)])
    expected = {
        "": raw,
        "+znorm": z,
        "+tnorm": t,
        "+snorm": (z + t) / 2,
        "+asnorm": (z + t) / 2,
        "+asnorm(top=5)": (top_z + top_t) / 2,
        "+znorm+tnorm": standardised(z.T, standardised(of_probes.T, others).T).T,
        "+tnorm+znorm": standardised(t, standardised(of_models.T, others).T),
    }
    for chain, matrix in expected.items():
        result = scored(CENTRED + chain, made, TEST)
        np.testing.assert_allclose(result.scores, matrix.ravel(), atol=2e-5, err_msg=chain)
        assert (result.score_norm, result.llr) == ("background" if chain else "none", False)


def test_the_highest_of_a_large_cohort_are_found_whatever_their_order():
    rows = np.random.default_rng(2).normal(size=(40, 4000)).astype("f")
    rows[1], rows[2], rows[3] = np.sort(rows[1]), rows[2].round(), -abs(rows[3])
    top, found = np.sort(rows)[:, -100:].astype(float), AsNorm(top=100).summarise(rows)
    np.testing.assert_allclose(found["cohort_mean"], top.mean(1))
    np.testing.assert_allclose(found["cohort_deviation"], top.std(1))


def test_plda_is_the_likelihood_ratio_of_a_model_fitted_by_plain_em(made):
    made = replace(made, background=made.background[2:], _latest=[])
    made = replace(made, background_speakers=made.background_speakers[2:])
    vectors, speakers = made.vectors.astype(float), made.background // TAKES
    groups = [vectors[made.background[speakers == s]] for s in np.unique(speakers)]
    mean, inv = np.mean([group.mean(0) for group in groups], axis=0), np.linalg.inv
    between = within = np.eye(WIDTH)
    for _ in range(5):
        spreads = [inv(inv(between) + len(g) * inv(within)) for g in groups]
        centres = [
            c @ inv(within) @ (g - mean).sum(0) for g, c in zip(groups, spreads, strict=True)
        ]
        parts = list(zip(groups, spreads, centres, strict=True))
        between = sum(c + np.outer(y, y) for _, c, y in parts) / len(groups)
        within = sum(len(g) * c + (g - mean - y).T @ (g - mean - y) for g, c, y in parts)
        within /= len(speakers)

    def one_speaker(rows):
        count = len(rows)
        covariance = np.kron(np.ones((count, count)), between) + np.kron(np.eye(count), within)
        return multivariate_normal.logpdf((vectors[rows] - mean).ravel(), cov=covariance)

    result = scored("plda", made, TEST)
    for trial in range(0, len(TEST.model), 7):
        enrolled = TEST.enrolment[TEST.enrolment_model == TEST.model[trial]].tolist()
        probe = [TEST.probes[TEST.probe[trial]]]
        ratio = one_speaker(enrolled + probe) - one_speaker(enrolled) - one_speaker(probe)
        assert result.scores[trial] == pytest.approx(ratio, abs=1e-4)
    assert result.llr


@dataclass(frozen=True)
class OneAtATime:
    name: ClassVar[str] = "one_at_a_time"
    scores: ClassVar[str] = "comparable"

    def train(self, training):
        return Plain(Cosine(center=True).train(training).score)


@dataclass(frozen=True)
class Plain:
    score: object


def test_a_model_without_factors_gives_the_same_scores(made):
    chain = "asnorm(top=5)+calibrate(quality=('duration','cohort_mean','magnitude'))"
    slow = scored((OneAtATime, chain), made, TEST, DEV)
    np.testing.assert_allclose(
        slow.scores, scored(f"{CENTRED}+{chain}", made, TEST, DEV).scores, atol=1e-3
    )


@pytest.mark.parametrize(
    "spec", [f"{CENTRED}+asnorm(top=5)+calibrate", "plda(lda=true,length_norm=true)+znorm+tnorm"]
)
def test_a_score_owes_nothing_to_the_rest_of_the_list(made, spec):
    every, few = scored(spec, made, TEST, DEV), scored(spec, made, all_pairs(range(2)), DEV)
    kept = (TEST.model < 2) & (TEST.probe < 6)
    np.testing.assert_allclose(few.scores, every.scores[kept], atol=1e-4)


@pytest.mark.parametrize(
    ("spec", "lack"),
    [
        ("cosine+asnorm", "no cohort"),
        ("cosine+calibrate", "no dev trials"),
        (CENTRED, "background speakers, and there are none"),
        ("plda", "background speakers, and there are none"),
    ],
)
def test_what_is_lacking_is_named_and_not_borrowed(made, spec, lack):
    result = scored(spec, Embeddings(made.vectors), TEST)
    assert isinstance(result, Inapplicable)
    assert lack in result.reason


@pytest.mark.parametrize("prior", [0.5, 0.01])
def test_logistic_regression_agrees_with_scikit_learn(prior):
    rng = np.random.default_rng(1)
    target = rng.random(2000) < 0.1
    inputs = rng.normal(size=(2000, 2)) * (1e-3, 50) + target[:, None] * (2e-3, 20)
    weights, offset = sb.fit_logistic(inputs, target, prior)
    shares = np.where(target, prior / target.sum(), (1 - prior) / (~target).sum())
    peer = LogisticRegression(C=1e12, tol=1e-10).fit(inputs / (1e-3, 50), target, shares * 2000)
    expected = peer.decision_function(inputs / (1e-3, 50)) - np.log(prior / (1 - prior))
    np.testing.assert_allclose(inputs @ weights + offset, expected, atol=1e-4)


def test_dev_trials_without_an_error_give_modest_ratios_and_a_failed_trial_stays_failed():
    scores = np.array([*np.linspace(0, 0.4, 50), *np.linspace(0.6, 1, 50), -np.inf], "f")
    at = np.arange(len(scores))
    trials = ScoredTrials(scores, at, at, at >= 50)
    result = normalised([Calibrate()], trials, trials)
    assert 2 < abs(result.scores[:-1]).max() < 15
    assert result.scores[-1] == -np.inf
    assert result.llr
    assert "No dev trial is in error" in result.notes[-1]


def test_a_sweep_is_of_parameters_and_not_of_methods_or_networks():
    one = [
        'none / onnx("a(.onnx") / cosine+asnorm(top=9)',
        'none / onnx("a(.onnx") / cosine+asnorm',
    ]
    others = ['none / onnx("b.onnx") / cosine+asnorm', 'none / onnx("a(.onnx") / cosine']
    assert sweeps_among([*one, *others]) == [one]


@pytest.mark.parametrize(
    ("row", "spec"),
    list(enumerate(["cosine", CENTRED, f"{CENTRED}+snorm", f"{CENTRED}+asnorm(top=20)", "plda"])),
)
def test_real_embeddings_give_the_figures_of_an_independent_script(real, row, spec):
    embeddings, test, dev = real
    expected = pd.read_csv(Path(__file__).parents[1] / "reference/speechocean762-embeddings.csv")
    ratios = scored(f"{spec}+calibrate", embeddings, test, dev).scores.astype(float)
    same, other, threshold = ratios[test.target], ratios[~test.target], np.log(99)
    plain = scored(spec, embeddings, test).scores
    false_alarms, hits, _ = roc_curve(test.target, plain, drop_intermediate=False)
    equal = abs(1 - hits - false_alarms).argmin()
    figures = {
        "eer": ((1 - hits + false_alarms)[equal] / 2, 0.0002),
        "min_dcf_0.01": ((1 - hits + 99 * false_alarms).min(), 0.002),
        "calibrated_act_dcf_0.01": (
            np.mean(same < threshold) + 99 * np.mean(other >= threshold),
            0.01,
        ),
        "calibrated_cllr": (
            (np.logaddexp(0, -same).mean() + np.logaddexp(0, other).mean()) / np.log(4),
            0.002,
        ),
    }
    for name, (value, tolerance) in figures.items():
        assert value == pytest.approx(expected[name][row], abs=tolerance), name


@pytest.fixture(scope="module")
def real(corpora):
    folder = corpora / "speechocean762-embeddings"
    with np.load(folder / "campplus.npz") as held:
        rows, vectors = {name: at for at, name in enumerate(held["ids"])}, held["embeddings"]
    background = pd.read_csv(folder / "utterances.csv", dtype=str).query("role == 'background'")

    def trials(name):
        listed = pd.read_csv(folder / name, sep=" ", header=None, dtype=str)
        enrolment, model = np.unique(listed[1].map(rows), return_inverse=True)
        probes, probe = np.unique(listed[2].map(rows), return_inverse=True)
        target = (listed[0] == "1").to_numpy()
        return TrialRows(enrolment, np.arange(len(enrolment)), probes, model, probe, target)

    own = background.id.map(rows).to_numpy(), background.speaker.tolist()
    return Embeddings(vectors, *own), trials("trials-test.txt"), trials("trials-dev.txt")
