import csv
import re

import numpy as np
import pytest
import soundfile
from scipy import stats
from scipy.spatial.distance import cdist
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

import speakerbench as sb
from speakerbench.cache.codec import decode, encode
from speakerbench_plugins.classifiers.mahalanobis import Mahalanobis
from speakerbench_plugins.features.ar import Ar
from speakerbench_plugins.models.discriminant import prune_samples, select_columns


def features(rows):
    rows = np.atleast_2d(rows)
    return sb.Features(rows, np.arange(len(rows)) * 0.01)


def train(method, samples, labels, text="", diagnostics=None):
    """The model and its note. Each of `samples` is an utterance: one row, or a matrix of frames."""
    notes = []
    enrolment = tuple(
        sb.Example(model=str(label), text=text, audio=None, features=features(rows))
        for rows, label in zip(samples, labels, strict=True)
    )
    training = sb.Training(
        models=tuple(str(label) for label in np.unique(labels)),
        enrolment=enrolment,
        background=(),
        rng=np.random.default_rng(0),
        note=notes.append,
        front_end=None,
        diagnostics={} if diagnostics is None else diagnostics,
    )
    return method.train(training), " ".join(notes)


def scores(model, probes):
    models = np.arange(len(model.discriminant.centres))
    return np.array([model.score(features(probe), models) for probe in probes])


def clusters(sizes, width, apart=1.0, seed=0):
    rng, labels = np.random.default_rng(seed), np.repeat(np.arange(len(sizes)), sizes)
    centres = apart * rng.standard_normal((len(sizes), width))
    samples = centres[labels] + rng.standard_normal((len(labels), width))
    return (samples @ rng.standard_normal((width, width))).astype(np.float32).astype(float), labels


def scatter(samples, labels):
    means = np.array([samples[labels == label].mean(0) for label in np.unique(labels)])
    return means, (samples - means[labels]).T @ (samples - means[labels])


def test_scores_are_minus_the_squared_distances_and_rank_as_lda_does():
    samples, labels = clusters([20, 35, 50, 15], 6)
    found = scores(train(Mahalanobis(), samples, labels)[0], samples)
    means, within = scatter(samples, labels)
    distances = cdist(samples, means, "mahalanobis", VI=np.linalg.inv(within / (120 - 4)))
    np.testing.assert_allclose(found, -(distances**2), rtol=1e-5)
    lda = LinearDiscriminantAnalysis(priors=np.full(4, 0.25)).fit(samples, labels)
    np.testing.assert_array_equal(found.argmax(1), lda.predict(samples))


def test_select_drops_a_column_of_pure_noise_19_times_in_20_and_says_so():
    samples, labels = clusters([20] * 6, 3, apart=2)
    draws = np.random.default_rng(1).standard_normal((200, 120))
    noisy = (np.insert(samples, 1, noise, axis=1) for noise in draws)
    notes = [train(Mahalanobis(select=True), each, labels, text="open")[1] for each in noisy]
    dropped = "For the text 'open', the model kept columns 1, 3, 4 of 4;"
    assert 181 <= sum(note.startswith(dropped) for note in notes) <= 199


@pytest.mark.parametrize("seed", range(4))
def test_select_is_not_misled_by_repeated_columns(seed):
    samples, labels = clusters([60] * 3, 10, apart=0.25, seed=seed)
    twice = select_columns(np.hstack([samples, samples]), labels, None, 0.95)
    assert sorted(twice % 10) == select_columns(samples, labels, None, 0.95).tolist()


@pytest.mark.parametrize("seed", range(4))
def test_selection_follows_wilks_lambda_by_determinants(seed):
    samples, labels = clusters([25] * 3, 10, apart=0.25, seed=seed)

    def wilks(columns):
        within, total = (scatter(samples[:, columns], by)[1] for by in (labels, labels * 0))
        return np.linalg.det(within) / np.linalg.det(total)

    kept = list(range(10))
    while len(kept) > 1:
        partial = np.array([wilks(kept) / wilks([c for c in kept if c != out]) for out in kept])
        freedom = 75 - 3 - len(kept) + 1
        if (1 / partial.max() - 1) * freedom / 2 >= stats.f.ppf(0.95, 2, freedom):
            break
        del kept[partial.argmax()]
    assert len(kept) < 10
    assert select_columns(samples, labels, 0.0, 0.95).tolist() == kept


def test_prune_drops_a_mislabelled_sample_and_says_so():
    samples, labels = clusters([20, 20], 2, apart=20)
    samples[0] = samples[-1]
    found = {}
    _, note = train(Mahalanobis(prune=True), samples, labels, diagnostics=found)
    assert found == {
        "pruned_samples": 1,
        "training_correct": 39,
        "training_samples": 39,
        "training_accuracy": 1,
    }
    assert "pruned 1 of 40 samples; classifies 39 of its 39 surviving" in note


@pytest.mark.parametrize("size", [21, 301])
def test_prune_keeps_half_of_each_speakers_samples(size):
    samples, labels = clusters([size] * 8, 2, apart=0.1)
    kept = prune_samples(samples, labels, None, 0.5)
    assert np.bincount(labels[kept]).min() == size // 2 + 1


@pytest.mark.parametrize("method", [Mahalanobis(), Mahalanobis(True, True)])
@pytest.mark.parametrize("sizes", [[1, 1, 1], [2, 1, 1], [3, 3, 3], [90, 90, 90], [4]])
def test_a_singular_covariance_still_tells_speakers_apart(method, sizes):
    rng, labels = np.random.default_rng(0), np.repeat(np.arange(len(sizes)), sizes)
    centres = 10 * rng.standard_normal((len(sizes), 20))

    def draw(labels):
        rows = centres[labels] + rng.standard_normal((len(labels), 20))
        return np.column_stack([rows + 1e4, rows + 1e4, np.ones(len(labels))])

    found = scores(train(method, draw(labels), labels)[0], draw(labels))
    assert np.isfinite(found).all()
    np.testing.assert_array_equal(found.argmax(1), labels)


def test_many_chunks_do_not_hide_a_singular_covariance():
    """As in mfcc+ar: the frames name the speaker, beside columns with one value an utterance."""
    rng = np.random.default_rng(0)

    def utterance(label):
        frames = 3 * label + rng.standard_normal((1000, 2))
        return np.hstack([frames, np.tile(rng.standard_normal(6), (1000, 1))])

    enrolled, probes = np.arange(8) % 4, np.arange(40) % 4
    model, _ = train(Mahalanobis(), [utterance(label) for label in enrolled], enrolled)
    found = scores(model, [utterance(label) for label in probes])
    assert -found.min() < 1e5
    assert (found.argmax(1) == probes).mean() > 0.6


@pytest.mark.parametrize("method", [Mahalanobis(), Mahalanobis(True, True)])
def test_constant_features_tie_and_count_as_wrong(method):
    model, note = train(method, np.ones((8, 3)), [0, 1] * 4)
    assert scores(model, [[1, 2, 3]]).tolist() == [[0, 0]]
    assert "classifies 0 of" in note


def test_mean_normalised_frames_are_told_apart_by_their_deviations():
    rng, labels = np.random.default_rng(0), np.arange(30) % 3

    def utterance(label, frames):
        rows = rng.standard_normal((frames, 3)) * np.roll([1, 2, 4], label)
        return rows - rows.mean(0)

    model, note = train(Mahalanobis(), [utterance(label, 25) for label in labels], labels)
    assert not note
    probes = [utterance(label, 113) for label in labels]
    np.testing.assert_array_equal(scores(model, probes).argmax(1), labels)
    assert np.isfinite(scores(model, [utterance(0, 1)])).all()
    cached = decode(encode(model, Mahalanobis), Mahalanobis)
    np.testing.assert_array_equal(scores(cached, probes), scores(model, probes))


@pytest.fixture(scope="module")
def digits(corpora):
    """FSDD's `ar` vectors, with each one's speaker number, text and whether it enrols."""
    with (corpora / "fsdd/split.csv").open() as file:
        rows = list(csv.DictReader(file))
    recordings = (sb.Audio(*soundfile.read(corpora / "fsdd" / row["path"])) for row in rows)
    vectors = [Ar().extract(audio, sb.Segments([(0, 9)])).vectors[0] for audio in recordings]
    speakers, texts, roles = ([row[key] for row in rows] for key in ("speaker", "text", "role"))
    labels = np.unique(speakers, return_inverse=True)[1]
    return np.array(vectors), labels, np.array(texts), np.array(roles) == "enrol"


# The percentages are those of an independent prototype on the same split.
@pytest.mark.parametrize(
    ("first", "prune", "on_training", "held_out"),
    [(7, False, 75, 66), (7, True, 99, 62), (1, False, 91, 83)],
)
def test_accuracy_on_spoken_digits_is_within_5_points_of_the_prototype(
    digits, first, prune, on_training, held_out
):
    vectors, labels, texts, enrols = digits
    vectors, right, noted = vectors[:, first - 1 :], [], []
    for text in np.unique(texts):
        known, probes = (texts == text) & enrols, (texts == text) & ~enrols
        model, note = train(Mahalanobis(prune=prune), vectors[known], labels[known])
        right.extend(scores(model, vectors[probes]).argmax(1) == labels[probes])
        noted.append(float(re.search(r"([\d.]+)%", note)[1]))
    assert len(right) == 1500
    assert 100 * np.mean(right) >= held_out - 5
    assert np.mean(noted) >= on_training - 5
