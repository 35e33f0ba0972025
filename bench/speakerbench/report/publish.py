"""Write everything that people read of a run."""

from pathlib import Path

from speakerbench.report.charts.rendering import Renderer
from speakerbench.report.content.outline import run_report
from speakerbench.report.writing import write_document
from speakerbench.results.run import Run
from speakerbench.stats import Analysis, analyse


def publish(run: Run, folder: Path, renderer: Renderer | None = None) -> Analysis:
    """Write the CSV files, `report.md`, `report.html`, `figures/` and `tables/`.

    The same scores give the same bytes. Costs vary, so only the page and its cost figure show them.
    `renderer` says where figures are drawn and kept: by default in this process, and nowhere.
    """
    analysis = analyse(run)
    frames = {
        "results.csv": analysis.table,
        "comparisons.csv": analysis.comparisons,
        "tables/leaderboard.csv": analysis.leaderboard,
        "tables/stage-effects.csv": analysis.effects,
        "tables/robustness.csv": analysis.robustness,
    }
    if not analysis.groups.empty:
        frames["groups.csv"] = analysis.groups
    write_document(run_report(analysis), folder, renderer, frames)
    return analysis
