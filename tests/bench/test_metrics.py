import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from llreval.cllr import cllr, min_cllr
from llreval.pav_rocch import PAV
from scipy.optimize import brentq
from sklearn.metrics import balanced_accuracy_score, roc_curve, top_k_accuracy_score

from speakerbench.stats.cells import Evaluator
from speakerbench.stats.detection import Roc
from speakerbench.stats.identification import count_confusions
from tests.bench.fake_runs import fake_scores, fake_trials

FAILED = -np.inf


def roc_of(targets, nontargets) -> Roc:
    scores = np.array([*targets, *nontargets], np.float32)
    return Roc.of(scores, np.arange(len(scores)) < len(targets))


def measured(rows, **shape):
    trials = fake_trials(**shape)
    return Evaluator.of(trials).measure(np.array(rows, np.float32).ravel())


def test_the_reference_vector():
    roc = roc_of([1, 3, 4], [-1, 0, 2, 0.5])
    found = roc.eer(), roc.min_dcf(0.01), roc.cllr(), roc.min_cllr()
    assert found == pytest.approx((0.25, 1 / 3, 0.83209, 0.28736), abs=5e-6)


@pytest.mark.parametrize("step", [1e-4, 0.25, 2.0])
@pytest.mark.parametrize("size", [3, 40, 3000])
def test_agrees_with_scikit_learn_and_llreval(size, step):
    rng = np.random.default_rng(size)
    for skill in (-1, 0, 1, 2, 3, 6):
        target = np.arange(4 * size) < size
        scores = (np.round(rng.normal(skill * (target - 0.5)) / step) * step).astype(np.float32)
        roc, exact = Roc.of(scores, target), scores.astype(float)
        alarms, hits, _ = roc_curve(target, exact, drop_intermediate=False)
        along = np.arange(len(hits))
        crossing = brentq(np.interp, 0, along[-1], (along, 1 - hits - alarms), xtol=1e-12)
        assert roc.eer() == pytest.approx(np.interp(crossing, along, alarms), abs=1e-9)
        for prior in (0.01, 0.05):
            costs = prior * (1 - hits) + (1 - prior) * alarms
            assert roc.min_dcf(prior) == pytest.approx(costs.min() / prior)
        assert roc.cllr() == pytest.approx(cllr(exact[target], exact[~target]))
        assert roc.min_cllr() == pytest.approx(min_cllr(PAV(exact, target.astype(int))), abs=1e-9)


@pytest.mark.parametrize(
    ("targets", "nontargets", "eer", "min_dcf", "min_cllr"),
    [
        ([2, 2], [2, 2, 2], 0.5, 1, 1),
        ([0.0], [-0.0], 0.5, 1, 1),
        ([2, 3], [0, 1], 0, 0, 0),
        ([0, 1], [2, 3], 1, 1, 1),
        ([FAILED], [FAILED, FAILED], 1, 1, 1),
    ],
)
def test_extremes(targets, nontargets, eer, min_dcf, min_cllr):
    roc = roc_of(targets, nontargets)
    assert (roc.eer(), roc.min_dcf(0.01), roc.min_cllr()) == pytest.approx((eer, min_dcf, min_cllr))


@pytest.mark.parametrize("failed", [1, 2, 3])
def test_a_failed_trial_is_rejected_at_every_threshold(failed):
    roc = roc_of([FAILED] * failed + [5] * (4 - failed), [FAILED] * failed + [0] * (4 - failed))
    assert roc.eer() == roc.min_dcf(0.01) == roc.det_curve(10).miss.min() == failed / 4
    assert roc.cllr() == np.inf
    lowest = roc_of([-9] * failed + [5] * (4 - failed), [-9] * failed + [0] * (4 - failed))
    assert roc.min_cllr() == pytest.approx(lowest.min_cllr())


def test_a_thinned_det_curve_is_points_of_the_whole_one():
    trials = fake_trials(30, 20)
    scores = fake_scores(trials, 2.5, 0, 1)
    curve = Roc.of(scores, trials.target).det_curve(50)
    alarms, hits, _ = roc_curve(trials.target, scores, drop_intermediate=False)
    whole = set(zip(alarms.round(9), (1 - hits).round(9), strict=True))
    assert set(zip(curve.false_alarm.round(9), curve.miss.round(9), strict=True)) <= whole
    assert 30 < len(curve.miss) <= 50
    assert (np.diff(curve.miss) >= 0).all()


def test_identification_agrees_with_scikit_learn():
    trials = fake_trials(12, np.arange(3, 15))
    scores = fake_scores(trials, 1.5, 0, 1)
    matrix, truth = scores.reshape(-1, 12), trials.probe_speaker
    found = Evaluator.of(trials).measure(scores)
    assert found.estimates["accuracy"].value == top_k_accuracy_score(truth, matrix, k=1)
    assert found.columns["top5"] == top_k_accuracy_score(truth, matrix, k=5)
    by_speaker = balanced_accuracy_score(truth, matrix.argmax(1))
    assert found.columns["speaker_accuracy"] == pytest.approx(by_speaker)


def test_ties_and_failed_probes_are_wrong():
    rows = [[1, 1, 0], [0, 2, FAILED], [FAILED] * 3]
    found = measured(rows, speakers=3, probes_each=1)
    assert found.estimates["accuracy"].value == 1 / 3
    assert [found.columns[name] for name in ("trials", "failed", "top5")] == [3, 1, 2 / 3]
    confusions = count_confusions(fake_trials(3, 1), [np.array(rows, np.float32).ravel()])
    assert confusions == [("s000", "s001", 1, 1.0)]


def test_open_set_rates():
    known = [[20, 0], [8.5, 0], [8, 0], [30, 29]]
    unknown = [[best, -1] for best in range(10)]
    found = measured(known + unknown, speakers=3, probes_each=[3, 1, 10], unknown=1)
    assert (found.columns["trials"], found.columns["unknown"]) == (4, 10)
    assert found.estimates["accuracy"].value == 3 / 4
    assert (found.columns["dir_0.01"], found.columns["dir_0.1"]) == (1 / 4, 2 / 4)


def test_a_trial_list_counts_pairs_and_has_no_accuracy():
    found = measured([[1, 0], [FAILED] * 2], speakers=2, probes_each=1, identification=False)
    assert list(found.estimates) == ["eer"]
    assert (found.columns["trials"], found.columns["failed"]) == (4, 2)


def test_nan_is_never_scored():
    with pytest.raises(ValueError, match="NaN"):
        measured([[1, np.nan], [0, 1]], speakers=2, probes_each=1)


def test_memory_is_a_small_multiple_of_the_scores():
    trials = replace(fake_trials(100, 100), identification=False)
    rng = np.random.default_rng(0)
    trials = replace(trials, target=rng.random(len(trials.probe)) < 0.5)
    scores = rng.normal(2.0 * trials.target).astype(np.float32)
    tracemalloc.start()
    found = Evaluator.of(trials).measure(scores, llr=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert found.estimates["eer"].value == pytest.approx(0.1587, abs=0.002)
    assert peak / len(scores) < 65
