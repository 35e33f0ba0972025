from typing import Annotated

import typer

from speakerbench.cli import flags
from speakerbench.report.escape import printable_lines


def command(
    name: Annotated[
        str, typer.Argument(help="A method's name or spec, a .py file, or an installed package.")
    ],
    kind: Annotated[
        str | None, typer.Option(help="Check this kind alone, where several share the name.")
    ] = None,
    plugins: flags.Plugins = None,
    timeout: Annotated[float, typer.Option(help="Seconds allowed for one check.")] = 60.0,
    device: flags.Device = None,
) -> None:
    """Check that a plugin keeps its contract. Each failure says what to change."""
    from speakerbench.commands.check_plugin.checker import examine

    failed = False
    for verdict in examine([name], kind, plugins or (), timeout):
        print(printable_lines(str(verdict)), flush=True)
        failed |= bool(verdict.failures)
    raise typer.Exit(int(failed))
