"""Any two systems, and how many speakers they would need."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import speakerbench as sb
from speakerbench.stats.estimates import holm
from tests.bench.fake_runs import fake_run
from tests.bench.group_simulation import planned_power
from tests.bench.test_groups import saved, speakerbench

GMM, VQ = "none / mfcc / gmm", "none / mfcc / vq"


@pytest.fixture
def results_of(tmp_path):
    def load(name, classifiers=("gmm", "vq"), **keys):
        run = fake_run(["none"], ["mfcc"], classifiers, **{"speakers": 20, **keys})
        return sb.load_results(saved(run, tmp_path / name))

    return load


def test_it_is_a_paired_t_test_over_speakers(results_of):
    results = results_of("run", probes_each=30)
    table = results.versus("gmm", "mfcc/vq").set_index("condition")
    scores = results.scores()
    best = scores.loc[scores.groupby(["system", "condition", "probe"])["score"].idxmax()]
    accuracy = best.groupby(["system", "probe_speaker"])["target"].mean()
    oracle = stats.ttest_rel(accuracy[GMM], accuracy[VQ])
    pooled, each = table.loc["all conditions"], table.drop("all conditions")
    assert pooled["p_adjusted"] == pytest.approx(oracle.pvalue)
    assert (pooled["difference_low"], pooled["difference_high"]) == pytest.approx(
        oracle.confidence_interval()
    )
    assert (pooled["system"], pooled["reference"], pooled["verdict"]) == (GMM, VQ, "better")
    assert list(each["p_adjusted"]) == list(holm(each["p_value"]))
    assert results.versus(VQ, GMM, metric="eer")["verdict"][0] == "worse"

    spread = np.std(accuracy[GMM] - accuracy[VQ], ddof=1)
    count = results.speakers_needed(GMM, VQ, difference=0.01)
    power = stats.nct(count - 1, 0.01 / spread * count**0.5).sf(stats.t.isf(0.025, count - 1))
    assert power == pytest.approx(0.8, abs=0.02)
    with pytest.raises(sb.InputError, match=r"as 0\.02 for two points"):
        results.speakers_needed(GMM, VQ, difference=2)


def test_two_runs_pair_up_whatever_they_call_the_speakers(results_of, tmp_path, capsys):
    results = results_of("one")
    run = results.run
    trials = run.trials["default"]
    renamed = replace(
        trials, probe_speaker=19 - trials.probe_speaker, model_speaker=19 - trials.model_speaker
    )
    other = sb.load_results(saved(replace(run, trials={"default": renamed}), tmp_path / "two"))
    within, across = results.versus(GMM, VQ), results.versus(GMM, VQ, other)
    assert list(across["p_value"]) == pytest.approx(list(within["p_value"]))
    assert speakerbench("versus", results.folder, other.folder, GMM, VQ, "--difference", 0.02) == 0
    printed = " ".join(capsys.readouterr().out.split())
    assert f"{100 * within['difference'][0]:+.1f}" in printed
    assert f"{within['p_adjusted'][0]:.3f} not significant" in printed
    assert f"about {results.speakers_needed(GMM, VQ)} speakers" in printed


@pytest.mark.parametrize(
    ("keys", "message"), [({"seed": 1}, "noise differs"), ({"corpus_seed": 1}, "audio differs")]
)
def test_runs_that_heard_other_audio_are_refused(results_of, keys, message):
    with pytest.raises(sb.InputError, match=message):
        results_of("one").versus(GMM, VQ, results_of("two", **keys))


def test_failures_count_and_biased_scores_are_not_tested(results_of):
    results = results_of("run", failed=[(GMM, "clean")], cohort=["vq"])
    clean = results.versus(GMM, VQ).set_index("condition").loc["clean"]
    assert (clean["value"], clean["verdict"]) == (0, "worse")
    assert set(results.versus(GMM, VQ, metric="eer")["verdict"]) == {"not comparable"}
    with pytest.raises(sb.InputError, match="ranked apart"):
        results.speakers_needed(GMM, VQ, metric="eer")
    with pytest.raises(sb.InputError, match="is in several systems"):
        results.versus("mfcc", VQ)
    assert speakerbench("versus", results.folder, GMM, VQ, "--metric", "err") == 2


def test_a_trial_list_has_two_decimals(results_of, capsys):
    results = results_of("run", identification=False)
    assert speakerbench("versus", results.folder, GMM, VQ) == 0
    pooled = results.versus(GMM, VQ).iloc[0]
    assert f"{100 * pooled['value']:.2f}" in capsys.readouterr().out
    leader = results.leaderboard.iloc[0]
    assert f"{100 * leader['eer_low']:.2f}-{100 * leader['eer_high']:.2f}" in repr(results)


def test_unknown_speakers_give_no_interval_and_no_verdict(tmp_path, capsys):
    rng, labels = np.random.default_rng(0), np.arange(200) % 2
    trials = {side: [f"{side}{n}" for n in range(200)] for side in ("enrol", "test")}
    np.savez(tmp_path / "ours.npz", **{n: rng.normal(size=4) for x in trials.values() for n in x})
    results = sb.score(
        pd.DataFrame(trials | {"label": labels}),
        embeddings={"ours": tmp_path / "ours.npz"},
        scores={"theirs": 3 * labels + rng.normal(size=200)},
        out=tmp_path / "run",
    )
    assert "Read 400 embeddings of 4 values from ours.npz." in (
        results.folder / "report.md"
    ).read_text("utf-8")
    assert speakerbench("versus", results.folder, "ours", "theirs") == 0
    printed = capsys.readouterr().out
    assert "speakers unknown" in printed
    assert printed.splitlines()[6].split()[-4:] == ["–", "–", "not", "tested"]
    report = (results.folder / "report.md").read_text("utf-8").partition("## Failures")[0]
    for text in (report, repr(results), results.latex()):
        assert not re.search(r"100\.0|95\W+(interval|CI)|significant", text), text
    test = results.versus("ours", "theirs").iloc[0]
    assert (test["verdict"], np.isnan(test["p_value"])) == ("not tested", True)
    with pytest.raises(sb.InputError, match="speakers are unknown"):
        results.speakers_needed("ours", "theirs")


@pytest.mark.parametrize("metric", ["accuracy", "eer"])
def test_the_planned_speakers_give_the_planned_power(metric):
    assert 0.68 < planned_power(metric, 120, loss=0.25)[2] < 0.93
