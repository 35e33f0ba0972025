import math
from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import speakerbench as sb
from speakerbench.commands.vad.metrics import measures
from speakerbench.commands.vad.tally import tally

centiseconds = st.lists(st.tuples(st.integers(-50, 1050), st.integers(0, 300)), max_size=8)


def test_a_case_worked_by_hand():
    first = tally(sb.Segments([(1, 4), (6, 7)]), sb.Segments([(2, 5), (6, 6.5), (9, 10.5)]), 10)
    second = tally(sb.Segments([(0, 6)]), sb.Segments([(0.5, 8)]), 8)
    assert (first, second) == ((4, 6, 1.5, 2), (6, 2, 0.5, 2))
    values = [value for value, _, _ in astuple(measures(np.array([first, second])))]
    assert values == pytest.approx([0.2, 0.5, 0.65, 0.6])


@given(centiseconds, centiseconds)
def test_a_tally_agrees_with_counting_frames(spoken, kept):
    def both_ways(spans):
        mask = np.zeros(1000, bool)
        for start, length in spans:
            mask[max(start, 0) : max(start + length, 0)] = True
        return mask, sb.Segments([(start / 100, (start + n) / 100) for start, n in spans])

    (truth, labels), (found, answer) = both_ways(spoken), both_ways(kept)
    counts = [truth, ~truth, truth & ~found, found & ~truth]
    assert tally(labels, answer, 10) == pytest.approx([m.sum() / 100 for m in counts], abs=1e-9)


def test_a_rate_of_nothing_is_undefined_and_not_zero():
    noise_alone = measures(np.array([[0, 10, 0, 1], [0, 10, 0, 3]], float))
    assert noise_alone.false_alarm.value == pytest.approx(0.2)
    undefined = noise_alone.miss, noise_alone.balanced_accuracy, noise_alone.detection_error
    assert all(math.isnan(each.value) for each in undefined)


def test_one_speaker_bounds_nothing_and_no_errors_still_leave_doubt():
    alone = measures(np.array([[50, 50, 5, 5]], float))
    assert astuple(alone.balanced_accuracy) == pytest.approx((0.9, 0, 1))
    assert alone.detection_error.high == math.inf
    perfect = measures(np.array([[50, 50, 0, 0]] * 6, float))
    assert perfect.balanced_accuracy.low < 0.95
    assert perfect.detection_error.high > 0.05


@pytest.mark.parametrize("speakers", [6, 20])
def test_intervals_cover_the_truth_where_speakers_differ(speakers):
    rng, covered = np.random.default_rng(0), []
    # Misses average 0.1 and false alarms 0.3, and there is half as much non-speech as speech.
    truths = 0.1, 0.3, 0.8, 0.25
    for _ in range(500):
        speech, non_speech = rng.uniform(20, 100, speakers), rng.uniform(10, 50, speakers)
        errors = speech * rng.beta(2, 18, speakers), non_speech * rng.beta(1.5, 3.5, speakers)
        found = astuple(measures(np.column_stack((speech, non_speech, *errors))))
        covered.append([low <= t <= high for t, (_, low, high) in zip(truths, found, strict=True)])
    assert (np.abs(np.mean(covered, axis=0) - 0.955) < 0.035).all(), np.mean(covered, axis=0)
