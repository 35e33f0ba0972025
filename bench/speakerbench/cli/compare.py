"""`speakerbench compare`."""

from pathlib import Path
from typing import Annotated

import typer

from speakerbench.cache.atomic import naming
from speakerbench.cli import flags
from speakerbench.errors import InputError

_SIGNATURE = rb'\A### (No regression in|Regression:) |<testsuite [^>]*"speakerbench compare"'


def command(
    base: Annotated[Path, typer.Argument(help="The run to hold to: its folder or baseline.json.")],
    new: Annotated[Path, typer.Argument(help="The run to check: its folder or baseline.json.")],
    metric: Annotated[list[str] | None, typer.Option(help="By default, all of the base's.")] = None,
    tolerance: Annotated[
        float | None,
        typer.Option(help="A drop up to this fraction passes.  [default: 0.005, half a point]"),
    ] = None,
    match: Annotated[
        list[str] | None,
        typer.Option(
            metavar="OLD=NEW",
            help="Compare a system, method or condition with one of another name.",
        ),
    ] = None,
    markdown: Annotated[
        Path | None, typer.Option(help="Write a Markdown summary for a pull request here.")
    ] = None,
    junit: Annotated[Path | None, typer.Option(help="Write JUnit XML here.")] = None,
    overwrite: flags.OverwriteFile = False,
) -> None:
    """Exit with 1 if NEW is worse than BASE on the same trials, or lacks one of its cells."""
    from speakerbench.commands.compare import TOLERANCE, compare
    from speakerbench.commands.compare.rendering import as_junit, as_markdown, as_text
    from speakerbench.results.output_folder import require_free_file

    if markdown and junit and markdown.resolve() == junit.resolve():
        raise InputError(f"--markdown and --junit both name {junit}. Give each its own file.")
    inputs = [side for side in (base, new) if side.is_file()]
    runs = [side.parent if side.name == "run.json" else side for side in (base, new)]
    names = "run.json", "baseline.json", "costs.json", "scores"
    inputs += [run / name for run in runs for name in names]
    for path in filter(None, (markdown, junit)):
        require_free_file(path, inputs, overwrite, _SIGNATURE)
    tolerance = TOLERANCE if tolerance is None else tolerance
    verdict = compare(base, new, metric=metric or (), tolerance=tolerance, match=match or ())
    print(as_text(verdict), flush=True)
    for output, render in ((markdown, as_markdown), (junit, as_junit)):
        if output:
            # In place, for CI may give a link, a pipe or a mounted file.
            with naming(output):
                output.parent.mkdir(parents=True, exist_ok=True)
                output.write_text(render(verdict), encoding="utf-8", newline="")
    raise typer.Exit(0 if verdict.passed else 1)
