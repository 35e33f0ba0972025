"""The `speakerbench` program. Each command is the function `command` of one module."""

import gc
import os
import sys
from importlib import import_module
from io import TextIOWrapper
from typing import Annotated

import typer

import speakerbench
from speakerbench.errors import InputError

COMMANDS = (
    "run", "list", "inspect", "show", "vad", "export", "score", "report", "versus", "listen",
    "compare", "submit", "leaderboard", "study", "new-plugin", "check-plugin", "cache",
)  # fmt: skip


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"speakerbench {speakerbench.__version__}")
        raise typer.Exit


def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Score every combination of voice detector, features, noise and classifier.

    Exit status: 0 fine; 1 a regression, a failed check or a failed cell; 2 bad input.
    """


def program() -> None:
    """`main`, in a process of its own."""
    # Searching libraries' objects for garbage, as they load and as Python ends, takes 0.3 s.
    gc.set_threshold(50_000)
    # A notebook names its own backend, without which matplotlib would refuse to be imported.
    os.environ["MPLBACKEND"] = "agg"
    try:
        main()
    finally:
        gc.freeze()


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    if isinstance(sys.stdout, TextIOWrapper):
        # Output sent to a file may be in an encoding that lacks a letter of someone's name.
        sys.stdout.reconfigure(errors="backslashreplace")
    app = typer.Typer(
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback()(_options)
    for name in [name for name in COMMANDS if [name] == arguments[:1]] or COMMANDS:
        module = import_module(f"speakerbench.cli.{name.replace('-', '_')}")
        app.command(name)(module.command)
    try:
        app(arguments, prog_name="speakerbench")
    except (InputError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
