import shutil
from typing import Annotated

import typer

from speakerbench.cli import flags
from speakerbench.report.escape import printable


def command(
    kind: Annotated[
        str | None,
        typer.Argument(help="A kind, such as vad, or one method's name, for the full help."),
    ] = None,
    plugins: flags.Plugins = None,
) -> None:
    """List the methods, their parameters and the package each comes from."""
    from speakerbench.registry.catalogue import catalogue
    from speakerbench.registry.kinds import kind_named

    registry = flags.load_plugins(plugins or ())
    entries = registry.entries()
    if kind:
        entries = [e for e in entries if e.name == kind] or registry.entries(kind_named(kind))
    width = max(40, shutil.get_terminal_size((100, 24)).columns)
    print("\n".join(map(printable, catalogue(entries, bool(kind), width))).rstrip())
