"""`speakerbench report`."""

from pathlib import Path
from typing import Annotated

import typer

from speakerbench.cli import flags


def command(
    runs: Annotated[
        list[Path], typer.Argument(metavar="RUN...", help="Folders that `run` or `score` wrote.")
    ],
    out: Annotated[
        Path | None,
        typer.Option(help="Where to write. One run: its own folder. Several: runs/merged."),
    ] = None,
    title: Annotated[str, typer.Option(help="The report's title, if not the runs' names.")] = "",
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace a report of other runs.")
    ] = False,
    by: flags.By = None,
    utterances: Annotated[
        Path | None, typer.Option(help="A table with `id` or `speaker`, and the columns for --by.")
    ] = None,
) -> None:
    """Rebuild a run's report, or merge runs into one leaderboard.

    It recomputes every metric from the scores, and needs no audio or plugin. Runs whose trials,
    audio or noise differ are refused.
    """
    from speakerbench.commands.report import report_on
    from speakerbench.report.terminal import print_ranking

    out = out or (runs[0] if len(runs) == 1 else Path("runs/merged"))
    print_ranking(report_on(runs, out, title, overwrite, by or (), utterances))
    print(f"\nReport: {typer.format_filename(out / 'report.html')}")
