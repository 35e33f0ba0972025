"""Scores for a trial list that is in no export."""

import gzip
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_curve

from speakerbench.commands.score.precision import narrowed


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
    assert "m.csv already exists" in command("score", "trials", "scores", "--out", "m.csv")[1]
    assert "a whole run" in command("score", "trials", "--scores", "scores", "--out", "n.csv")[1]


def test_a_folder_gets_a_run_with_the_same_figures(lists, command):
    lists()
    assert command("score", "trials", "scores", "--out", "run")[0] == 0
    columns = ["eer", "eer_low", "eer_high", "min_dcf_0.01", "min_cllr"]
    found = pd.read_csv("run/results.csv").iloc[0]
    assert found[columns].tolist() == pytest.approx(measured(command)[0][columns].tolist())


@pytest.mark.parametrize("line", ["1 {0}.wav {0}.wav", "1 ./{0}.m4a {0}.wav"])
def test_a_recording_tried_against_itself_is_a_leak(lists, command, line):
    lists("u{number}.wav")
    sound, before = measured(command)[0], Path("trials").read_text()
    selves = [line.format(f"u{number}") for number in range(48)]
    Path("trials").write_text(before + "\n".join(selves))
    with Path("scores").open("a") as scores:
        scores.writelines(f"{each[2:]} 9.5\n" for each in selves)
    status, text = command("score", "trials", "scores")
    assert status == 2
    assert all(words in text for words in ("leak", "line 1129", "48 such", "--allow-leaks"))
    marked, text = measured(command, "--allow-leaks")
    assert (marked.leaks, marked.eer < sound.eer, "with leaks" in text) == (48, True, True)
    Path("trials").write_text(before)
    mended, text = measured(command)
    assert (mended.eer, "leaks" in mended, "not used: 48." in text) == (sound.eer, False, True)


NIST_KEY = "modelid\tsegmentid\tside\ttargettype\tgender\n", "{m}\t{c}\t{s}\t{word}\tmale\n"
NIST_OUTPUT = "modelid\tsegmentid\tside\tLLR\n", "{m}\t{c}\t{s}\t{x}\n"


@pytest.mark.parametrize(
    ("key", "output", "said"),
    [
        (NIST_KEY, NIST_OUTPUT, "side, targettype as label; not used: gender"),
        (NIST_KEY, ("", "{m} {c}_{S} {x}\n"), "column 3 as score"),
        (("", "{m},{c},{S},{word},Y,N\n"), ("", "{m} {c} {s} {x}\n"), "used: column 5, column 6"),
        (
            ("label;test;channel;enrol\n", "{word};{c}.sph;{n};{m}\n"),
            NIST_OUTPUT,
            "channel as side",
        ),
        (("", "{m} {c}-{s} {word}\n"), NIST_OUTPUT, "LLR as score"),
    ],
)
def test_each_side_of_a_call_is_a_trial(tmp_path, monkeypatch, command, key, output, said):
    monkeypatch.chdir(tmp_path)
    rows = [
        {"m": 1000 + model, "c": f"call{call}", "s": "ab"[side], "S": "AB"[side], "n": side + 1}
        | {"word": "target" if is_target else "nontarget", "x": is_target + call / 8}
        for model, call, side in np.ndindex(3, 3, 2)
        for is_target in [model == (call + side) % 3]
    ]
    Path("trials").write_text(key[0] + "".join(map(key[1].format_map, rows)))
    Path("scores").write_text(output[0] + "".join(map(output[1].format_map, rows[::-1])))
    found, text = measured(command)
    assert (found.trials, found.targets, found.eer) == (18, 6, 0)
    assert said in text


def test_scores_may_leave_out_a_side_only_where_there_is_one(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    Path("trials").write_text("model segment side label\nm x a target\nm y a nontarget\n")
    Path("scores").write_text("m x 2.5\nm y 0.5\n")
    Path("utt2spk").write_text("m ann\nx ann\ny bob\n")
    assert measured(command, "--speakers", "utt2spk")[0].eer == 0
    Path("scores").write_text("m x a 2.5\nm y b 0.5\n")
    assert "'m y:a' has no score" in command("score", "trials", "scores")[1]
    Path("trials").write_text("model segment side label\nm x 1 target\nm y 1 nontarget\n")
    assert "Write a for the first" in command("score", "trials", "scores")[1]


@pytest.mark.parametrize(
    ("save", "kind"),
    [
        (lambda file: np.save(file, np.ones((4, 8))), "a NumPy array"),
        (lambda file: np.savez(file, u0=np.ones(8)), "archive of NumPy arrays"),
        (lambda file: pickle.dump({"u0": [0.5]}, file), "a Python pickle"),
        (lambda file: file.write(b"u0 \0BFV \4\1\0\0\0\0\0\x80?"), "a binary Kaldi archive"),
        (lambda file: file.write(b"u0  [ 0.1 0.2 ]\n"), "a vector for each name"),
        (lambda file: file.write(b"u0 exp/xvector.ark:3\n"), "a vector for each name"),
        (lambda file: file.write(b"u0" + b",-0.25" * 192), "a vector for each name"),
        (lambda file: file.write(gzip.compress(b"u0 u1 0.5")), "Unpack it"),
    ],
)
def test_what_is_not_scores_is_named_for_what_it_is(lists, command, save, kind):
    lists("u{number}")
    with Path("scores").open("wb") as file:
        save(file)
    status, text = command("score", "trials", "scores")
    assert (status, kind in text, "UTF-8" in text) == (2, True, False)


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
