"""What a system of the grid is called."""

import re
from collections.abc import Iterable, Mapping

from speakerbench.contracts.methods import NO_ENHANCER


def stated_stages(labels: Mapping[str, str]) -> dict[str, str]:
    """Labels by stage, without an enhancer of `none`."""
    return {s: label for s, label in labels.items() if (s, label) != ("enhancer", NO_ENHANCER)}


def system_name(labels: Mapping[str, str]) -> str:
    return " / ".join(stated_stages(labels).values())


def sweeps_among(names: Iterable[str]) -> list[list[str]]:
    """The groups of crossed systems that differ only in their methods' parameters."""
    families: dict[str, list[str]] = {}
    for name in names:
        families.setdefault(_family(name), []).append(name)
    return [family for family in families.values() if len(family) > 1]


def _family(name: str) -> str:
    """Without parameters, but with the file or network that a method is named for."""
    kept, depth, previous = [], 0, ""
    for token in re.findall(r'"(?:\\.|[^"\\])*"|[()]|[^()"]+', name):
        depth += (token == "(") - (token == ")")
        if (not depth and token != ")") or (depth == 1 and previous + token[0] == '("'):
            kept.append(token)
        previous = token
    return "".join(kept)
