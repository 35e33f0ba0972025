import csv
from dataclasses import replace

import numpy as np
import pytest
from scipy import special, stats
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import roc_curve
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.multiclass import OutputCodeClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler, normalize
from sklearn.svm import SVC

import speakerbench as sb
from speakerbench.cache.codec import decode, encode
from speakerbench_plugins.classifiers.cosine import Cosine
from speakerbench_plugins.classifiers.gmm import Gmm
from speakerbench_plugins.classifiers.gmm_ubm import GmmUbm
from speakerbench_plugins.classifiers.mahalanobis import Mahalanobis
from speakerbench_plugins.classifiers.sklearn import Sklearn
from speakerbench_plugins.classifiers.vq import Lvq, Vq
from speakerbench_plugins.features.mfcc import Mfcc
from speakerbench_plugins.robust.classifier import RobustClassifier

# These voices do not overlap, so a larger background model would give each its own components.
OURS = [Gmm(4), GmmUbm(1), Vq(4), Lvq(4), Cosine(), Cosine(lda=True)]
ALL = [*OURS, Sklearn()]


def features(rows):
    rows = np.atleast_2d(rows)
    return sb.Features(rows, np.arange(len(rows)) * 0.01)


def voices(speakers=4, takes=4, rows=120, seed=0):
    """Utterances by speaker. Each speaker has the same centre whatever the seed."""
    centres, rng = np.random.default_rng(99).standard_normal((9, 6)), np.random.default_rng(seed)
    return {
        f"s{speaker}": [
            features(3 * centres[speaker] + rng.standard_normal((rows, 6))) for _ in range(takes)
        ]
        for speaker in range(speakers)
    }


def training(enrolled, background=None, notes=None):
    def examples(groups):
        return tuple(
            sb.Example(model=name, audio=lambda: sb.Audio(np.zeros(8000), 8000), features=each)
            for name, takes in groups.items()
            for each in takes
        )

    return sb.Training(
        models=tuple(enrolled),
        enrolment=examples(enrolled),
        background=examples(background or {}),
        rng=np.random.default_rng(0),
        note=([] if notes is None else notes).append,
        front_end=None,
    )


def scores(model, probes, count=None):
    models = np.arange(count or len(probes))
    return np.array([model.score(probe, models) for takes in probes.values() for probe in takes])


def table(groups):
    """The vectors of one-row utterances, and their speakers' positions."""
    rows = [(each.vectors[0], label) for label, own in enumerate(groups.values()) for each in own]
    return np.array([row for row, _ in rows], np.float64), np.array([label for _, label in rows])


@pytest.mark.parametrize("method", ALL, ids=repr)
@pytest.mark.parametrize(("takes", "rows"), [(4, 120), (30, 1)])
def test_it_tells_voices_apart_repeatably_and_scores_listed_models_alike(method, takes, rows):
    probes = voices(takes=1, rows=rows, seed=1)
    model, again = (method.train(training(voices(takes=takes, rows=rows))) for _ in range(2))
    found = scores(model, probes)
    assert found.argmax(1).tolist() == [0, 1, 2, 3]
    assert (found == scores(again, probes)).all()
    np.testing.assert_allclose(model.score(probes["s0"][0], np.array([1, 3])), found[0, [1, 3]])


@pytest.mark.parametrize("method", OURS, ids=repr)
def test_a_model_comes_back_whole_from_the_cache(method):
    model, probes = method.train(training(voices())), voices(seed=1)
    cached = decode(encode(model, type(method)), type(method))
    assert (scores(cached, probes) == scores(model, probes)).all()


@pytest.mark.parametrize("method", ALL, ids=repr)
@pytest.mark.parametrize("rows", [1, 60])
def test_constant_features_give_finite_scores(method, rows):
    enrolled = {name: [features(np.full((rows, 6), 1e4))] for name in "ab"}
    assert np.isfinite(scores(method.train(training(enrolled)), voices(2, 1, rows))).all()


@pytest.mark.parametrize("method", [Gmm(4), Vq(4)], ids=repr)
def test_an_independent_model_owes_nothing_to_the_others_or_its_position(method):
    everyone, probes = voices(), voices(seed=1)
    two = {name: everyone[name] for name in ("s3", "s1")}
    together, apart = method.train(training(everyone)), method.train(training(two))
    assert method.scores == "independent"
    assert (scores(together, probes)[:, [3, 1]] == scores(apart, probes, 2)).all()


def test_the_report_names_speakers_with_too_few_vectors():
    notes, enrolled = [], voices(2) | {"brief": voices(1, 1, 12)["s0"]}
    Gmm().train(training(enrolled, notes=notes))
    assert notes == ["Too few vectors for 24 components: 1 of 3 models have fewer (brief has 2)."]
    Gmm().train(training(voices(2), notes=notes))
    assert len(notes) == 1


def test_gmm_ubm_gives_the_ratios_of_a_plain_map_adaptation():
    method, enrolled, probe = GmmUbm(6), voices(2, 1, 40), voices(1, seed=1)["s0"][0]
    others = voices(9, seed=2)
    ubm = method.background_model(training(enrolled, others))

    def densities(vectors, means):
        each = stats.norm.logpdf(vectors[:, None], means, np.sqrt(ubm.variances))
        return each.sum(-1) + np.log(ubm.weights)

    def ratio(vectors):
        shares = special.softmax(densities(vectors, ubm.means), axis=1)
        means = (shares.T @ vectors + 16 * ubm.means) / (shares.sum(0)[:, None] + 16)
        own, general = (densities(probe.vectors, centres) for centres in (means, ubm.means))
        return (special.logsumexp(own, 1) - special.logsumexp(general, 1)).mean()

    found = method.train(training(enrolled, others)).score(probe, np.arange(2))
    np.testing.assert_allclose(found, [ratio(t[0].vectors) for t in enrolled.values()], atol=1e-4)


@pytest.mark.parametrize("method", [GmmUbm(4), Cosine(), Cosine(lda=True)], ids=repr)
def test_it_says_what_it_learnt_from_and_with_background_ignores_other_models(method):
    notes, background, probes = [], voices(7, seed=2), voices(seed=1)
    method.train(training(voices(), notes=notes))
    four = method.train(training(voices(), background, notes))
    assert "from pooled enrolment" in notes[0]
    assert "from 7 background speakers" in notes[1]
    two = method.train(training(voices(2), background))
    np.testing.assert_allclose(scores(four, probes)[:, :2], scores(two, probes, 2), atol=1e-12)


@pytest.mark.parametrize("background", [None, voices(7, seed=2)], ids=["alone", "background"])
@pytest.mark.parametrize(("takes", "rows"), [(4, 120), (30, 1)], ids=["frames", "embeddings"])
@pytest.mark.parametrize(
    "method",
    [
        *ALL,
        Cosine(standardise=True),
        Cosine(standardise=False),
        Mahalanobis(),
        RobustClassifier(copies=0, components=4, width=8, steps=5),
    ],
    ids=lambda method: repr(method)[:40],
)
def test_a_model_says_whether_its_scores_depend_on_who_else_is_enrolled(
    method, takes, rows, background
):
    # Overlapping voices, or LVQ would have nothing to push apart.
    everyone = {
        name: [features(each.vectors % 4) for each in own]
        for name, own in voices(takes=takes, rows=rows).items()
    }
    three, probes = dict(list(everyone.items())[:3]), voices(takes=1, rows=rows, seed=1)
    models = [method.train(training(enrolled, background)) for enrolled in (everyone, three)]
    moved = not np.allclose(*(scores(model, probes, 3) for model in models), rtol=1e-9, atol=0)
    assert getattr(models[0], "learnt_from_enrolment", False) == moved


def test_the_cosine_of_two_embeddings_owes_nothing_to_the_rest_of_the_list():
    enrolled, probe = voices(5, 1, 1), voices(1, 1, 1, seed=1)["s0"][0]
    expected = cosine_similarity(probe.vectors, enrolled["s0"][0].vectors)[0]
    for listed in (enrolled, {"s0": enrolled["s0"]}):
        found = Cosine().train(training(listed, voices(7, 2, 1))).score(probe, np.arange(1))
        np.testing.assert_allclose(found, expected, atol=1e-6)


def test_a_large_background_is_thinned_evenly_across_utterances():
    singles = {"a": [features([value]) for value in range(100)]}
    ubm = GmmUbm(1, background_vectors=10).background_model(training(singles))
    assert ubm.means[0, 0] == pytest.approx(np.arange(0, 100, 10).mean())


def test_lvq_starts_as_vq_and_pushes_overlapping_speakers_apart():
    rng = np.random.default_rng(0)
    enrolled = {str(mean): [features(rng.normal(mean, 1, (2000, 1)))] for mean in (-1, 1)}

    def codewords(method):
        return np.ravel(method.codebooks(training(enrolled)))

    np.testing.assert_allclose(codewords(Lvq(1, steps_per_codeword=0)), codewords(Vq(1)), 1e-6)
    # LVQ1 settles on the centroid of the two densities' difference: ±1 / erf(1 / √2).
    settled = np.array([-1, 1]) / special.erf(0.5**0.5)
    np.testing.assert_allclose(codewords(Lvq(1, steps_per_codeword=5000)), settled, atol=0.15)


@pytest.mark.parametrize(
    ("method", "oracle"),
    [
        (Cosine(), StandardScaler(with_mean=False, with_std=False)),
        (Cosine(standardise=True), StandardScaler()),
        (Cosine(lda=True), LinearDiscriminantAnalysis()),
        (Cosine(lda=True, dimensions=2), LinearDiscriminantAnalysis(n_components=2)),
    ],
)
def test_cosine_agrees_with_scikit_learn(method, oracle):
    enrolled, probes = voices(5, 20, 1), voices(5, 2, 1, seed=1)
    samples, labels = table(enrolled)
    directions = normalize(oracle.fit(samples, labels).transform(samples))
    speakers = [directions[labels == label].mean(0) for label in range(5)]
    expected = cosine_similarity(oracle.transform(table(probes)[0]), speakers)
    np.testing.assert_allclose(
        scores(method.train(training(enrolled)), probes), expected, atol=1e-6
    )


@pytest.mark.parametrize("method", [Cosine(lda=True), Sklearn()], ids=repr)
def test_one_speaker_cannot_be_told_from_others(method):
    with pytest.raises(sb.NotApplicable, match="at least two"):
        method.train(training(voices(1)))


@pytest.mark.parametrize(
    ("method", "oracle", "output"),
    [
        (Sklearn("SVC", parameters=(("C", 10),)), SVC(C=10), "decision_function"),
        (Sklearn(KNeighborsClassifier(15)), KNeighborsClassifier(15), "predict_proba"),
    ],
)
def test_sklearn_gives_the_estimators_own_scores(method, oracle, output):
    enrolled, probes = voices(3, 10, 1), voices(3, 2, 1, seed=1)
    samples, labels = table(enrolled)
    scaler = StandardScaler().fit(samples)
    fitted = oracle.fit(scaler.transform(samples), labels)
    expected = getattr(fitted, output)(scaler.transform(table(probes)[0]))
    np.testing.assert_allclose(scores(method.train(training(enrolled)), probes), expected)


@pytest.mark.parametrize(
    ("method", "speakers"),
    [
        (Sklearn("LinearSVC"), 2),
        (Sklearn("GaussianNB", chunk_seconds=0, standardise=False), 3),
        (Sklearn(OutputCodeClassifier(LogisticRegression(), code_size=6)), 3),
    ],
)
def test_sklearn_with_two_speakers_with_frames_and_with_votes_alone(method, speakers):
    found = scores(method.train(training(voices(speakers))), voices(speakers, 1, seed=1))
    assert found.argmax(1).tolist() == list(range(speakers))


def test_an_estimator_object_is_cloned_and_seeded():
    forest, probes = RandomForestClassifier(5), voices(9, rows=3, seed=1)
    first, second = (scores(Sklearn(forest).train(training(voices())), probes, 4) for _ in range(2))
    reseeded = Sklearn(forest).train(replace(training(voices()), rng=np.random.default_rng(1)))
    assert (first == second).all()
    assert (first != scores(reseeded, probes, 4)).any()
    assert forest.random_state is None
    assert not hasattr(forest, "classes_")


def test_a_fit_that_does_not_converge_is_noted():
    notes = []
    Sklearn(parameters=(("max_iter", 1),)).train(training(voices(), notes=notes))
    assert "failed to converge" in notes[0]


@pytest.mark.parametrize(
    ("method", "message"),
    [
        (Sklearn("RandomForestClasifier"), "Did you mean 'RandomForestClassifier'"),
        (Sklearn("svc"), "no classifier 'svc'.*SVC"),
        (Sklearn("collections.Counter"), "no classifier 'collections.Counter'"),
        (Sklearn("LinearRegression"), "no classifier"),
        (Sklearn(LinearRegression()), "not a classifier"),
        (Sklearn("VotingClassifier"), "build it in Python"),
        (Sklearn("SVC", parameters=(("kernal", "rbf"),)), "Did you mean 'kernel'"),
        (Sklearn("SVC", parameters=(("c", 1),)), "no parameter 'c'.* C,"),
        (Sklearn("SVC", parameters=(("C", -1),)), "'C' parameter"),
        (Sklearn(SVC(decision_function_shape="ovo")), "scores pairs"),
    ],
)
def test_sklearn_refuses_before_any_work(method, message):
    with pytest.raises(sb.InputError, match=message):
        method.check()


@pytest.mark.parametrize(
    ("method", "field", "value"),
    [
        (Gmm, "components", 0),
        (Gmm, "variance_floor", float("nan")),
        (GmmUbm, "relevance", 0),
        (Vq, "iterations", 0),
        (Lvq, "rate", 2),
        (Cosine, "dimensions", 3),
        (Sklearn, "estimator", SVC),
        (Sklearn, "estimator", 3),
    ],
)
def test_nonsense_is_refused_by_name(method, field, value):
    with pytest.raises(ValueError, match=field):
        method(**{field: value})


def test_on_librispeech_gmm_ubm_halves_the_eer_of_raw_likelihoods(corpora):
    folder, parts = corpora / "librispeech-test-clean", {}
    for row in csv.DictReader((folder / "split.csv").read_text().splitlines()):
        audio = sb.read_audio(folder / row["path"], sample_rate=8000)
        found = Mfcc().extract(audio, sb.Segments([(0, audio.seconds)]))
        parts.setdefault(row["role"], {}).setdefault(row["speaker"], []).append(found)
    enrolled = parts["enrol"]
    probes = {name: parts["test"].get(name, []) for name in enrolled}
    truth = np.repeat(np.eye(len(probes)), [len(own) for own in probes.values()], axis=0)

    def eer(found):
        false_alarms, hits, _ = roc_curve(truth.ravel(), found.ravel())
        return np.interp(0, false_alarms - (1 - hits), false_alarms)

    given = training(enrolled, parts["background"])
    raw, ratios = (scores(each.train(given), probes) for each in (Gmm(), GmmUbm()))
    # librosa and scikit-learn get 77.3% on this split.
    assert (raw.argmax(1) == truth.argmax(1)).mean() == pytest.approx(0.773, abs=0.03)
    assert eer(ratios) < eer(raw) / 2
