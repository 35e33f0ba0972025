"""Write everything that people read of a run."""

from pathlib import Path

from speakerbench.report.charts.rendering import Renderer
from speakerbench.report.content.outline import run_report
from speakerbench.report.tables import write_csv
from speakerbench.report.writing import write_document
from speakerbench.results.run import Run
from speakerbench.stats import Analysis, analyse


def publish(run: Run, folder: Path, renderer: Renderer | None = None) -> Analysis:
    """Write the CSV files, `report.md`, `report.html`, `figures/` and `tables/`.

    The same scores give the same bytes. Costs vary, so only the page and its cost figure show them.
    `renderer` says where figures are drawn and kept: by default in this process, and nowhere.
    """
    analysis = analyse(run)
    write_document(run_report(analysis), folder, renderer)
    write_csv(analysis.table, folder / "results.csv")
    write_csv(analysis.comparisons, folder / "comparisons.csv")
    write_csv(analysis.leaderboard, folder / "tables/leaderboard.csv")
    write_csv(analysis.effects, folder / "tables/stage-effects.csv")
    write_csv(analysis.robustness, folder / "tables/robustness.csv")
    return analysis
