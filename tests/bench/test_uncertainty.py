import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.multitest import multipletests

from speakerbench.stats.cells import Evaluator
from speakerbench.stats.estimates import (
    Estimate,
    degrees_of_freedom,
    difference,
    holm,
    interval,
    model_confidence_set,
    speaker_deviations,
)
from tests.bench.fake_runs import fake_trials
from tests.bench.simulation import (
    accuracy_coverage,
    called_worse,
    eer_coverage,
    heavy_tailed_coverage,
)


def rate(hits, trials) -> Estimate:
    hits, trials = np.broadcast_arrays(np.array(hits, float), np.array(trials, float))
    deviations = speaker_deviations(hits, trials)
    return Estimate(hits.sum() / trials.sum(), deviations, degrees_of_freedom(trials), trials.sum())


@pytest.mark.parametrize("probes", [(20, 20), (5, 40)])
@pytest.mark.parametrize("accuracy", [0.6, 0.85, 0.97])
@pytest.mark.parametrize("speakers", [6, 30, 100])
def test_accuracy_intervals_cover(speakers, accuracy, probes):
    assert 0.92 <= accuracy_coverage(speakers, accuracy, 0.1, 2000, probes) <= 0.98


def test_accuracy_intervals_cover_where_few_speakers_make_all_the_errors():
    assert 0.92 <= accuracy_coverage(6, 0.97, 0.2, 2000, (50, 50)) <= 0.98


@pytest.mark.parametrize("eer", [0.03, 0.15])
@pytest.mark.parametrize(
    ("speakers", "probes", "samples"), [(6, 20, 1500), (30, 10, 600), (100, 2, 500)]
)
def test_eer_intervals_cover(speakers, probes, samples, eer):
    assert 0.92 <= eer_coverage(speakers, eer, samples, probes) <= 0.98


def test_eer_intervals_cover_where_target_scores_have_a_heavy_tail():
    covered, share_of_worst_three = heavy_tailed_coverage(500)
    assert 0.7 < share_of_worst_three < 0.85
    assert covered >= 0.9


@pytest.mark.parametrize(("systems", "samples"), [(4, 1000), (32, 300), (100, 150)])
def test_equal_systems_are_seldom_called_worse(systems, samples):
    assert called_worse(systems, 30, samples)[0] <= 0.07


def test_a_far_worse_system_is_called_worse_with_few_speakers_and_many_systems():
    assert called_worse(32, 6, 100, (50, 50), loss=1.25)[0] >= 0.4


def test_the_confidence_set_is_students_test_against_the_leader_or_the_mean():
    hits = np.random.default_rng(0).normal([[900], [800], [780], [500]], 80, (4, 8)).round()
    leader, *rivals = (rate(own, 1000) for own in hits)
    to_leader = stats.ttest_rel(hits[1:], hits[:1], axis=1).pvalue
    to_mean = stats.ttest_rel(hits[3], hits[:3].mean(axis=0)).pvalue
    found = model_confidence_set(leader, rivals)
    assert found[2] == pytest.approx(max(3 * to_leader[2], min(6 * to_leader[2], 4 * to_mean)))
    assert (holm(to_leader) <= found + 1e-12).all()
    assert model_confidence_set(leader, rivals[:1]) == pytest.approx(to_leader[:1])


def test_one_speaker_who_makes_all_the_errors_does_not_make_the_interval_useless():
    """Were each speaker all right or all wrong, 39 of 40 would give Wilson's bound of 0.87."""
    assert 0.85 < interval(rate([10] + [40] * 39, 40)).low < 0.9


def test_both_sides_of_a_nontarget_trial_count():
    """One model that attracts every voice makes the EER uncertain, though all probes fare alike."""
    trials = fake_trials(20, 50)
    even = np.random.default_rng(0).normal(3.0 * trials.target)
    attractive = even + 9 * ((trials.model == 0) & ~trials.target)
    found = [
        Evaluator.of(trials).measure(s.astype(np.float32)).estimates["eer"]
        for s in (even, attractive)
    ]
    assert np.abs(found[1].deviations).argmax() == 0
    assert np.linalg.norm(found[1].deviations) > 3 * np.linalg.norm(found[0].deviations)


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30)), min_size=1, max_size=8))
def test_intervals_hold_the_value_and_stay_in_range(counts):
    hits, misses = np.array(counts).T
    misses[0] += not (hits + misses).any()
    found = interval(rate(hits, hits + misses))
    assert 0 <= found.low <= found.value <= found.high <= 1
    assert found.low < found.high


def test_a_perfect_score_is_less_certain_with_fewer_speakers():
    few, many = interval(rate([100] * 6, 100)), interval(rate([10] * 60, 10))
    assert few.low < many.low < 1 == few.high == many.high


def test_one_speaker_proves_nothing():
    first, second = rate([90], 100), rate([10], 100)
    assert (interval(first).low, interval(first).high) == (0, 1)
    assert difference(first, second).p_value == 1


def test_the_paired_test_is_students_where_speakers_have_equal_trials():
    first, second = np.random.default_rng(0).integers(5, 21, (2, 15))
    found, expected = (
        difference(rate(first, 20), rate(second, 20)),
        stats.ttest_rel(first / 20, second / 20),
    )
    assert found.p_value == pytest.approx(expected.pvalue)
    assert (found.low, found.high) == pytest.approx(tuple(expected.confidence_interval()))


def test_a_few_speakers_who_each_lose_one_trial_prove_little():
    assert difference(rate([10] * 4, 10), rate([9] * 4, 10)).p_value > 0.1
    assert difference(rate([10] * 40, 10), rate([9] * 40, 10)).p_value < 1e-5


def test_equal_results_still_have_an_interval():
    found = difference(rate([10] * 4, 10), rate([10] * 4, 10))
    assert found.low < found.value == 0 < found.high
    assert found.p_value == 1


def test_holm_agrees_with_statsmodels():
    p_values = (np.random.default_rng(0).random(40) ** 4).round(3)
    assert holm(p_values) == pytest.approx(multipletests(p_values, method="holm")[1])
