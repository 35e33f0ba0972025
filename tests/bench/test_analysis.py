import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from statsmodels.stats.multitest import multipletests

from speakerbench.errors import InputError
from speakerbench.stats import POOLED, analyse
from speakerbench.stats.robustness import half_snr
from speakerbench.stats.selection import paired_test
from tests.bench.fake_runs import fake_run, with_record

BEST = "energy / mfcc / gmm"


@pytest.fixture(scope="module")
def analysis():
    return analyse(fake_run(speakers=30, baseline={"vad": "none"}, skills={"vq": -1}))


def test_the_table_has_a_row_for_each_cell(analysis):
    table, run = analysis.table, analysis.run
    assert len(table) == 32
    for row, cell in zip(table.itertuples(), run.record.cells, strict=True):
        first = run.scores(cell).reshape(300, 30).argmax(1)
        assert (row.system, row.condition, row.trials) == (cell.system, cell.condition, 300)
        assert row.accuracy == np.mean(first == run.trials["default"].probe_speaker)
        assert row.accuracy_low < row.accuracy <= row.accuracy_high
    assert table.snr[1:4].tolist() == [20, 10, 0]
    assert table.cllr.isna().all()


def test_swept_parameters_never_replace_a_column():
    run = fake_run(["energy"], ["mfcc"], ["gmm"], snrs=[5], populations=[4, 6])
    swept = {"components": 16, "trials": 3, "snr": 9}
    system = run.record.systems[0].model_copy(update={"parameters": swept})
    row = analyse(with_record(run, systems=(system,))).table.iloc[-1]
    names = ["components", "trials", "system_trials", "snr", "system_snr", "speakers"]
    assert row[names].tolist() == [16, 60, 3, 5, 9, 6]


def test_the_leaderboard_pools_and_marks_ties(analysis):
    board = analysis.leaderboard
    means = analysis.table.groupby("system").accuracy.mean().sort_values(ascending=False)
    assert board.system.tolist() == means.index.tolist()
    assert board.accuracy.tolist() == pytest.approx(means.tolist())
    assert board["rank"].tolist() == list(range(1, 9))
    assert board.tied[0]
    assert not board.tied[board.classifier == "vq"].any()
    assert (board.clean + 3 * board.noisy).tolist() == pytest.approx(4 * board.accuracy)


def test_equal_systems_are_tied():
    run = fake_run(["a"], ["b"], ["one", "two"], speakers=30, skills={"two": 0.35})
    assert analyse(run).leaderboard.tied.all()
    copied = replace(
        run, scores=lambda cell: run.scores(cell.model_copy(update={"system": "a / b / one"}))
    )
    assert analyse(copied).leaderboard["rank"].tolist() == [1, 1]


def test_each_system_meets_its_own_baseline(analysis):
    tests = analysis.comparisons.query("against == 'baseline' and metric == 'accuracy'")
    assert (tests.system.str.replace("energy", "none") == tests.reference).all()
    pooled, single = tests[tests.condition == POOLED], tests[tests.condition != POOLED]
    assert (len(pooled), len(single)) == (4, 16)
    assert set(pooled.verdict) == {"better"}
    for family in (pooled, single):
        assert family.p_holm.tolist() == pytest.approx(
            multipletests(family.p_value, method="holm")[1]
        )


def test_a_lower_eer_is_better():
    tests = analyse(fake_run(baseline={"system": BEST}, skills={BEST: -2})).comparisons
    tests = tests.query("against == 'baseline' and metric == 'eer' and condition == @POOLED")
    assert (len(tests), set(tests.verdict), set(tests.reference)) == (7, {"better"}, {BEST})
    assert (tests.difference < 0).all()


def test_failing_in_the_hardest_condition_does_not_help():
    whole = analyse(fake_run()).leaderboard.set_index("system").loc[BEST]
    analysis = analyse(fake_run(failed=[(BEST, "awgn(snr=0)")]))
    broken = analysis.leaderboard.set_index("system").loc[BEST]
    assert (broken.status, broken.failed_cells) == ("failed", 1)
    assert broken.accuracy < whole.accuracy
    assert broken.eer > whole.eer
    row = analysis.table.query("status == 'failed'").iloc[0]
    assert np.isnan(row.accuracy)
    assert not row.tied
    assert analysis.robustness.set_index("system").half_snr_is[BEST] == ""


def test_a_system_without_scores_has_no_rank():
    last = analyse(fake_run(not_applicable=[BEST])).leaderboard.iloc[-1]
    assert (last.system, last.status, last.tied) == (BEST, "not_applicable", False)
    assert last[["rank", "accuracy"]].isna().all()


def test_a_run_in_which_everything_failed():
    analysis = analyse(fake_run(["energy"], ["mfcc"], ["gmm"], snrs=(), failed=[(BEST, "clean")]))
    assert analysis.table.status.tolist() == analysis.leaderboard.status.tolist() == ["failed"]
    assert len(analysis.comparisons) == len(analysis.effects) == len(analysis.robustness) == 0


def test_cohort_eers_are_ranked_apart():
    analysis = analyse(fake_run(identification=False, cohort=["vq"], skills={"vq": 2}))
    board, tests = analysis.leaderboard, analysis.comparisons
    assert board.classifier.tolist() == ["gmm"] * 4 + ["vq"] * 4
    assert board["rank"].tolist() == [1, 2, 3, 4] * 2
    assert (tests.system.str.endswith("vq") == tests.reference.str.endswith("vq")).all()
    assert "classifier" not in set(analysis.effects.stage)


def test_stage_effects_are_marginal_means(analysis):
    table = analysis.table
    assert len(analysis.effects) == 6
    for row in analysis.effects.itertuples():
        mean = table.accuracy[table[row.stage] == row.method].mean()
        assert (row.mean, row.effect) == pytest.approx((mean, mean - table.accuracy.mean()))
        assert row.effect_low < row.effect < row.effect_high


def test_a_hole_in_the_grid_does_not_tilt_the_effects():
    analysis = analyse(fake_run(not_applicable=["none / mfcc / vq"], skills={"vq": -3}))
    table = analysis.table.query("not (features == 'mfcc' and classifier == 'vq')")
    effects = analysis.effects.query("stage == 'vad'").set_index("method")
    assert effects["mean"].to_dict() == pytest.approx(
        table.groupby("vad").accuracy.mean().to_dict()
    )


@pytest.mark.parametrize(
    ("clean", "expected"),
    [(1.0, (12.5, "at")), (0.8, (10, "at")), (0.2, (0, "below")), (2, (20, "above"))],
)
def test_the_snr_that_halves_accuracy(clean, expected):
    assert half_snr([(0, 0.2), (20, 0.8), (10, 0.4)], clean) == expected


def test_noise_met_in_training_is_marked():
    run = fake_run(["energy"], ["mfcc"], ["gmm", "vq"], noises=["awgn", "pink"])
    first, second = run.record.systems
    analysis = analyse(
        with_record(run, systems=(first.model_copy(update={"met": ("awgn",)}), second))
    )
    curves = analysis.robustness
    assert curves[curves.met][["system", "family"]].values.tolist() == [[BEST, "awgn"]]
    unmet = analysis.leaderboard.set_index("system").unmet.to_dict()
    assert unmet == curves.query("family == 'pink'").set_index("system").accuracy.to_dict()


def test_confusions_count_every_error(analysis):
    found = analysis.confusions("default", BEST, most=1000)
    accuracy = analysis.table.query("system == @BEST").accuracy
    assert found["count"].sum() == round((300 * (1 - accuracy)).sum())
    assert (found.share == found["count"] / 40).all()
    assert found["count"].is_monotonic_decreasing


def test_any_two_sets_of_cells_can_be_tested(analysis):
    table = analysis.table
    sets = [table[table.classifier == name] for name in ("gmm", "vq")]
    found = paired_test(analysis, *sets, None)
    assert found.value == pytest.approx(sets[0].accuracy.mean() - sets[1].accuracy.mean())
    assert found.p_value < 1e-6
    with pytest.raises(InputError, match="Did you mean 'clean'"):
        analysis.mean("default", [(BEST, "claen")])


def test_slow_libraries_are_not_imported():
    slow = "{'scipy.stats', 'scipy.optimize', 'numba', 'sklearn', 'matplotlib'}"
    modules = "speakerbench.stats, speakerbench.commands.compare"
    code = f"import sys, {modules}; print({slow} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
