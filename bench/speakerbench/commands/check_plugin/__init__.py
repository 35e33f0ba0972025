"""The checks that every plugin should pass, for the command line and for pytest."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from speakerbench.commands.check_plugin.check import Verdict
from speakerbench.commands.check_plugin.checker import examine


def check_plugin(
    *targets: Any,
    kind: str | None = None,
    plugins: Sequence[str | Path] = (),
    timeout: float = 60.0,
) -> list[Verdict]:
    """Check that methods keep the plugin contract, as `speakerbench check-plugin` does.

    Args:
        *targets: Each is a method, its class, its name or spec, a `.py` file, or an installed
            package.
        kind: Says which is meant, where methods of several kinds share a name.
        plugins: Python files to load first.
        timeout: The seconds allowed for one check.

    Returns:
        A verdict for each method, which prints as the command's output.

    Raises:
        AssertionError: A check failed. The message says what to change.
    """
    __tracebackhide__ = True  # pytest then shows the caller's line, not this one
    verdicts = list(examine(targets, kind, [Path(file) for file in plugins], timeout))
    if failed := [str(verdict) for verdict in verdicts if verdict.failures]:
        raise AssertionError("\n".join(failed))
    return verdicts
