"""One value for each key of the protocol."""

from dataclasses import dataclass, fields
from itertools import product
from math import prod
from typing import Any

from speakerbench.errors import InputError
from speakerbench.experiment import ProtocolKeys, Split


@dataclass(frozen=True)
class Setting:
    speakers: int | None = None
    test_seconds: float | None = None
    enrol_utterances: int | None = None
    enrol_seconds: float | None = None
    split: Split = "auto"
    repeats: int = 1
    text_dependent: bool = False

    def chosen(self) -> dict[str, Any]:
        """The keys that differ from their defaults."""
        return {key: v for key, v in vars(self).items() if v != getattr(Setting, key)}

    @property
    def label(self) -> str:
        spelt = [f"{key}={_spelling(value)}" for key, value in self.chosen().items()]
        return ",".join(spelt) or "default"

    @property
    def parameters(self) -> dict[str, float]:
        chosen = self.chosen().items()
        return {key: float(value) for key, value in chosen if not isinstance(value, str | bool)}


def count_settings(keys: ProtocolKeys) -> int:
    return prod(map(len, _sweeps(keys)))


def settings(keys: ProtocolKeys) -> list[Setting]:
    if keys.enrol_utterances and keys.enrol_seconds:
        raise InputError("protocol: give enrol_utterances or enrol_seconds, not both")
    return [Setting(*values) for values in product(*_sweeps(keys))]


def _sweeps(keys: ProtocolKeys) -> list[list[Any]]:
    return [list(dict.fromkeys(getattr(keys, key.name) or [None])) for key in fields(Setting)]


def _spelling(value: object) -> str:
    return str(value).lower().removesuffix(".0")
