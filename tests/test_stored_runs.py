"""A run and a board of each released format open whole. These folders are never rewritten."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import speakerbench as sb
from speakerbench.cli.app import main
from speakerbench.commands.saving import other_experiment

FOLDERS = sorted(Path(__file__).with_name("stored").glob("format-*"))


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_it_gives_the_figures_that_it_was_written_with(folder):
    results, written = sb.load_results(folder), pd.read_csv(folder / "results.csv")
    assert results.table.system.tolist() == written.system.tolist()
    for metric in ("accuracy", "eer"):
        assert results.table[metric].tolist() == pytest.approx(written[metric].tolist())
    assert results.run.costs
    sb.assert_no_regression(folder / "baseline.json", results)


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_its_export_takes_scores(folder, tmp_path):
    """Every trial is right, but for the first probe's target."""
    trials = [line.split() for line in (folder / "export/trials").read_text().splitlines()]
    (tmp_path / "scores").write_text(
        "".join(
            f"{model} {probe} {(label == 'target') * (-1 if probe == trials[0][1] else 1)}\n"
            for model, probe, label in trials
        )
    )
    with pytest.raises(SystemExit, match="0"):
        main(["score", f"{folder}/export", f"{tmp_path}/scores", "--out", f"{tmp_path}/o"])
    assert sb.load_results(tmp_path / "o").table.accuracy.tolist() == [7 / 8, 1]


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_keys_added_since_do_not_make_it_another_experiment(folder, tmp_path):
    copy = shutil.copytree(folder, tmp_path / "copy")
    held = sb.load_results(copy).run.record
    sb.run(held.experiment, allow_leaks=True, out=copy, jobs=1, progress=False)

    def difference(**keys):
        record = held.model_copy(update={"experiment": held.experiment | keys})
        return other_experiment(copy, held, record)

    assert not difference(later=None, protocol=held.experiment["protocol"] | {"later": []})
    assert difference(later=["x"]).endswith("differs in later.")
    assert difference(seed=1).endswith("differs in seed.")


def test_a_board_gives_the_figures_and_marks_that_it_was_written_with(tmp_path):
    board = Path(__file__).with_name("stored") / "board-format-2"
    with pytest.raises(SystemExit, match="0"):
        main(["leaderboard", str(board), "--out", str(tmp_path)])
    found, written = (pd.read_csv(folder / "scores.csv") for folder in (tmp_path, board))
    columns = ["level", "task", "name", "entry", "error"]
    pd.testing.assert_frame_equal(found[columns], written[columns])
    assert sorted(pd.read_csv(tmp_path / "entries.csv").status) == ["self-reported", "verified"]
