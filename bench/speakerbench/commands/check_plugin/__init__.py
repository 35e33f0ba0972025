"""The checks that every plugin should pass, for the command line and for pytest."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from speakerbench.commands.check_plugin.checker import Verdict, examine


def check_plugin(
    *targets: Any,
    kind: str | None = None,
    plugins: Sequence[str | Path] = (),
    timeout: float = 60.0,
) -> list[Verdict]:
    """Run the conformance checks, and raise `AssertionError` saying what to change if any fails.

    A target is a method, its class, its name or spec, a `.py` file, or an installed package.
    `kind` narrows a name that several kinds share, `plugins` are files to load first, and
    `timeout` is the seconds allowed for one check.
    """
    __tracebackhide__ = True  # pytest then shows the caller's line, not this one
    verdicts = list(examine(targets, kind, [Path(file) for file in plugins], timeout))
    if failed := [str(verdict) for verdict in verdicts if verdict.failures]:
        raise AssertionError("\n".join(failed))
    return verdicts
