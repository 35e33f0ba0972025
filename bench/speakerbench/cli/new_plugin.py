import shlex
from pathlib import Path
from typing import Annotated

import typer

from speakerbench.cli import flags
from speakerbench.report.escape import printable


def command(
    name: Annotated[str, typer.Argument(help="The new method's name, such as my_vad.")],
    kind: Annotated[
        str,
        typer.Option(
            help="enhancer, vad, features, embedding, corruptor, classifier, normaliser, metric or "
            "dataset."
        ),
    ],
    out: Annotated[
        Path | None, typer.Option(help="The folder to write. By default, one called NAME.")
    ] = None,
    overwrite: flags.OverwriteFile = False,
) -> None:
    """Write an installable plugin package, with its test."""
    from speakerbench.commands.new_plugin import write_plugin

    package = write_plugin(name, kind, out, overwrite)
    print(printable(f"Wrote {package.folder}. The method is in {package.source}. Next:"))
    for step in (f"cd {shlex.quote(str(package.folder))}", *package.commands):
        print(f"  {printable(step)}")
