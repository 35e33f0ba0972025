"""`speakerbench study`."""

from pathlib import Path
from typing import Annotated

import typer

from speakerbench.cli import flags


def command(
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[STUDY]...",
            help="leaderboard, study-a, study-b, study-c, crossed or detectors. By default all.",
        ),
    ] = None,
    out: Annotated[Path, typer.Option(help="Gets a folder for each study.")] = Path("reports"),
    dataset: flags.Datasets = None,
    noise: Annotated[
        str | None, typer.Option(metavar="FOLDER", help="Recorded noise, as one more condition.")
    ] = None,
    protocol: flags.ProtocolSettings = None,
    runs: Annotated[Path, typer.Option(help="Gets the whole runs.")] = Path("runs/studies"),
    from_runs: Annotated[
        bool, typer.Option("--from-runs", help="Score nothing: write from the runs already there.")
    ] = False,
    findings: Annotated[
        Path | None, typer.Option(help="A page whose <!-- findings --> block is rewritten.")
    ] = None,
    overwrite: flags.Overwrite = False,
    jobs: flags.Jobs = None,
    device: flags.Device = None,
    plugins: flags.Plugins = None,
) -> None:
    """Repeat the published studies, and say which of their claims hold."""
    from speakerbench.engine.session import Options
    from speakerbench.studies.parts import StudyRequest
    from speakerbench.studies.publishing import publish_studies

    options = Options(overwrite=overwrite, jobs=jobs, plugins=tuple(plugins or ()))
    keys = flags.protocol_keys(protocol)
    request = StudyRequest(runs, tuple(dataset or ()), noise, keys, from_runs, options)
    is_sound = publish_studies(names or (), out, request, findings)
    print(f"Reports: {out / 'README.md'}")
    raise typer.Exit(0 if is_sound else 1)
