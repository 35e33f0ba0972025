"""`speakerbench leaderboard`."""

from pathlib import Path
from typing import Annotated

import typer

from speakerbench.cli import flags
from speakerbench.errors import InputError


def command(
    board: Annotated[Path, typer.Argument(help="A board's folder, which `submit` writes.")],
    out: Annotated[
        Path | None, typer.Option(metavar="SITE", help="The site's folder. By default site.")
    ] = None,
    overwrite: flags.Overwrite = False,
    verify: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Run this entry, and its code, again, and mark it."),
    ] = None,
    tolerance: Annotated[
        float, typer.Option(help="How far a figure may differ, as on other hardware.")
    ] = 0.0,
    suite: Annotated[str | None, typer.Option(help="The suite's file, if it has moved.")] = None,
    embeddings: flags.SuiteEmbeddings = None,
    scores: flags.SuiteScores = None,
    export: flags.SuiteExport = None,
    failed: flags.Failed = None,
    corpora: flags.SuiteCorpora = None,
    plugins: flags.Plugins = None,
    jobs: flags.Jobs = None,
    device: flags.Device = None,
    cache: flags.Cache = None,
    no_cache: flags.NoCache = False,
    timeout: flags.Timeout = None,
) -> None:
    """Check a board's entries, and build its static site.

    It runs no code from an entry, except with --verify. The flags after that one serve its rerun.
    """
    given = dict(locals())
    from speakerbench.commands.board.site import PAGE_FILE, build_site
    from speakerbench.report.board import print_standings
    from speakerbench.report.escape import printable

    inputs, differences = flags.suite_inputs(given), []
    if verify:
        from speakerbench.commands.board.verifying import verify as rerun

        differences = rerun(board, verify, inputs, flags.options_from(given), suite, tolerance)
        verdict = "is not verified:" if differences else "is verified."
        print("\n  ".join(map(printable, [f"{verify} {verdict}", *differences])))
    elif any(inputs.values()) or plugins or suite or tolerance:
        raise InputError("Only --verify NAME reads a suite, corpora, plugins or a system's files.")
    if out or not verify:
        site = out or Path("site")
        print_standings(build_site(board, site, overwrite))
        print(f"\nSite: {printable(str(site / PAGE_FILE))}")
    raise typer.Exit(1 if differences else 0)
