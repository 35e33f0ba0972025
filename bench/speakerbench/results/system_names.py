"""What a system of the grid is called."""

from collections.abc import Mapping

from speakerbench.contracts.methods import NO_ENHANCER


def stated_stages(labels: Mapping[str, str]) -> dict[str, str]:
    """Labels by stage, without an enhancer of `none`."""
    return {s: label for s, label in labels.items() if (s, label) != ("enhancer", NO_ENHANCER)}


def system_name(labels: Mapping[str, str]) -> str:
    return " / ".join(stated_stages(labels).values())
