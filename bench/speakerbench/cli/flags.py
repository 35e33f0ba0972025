"""Flags that several commands share."""

import sys
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias

import typer

from speakerbench.errors import InputError

if TYPE_CHECKING:
    from speakerbench.registry.plugins import Registry


def _specs(flag: str, what: str) -> Any:
    return typer.Option(flag, metavar="SPEC", help=f"{what}. Repeatable.")


ExperimentFile: TypeAlias = Annotated[
    str | None, typer.Argument(metavar="[EXPERIMENT]", help="A TOML file, or a study's name.")
]
Dataset: TypeAlias = Annotated[
    list[str] | None,
    typer.Option("--dataset", metavar="DATASET", help="A folder, a manifest or a dataset spec."),
]
Vads: TypeAlias = Annotated[list[str] | None, _specs("--vad", "A voice detector")]
FeatureSets: TypeAlias = Annotated[list[str] | None, _specs("--features", "A feature set")]
Classifiers: TypeAlias = Annotated[list[str] | None, _specs("--classifier", "A classifier")]
Conditions: TypeAlias = Annotated[list[str] | None, _specs("--condition", "A noise or channel")]
EnrolConditions: TypeAlias = Annotated[
    list[str] | None, _specs("--enrol-condition", "A noise or channel for enrolment")
]
ProtocolKeys: TypeAlias = Annotated[
    list[str] | None,
    typer.Option("--protocol", metavar="KEY=VALUE", help="Such as test_seconds=7. Repeatable."),
]
Seed: TypeAlias = Annotated[int | None, typer.Option(help="Of all randomness. By default 0.")]
SampleRate: TypeAlias = Annotated[
    int | None, typer.Option(help="In hertz. By default the audio's commonest, up to 16000.")
]
Plugins: TypeAlias = Annotated[
    list[Path] | None, typer.Option("--plugin", help="A Python file of methods. Repeatable.")
]
Jobs: TypeAlias = Annotated[
    int | None, typer.Option(help="Worker processes. By default all cores.")
]
Timeout: TypeAlias = Annotated[float | None, typer.Option(help="Seconds for one call to a plugin.")]
Cache: TypeAlias = Annotated[Path | None, typer.Option(help="The cache's folder.")]
NoCache: TypeAlias = Annotated[bool, typer.Option("--no-cache", help="Use no cache.")]
Overwrite: TypeAlias = Annotated[
    bool, typer.Option("--overwrite", help="Replace what the output folder holds.")
]
SkipBadFiles: TypeAlias = Annotated[
    bool, typer.Option("--skip-bad-files", help="Go on without unreadable audio, and list it.")
]
AllowLeaks: TypeAlias = Annotated[
    bool | None,
    typer.Option("--allow-leaks", help="Go on though speech is shared, and mark the run."),
]


def cache_choice(cache: Path | None, no_cache: bool) -> Path | bool:
    """A folder, or whether to use the usual one."""
    if cache and no_cache:
        raise InputError("give --cache or --no-cache, not both")
    return cache or not no_cache


def load_plugins(files: Sequence[Path]) -> "Registry":
    """The installed methods and those in `files`, with a warning for each that fails to load."""
    from speakerbench.registry.plugins import Registry
    from speakerbench.report.escape import printable

    registry = Registry.load(files)
    for failure in registry.failures:
        print(f"warning: {printable(failure)}", file=sys.stderr)
    return registry


def protocol_keys(assignments: list[str] | None) -> dict[str, Any] | None:
    """Each value is read as TOML, or else stands as text."""
    keys = {}
    for assignment in assignments or ():
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise InputError(f"--protocol {assignment}: write KEY=VALUE, as in test_seconds=7")
        try:
            keys[key] = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            keys[key] = text
    return keys or None
