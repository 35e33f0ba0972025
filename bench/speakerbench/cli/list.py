import shutil
import sys
from pathlib import Path
from typing import Annotated

import typer

from speakerbench.reporting.escape import printable


def command(
    kind: Annotated[
        str | None,
        typer.Argument(
            help="vad, features, corruptor, classifier or dataset, or one method's name, "
            "for the full help."
        ),
    ] = None,
    plugin: Annotated[
        list[Path] | None, typer.Option(help="A Python file of methods. Repeatable.")
    ] = None,
) -> None:
    """List the methods, their parameters and the package each comes from."""
    from speakerbench.methods.catalogue import catalogue
    from speakerbench.methods.kinds import kind_named
    from speakerbench.methods.registry import Registry

    registry = Registry.load(plugin or ())
    for failure in registry.failures:
        print(f"warning: {printable(failure)}", file=sys.stderr)
    entries = registry.entries()
    if kind:
        entries = [e for e in entries if e.name == kind] or registry.entries(kind_named(kind))
    width = max(40, shutil.get_terminal_size((100, 24)).columns)
    print("\n".join(map(printable, catalogue(entries, bool(kind), width))).rstrip())
