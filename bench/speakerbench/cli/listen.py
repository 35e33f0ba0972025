"""`speakerbench listen`."""

from pathlib import Path
from typing import Annotated

import typer

from speakerbench.cli import flags


def command(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A run's folder.")],
    system: Annotated[str | None, typer.Option(help="By default, the leader.")] = None,
    condition: Annotated[str | None, typer.Option(help="Its label. By default, all.")] = None,
    protocol: Annotated[str | None, typer.Option(help="Its label, if there are several.")] = None,
    most: Annotated[int, typer.Option(help="Trials for each kind of error.")] = 10,
    dataset: Annotated[str | None, typer.Option(help="The corpus, if it has moved.")] = None,
    out: Annotated[
        Path | None, typer.Option(help="The page. By default listen-RUN.html, here.")
    ] = None,
    overwrite: flags.OverwriteFile = False,
    jobs: flags.Jobs = None,
    cache: flags.Cache = None,
    no_cache: flags.NoCache = False,
    plugins: flags.Plugins = None,
) -> None:
    """Write a page that plays a system's worst trials, as the system heard them.

    It needs the corpus. The page holds audio, so it is kept apart from the run and its report.
    """
    from speakerbench.commands.listen import listen

    options = flags.options_from(locals())
    page = listen(run, (protocol, system, condition), most, dataset, options)
    print(f"Page: {typer.format_filename(page)}")
