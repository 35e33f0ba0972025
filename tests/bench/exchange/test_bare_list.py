"""Scores for a trial list that is in no export."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_curve

from speakerbench.commands.exchange.precision import narrowed


@pytest.fixture
def lists(tmp_path, monkeypatch):
    """Writes `trials`, `scores` and `utt2spk`, with utterances named by a template."""
    monkeypatch.chdir(tmp_path)

    def lists(template="id{speaker}/video/{number}.wav"):
        rng = np.random.default_rng(1)
        names = [template.format(speaker=number // 4, number=number) for number in range(48)]
        one, other = np.triu_indices(len(names), 1)
        target = one // 4 == other // 4
        scores = rng.normal(3.0 * target - 1.5, 1.7)
        pairs = [f"{names[a]} {names[b]}" for a, b in zip(one, other, strict=True)]
        Path("trials").write_text("".join(map("{:d} {}\n".format, target.tolist(), pairs)))
        order = rng.permutation(len(pairs))
        Path("scores").write_text("".join(f"{pairs[at]} {scores[at]}\n" for at in order))
        Path("utt2spk").write_text("".join(f"{n} id{at // 4}\n" for at, n in enumerate(names)))
        return target, scores

    return lists


def measured(command, *flags):
    status, text = command("score", "trials", "scores", "--out", "m.csv", "--overwrite", *flags)
    assert status == 0, text
    return pd.read_csv("m.csv").iloc[0], text


def test_the_metrics_are_those_of_the_formulas(lists, command):
    target, scores = lists()
    found, text = measured(command, "--llr")
    alarms, hits, _ = roc_curve(target, scores, drop_intermediate=False)
    assert found.eer == pytest.approx(np.interp(0, alarms - (1 - hits), alarms))
    assert found["min_dcf_0.05"] == pytest.approx(((1 - hits) + 19 * alarms).min())
    costs = np.log2(1 + np.exp(-scores[target])), np.log2(1 + np.exp(scores[~target]))
    assert found.cllr == pytest.approx((costs[0].mean() + costs[1].mean()) / 2)
    assert (found.trials, found.targets, found.failed) == (1128, 72, 0)
    assert f"{found.eer:.3%}" in text
    assert "cllr" not in measured(command)[0]


def test_distances_and_repeated_lines_are_pointed_out(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    Path("trials").write_text("1 a b\n0 a c\n1 a b\n")
    Path("scores").write_text("a b 0.2\na c 0.9\na b 0.2\n")
    found, text = measured(command)
    assert (found.trials, found.eer) == (2, 1)
    assert "negate distances" in text
    assert "counts once: 1." in text


def test_an_interval_needs_the_speakers(lists, command):
    lists()
    from_names, text = measured(command)
    assert "12 speakers that begin the names, as 'id0'" in text
    assert from_names.eer_low < from_names.eer < from_names.eer_high
    lists("wav/test/s{speaker}-{number}")
    assert measured(command)[0].eer_low == pytest.approx(from_names.eer_low)
    lists("u{number}")
    unknown, text = measured(command)
    assert ("eer_low" in unknown, "There is no interval" in text) == (False, True)
    assert measured(command, "--speakers", "utt2spk")[0].eer_low == pytest.approx(
        from_names.eer_low
    )


def test_speakers_stand_in_for_labels_and_may_not_contradict_them(lists, command):
    lists("u{number}")
    labelled = measured(command)[0]
    lines = Path("trials").read_text().splitlines(keepends=True)
    Path("trials").write_text("".join([*lines[:4], "1" + lines[4][1:], *lines[5:]]))
    assert "line 5 has a label" in command("score", "trials", "scores", "--speakers", "utt2spk")[1]
    Path("trials").write_text("".join(line[2:] for line in lines))
    assert "which trials are targets" in command("score", "trials", "scores")[1]
    assert measured(command, "--speakers", "utt2spk")[0].eer == labelled.eer


def test_a_failed_utterance_is_rejected_in_all_its_trials(lists, command):
    lists("u{number}")
    Path("failed").write_text("u7\n")
    assert measured(command, "--failed", "failed")[0].failed == 47
    Path("failed").write_text("u7\nu99\n")
    assert "line 2: 'u99' is in no" in command("score", "trials", "scores", "--failed", "failed")[1]


def test_the_output_replaces_nothing_unasked(lists, command):
    lists()
    measured(command)
    assert "m.csv exists" in command("score", "trials", "scores", "--out", "m.csv")[1]
    assert "make no run" in command("score", "trials", "scores", "--out", "runs/mine")[1]


NEAR = st.sampled_from([1e9, -1e9, 0.0, 1e300, -1e300, 3.4028234e38]).flatmap(
    lambda centre: st.integers(-3, 3).map(lambda step: centre * (1 + step * 1e-12) + step * 1e-60)
)


@given(st.lists(NEAR | st.floats(allow_nan=False, max_value=1e308), min_size=1))
def test_narrowing_keeps_every_order_and_tie(values):
    exact = np.array(values)
    scores, _ = narrowed(exact)
    assert scores.dtype == np.float32
    np.testing.assert_array_equal(scores[:, None] < scores, exact[:, None] < exact)
    np.testing.assert_array_equal(np.isfinite(scores), np.isfinite(exact))
    usual = np.abs(exact) < 1e38
    np.testing.assert_allclose(scores[usual], exact[usual], rtol=1e-4, atol=1e-37)
