"""A run folder of each released format opens whole. These folders are never rewritten."""

from pathlib import Path

import pandas as pd
import pytest

import speakerbench as sb

FOLDERS = sorted(Path(__file__).with_name("stored").glob("format-*"))


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda folder: folder.name)
def test_it_gives_the_figures_that_it_was_written_with(folder):
    results, written = sb.load_results(folder), pd.read_csv(folder / "results.csv")
    assert results.table.system.tolist() == written.system.tolist()
    for metric in ("accuracy", "eer"):
        assert results.table[metric].tolist() == pytest.approx(written[metric].tolist())
    assert results.run.costs
    sb.assert_no_regression(folder / "baseline.json", results)
