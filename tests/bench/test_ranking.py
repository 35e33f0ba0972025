"""Who is ranked with whom, over which conditions, and how each format shows it."""

import re

import pandas as pd
import pytest

from speakerbench.report.publish import publish
from speakerbench.report.terminal import ranking_text
from speakerbench.results.merge import merge
from speakerbench.stats import analyse
from tests.bench.fake_runs import fake_run

NORMS = {"a": "none", "b": "background", "c": "enrolment", "d": "pooled", "e": "cohort"}
TRAINED = "trained on the evaluated speakers"


def run_of(*classifiers, **changes):
    return fake_run(["v"], ["f"], classifiers, **changes)


def board_of(run):
    return analyse(run).leaderboard.set_index("classifier")


def biased_run(**changes):
    return run_of(*NORMS, score_norms=NORMS, skills={"c": 1, "e": 2}, **changes)


def test_eers_make_three_rankings_each_with_its_own_leader():
    analysis = analyse(biased_run(identification=False))
    board, tests = analysis.leaderboard, analysis.comparisons
    assert board.classifier.tolist() == list("abcde")
    assert board["rank"].tolist() == [1, 2, 1, 2, 1]
    assert set(tests.system.str[-1] + tests.reference.str[-1]) <= {"ab", "ba", "cd", "dc"}


def test_accuracy_makes_one_ranking():
    board = board_of(biased_run())
    assert board["rank"].tolist() == [1, 2, 3, 4, 5]
    assert board.eer_rank.to_dict() == {"a": 1, "b": 2, "c": 1, "d": 2, "e": 1}


def test_every_format_says_who_learnt_from_the_evaluated_speakers(tmp_path):
    analysis = publish(biased_run(identification=False), tmp_path)
    for name in ("results.csv", "tables/leaderboard.csv"):
        table = pd.read_csv(tmp_path / name)
        assert set(table.classifier[table.eer_group == TRAINED]) == {"c", "d"}
    for name in ("report.md", "report.html", "tables/leaderboard.tex"):
        rows = [line for line in (tmp_path / name).read_text().splitlines() if TRAINED in line]
        assert any("v / f / c" in row for row in rows)
        assert not any("v / f / b" in row for row in rows if "v / f / c" not in row)
    text = ranking_text(analysis, 200)
    assert re.search(rf"e1 +v / f / c.*e Ranked apart: {TRAINED}", text, re.DOTALL)
    assert "v / f / a has the lowest EER in its ranking" in text


def test_a_biased_leader_is_not_a_plain_winner():
    run = run_of("c", "d", score_norms=NORMS, identification=False)
    assert f"This EER is optimistically biased: {TRAINED}." in ranking_text(analyse(run), 1000)


def test_only_the_best_value_is_bold(tmp_path):
    analysis = publish(run_of("a", "b", "c", skills={"b": 0.2, "c": 0.4}), tmp_path)
    assert analysis.leaderboard.tied.all()
    best = analysis.table.groupby("condition").accuracy.max()
    for name, values in (("leaderboard", analysis.leaderboard.accuracy[:1]), ("conditions", best)):
        bold = re.findall(r"textbf\{([\d.]+)", (tmp_path / f"tables/{name}.tex").read_text())
        assert {text for text in bold if float(text) > 30} == {
            f"{100 * value:.1f}" for value in values if value > 0.3
        }


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("lacks", [{"snrs": ()}, {"clean": False}, {"snrs": (20, 5)}])
def test_a_partial_system_is_unranked_and_changes_no_figure(tmp_path, order, lacks):
    whole, partial = run_of("a", "b"), run_of("c", "d", "e", **lacks)
    board = publish(merge([whole, partial][::order]), tmp_path).leaderboard.set_index("classifier")
    pd.testing.assert_frame_equal(board[:2], board_of(whole))
    assert board[2:][["rank", "accuracy"]].isna().all(axis=None)
    assert set(board.status[2:]) == {"partial"}
    assert "not ranked: run under other conditions" in (tmp_path / "report.md").read_text()


def test_a_newcomer_with_more_conditions_does_not_unseat_a_board():
    held = run_of("a", "b", snrs=(20,))
    board = board_of(merge([held, run_of("c")]))
    pd.testing.assert_frame_equal(board[:2], board_of(held))
    assert board.loc["c", ["rank", "accuracy"]].isna().all()
    assert board.reason["c"].startswith("The ranked systems were not run under")


def test_a_failed_cell_counts_the_same_whoever_else_is_in_the_grid():
    failed = [("v / f / a", "awgn(snr=0)")]
    alone, beside = (run_of(*names, failed=failed) for names in ("a", "ab"))
    scored = analyse(alone).table.accuracy.sum()
    assert board_of(alone).accuracy["a"] == board_of(beside).accuracy["a"]
    assert board_of(alone).accuracy["a"] == pytest.approx(scored / 4)
