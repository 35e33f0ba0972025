"""How the methods of two runs differ under the same label."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from pydantic import JsonValue

from speakerbench.errors import some_of

PREDATES_DEFAULTS = (
    "was written by speakerbench 0.1.0 (format 1), which had other defaults, so a method or the "
    "audio that it hears may differ under the same label. The changelog's upgrade table lists them."
)
_CODE = "its code or libraries changed"
_MOST_NAMED = 8


@dataclass(frozen=True)
class MethodChange:
    kind: str
    label: str
    what: str

    @property
    def is_declared(self) -> bool:
        """Whether a parameter, package or version changed, and not only the code."""
        return self.what != _CODE


def method_changes(
    before: Mapping[str, JsonValue], after: Mapping[str, JsonValue]
) -> list[MethodChange]:
    """Compare two runs' `methods`, for the labels that are in both."""
    old, new = _by_label(before), _by_label(after)
    return [
        MethodChange(*key, what)
        for key in old
        if key in new and (what := _what_changed(old[key], new[key]))
    ]


def described(changes: list[MethodChange]) -> list[str]:
    """A sentence for each distinct change, as a new release changes many methods alike."""
    methods: dict[str, list[str]] = {}
    for change in changes:
        methods.setdefault(change.what, []).append(f"{change.kind} {change.label}")
    return [
        f"Changed under the same label, {some_of(names, _MOST_NAMED)}: {what}."
        for what, names in methods.items()
    ]


def _by_label(methods: Mapping[str, JsonValue]) -> dict[tuple[str, str], JsonValue]:
    return {
        (kind, label): parts
        for kind, labelled in methods.items()
        if isinstance(labelled, dict)
        for label, parts in labelled.items()
    }


def _what_changed(before: JsonValue, after: JsonValue) -> str:
    old, new = dict(_facts(before)), dict(_facts(after))
    changed = [path for path in old | new if old.get(path) != new.get(path)]
    declared = dict.fromkeys(
        f"{'.'.join(path[1:]).removeprefix('parameters.')} was {old.get(path, 'absent')} "
        f"and is {new.get(path, 'absent')}"
        for path in changed
        if path[1:] != ("fingerprint",)
    )
    return "; ".join(declared) or (_CODE if changed else "")


def _facts(value: JsonValue, *path: str) -> Iterator[tuple[tuple[str, ...], str]]:
    """Each value by its path, which starts with its part's position in the chain."""
    if isinstance(value, list) and not path:
        value = {str(position): part for position, part in enumerate(value)}
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _facts(item, *path, name)
    else:
        whole = int(value) if isinstance(value, float) and value.is_integer() else value
        yield path, json.dumps(whole, ensure_ascii=False)
