"""What a method made of one clip, found by the steps that led there or by what the method heard.

The first way needs no work upstream. The second finds the same audio in another role, condition,
system or run. One entry holds all of a method's results for a clip, so that files are few.
"""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from speakerbench.cache.keys import Key, array_key, key_of
from speakerbench.cache.workspace import Workspace
from speakerbench.contracts.audio import Audio
from speakerbench.contracts.features import Features
from speakerbench.contracts.meter import Charges
from speakerbench.contracts.segments import Segments
from speakerbench.engine.steps import Step

# A larger result has an entry of its own, so that it is read only when it is wanted.
_MOST_SHARED_BYTES = 16_000


class Result(NamedTuple):
    value: Any
    """Or the setback that was met on the way to it."""
    charges: Charges
    """The processor seconds of the system's stages so far."""


@dataclass
class _Results:
    key: Key
    by_step: dict[Key, tuple[Key, Charges]] = field(default_factory=dict)
    by_content: dict[Key, tuple[Any, float]] = field(default_factory=dict)

    def add(self, step: Key, content: Key, charges: Charges, value: Any) -> None:
        self.by_step[step] = content, charges
        self.by_content.setdefault(content, (value, charges.get(step, 0.0)))


@dataclass
class ClipCache:
    workspace: Workspace
    _indices: dict[tuple[Key, Key], _Results] = field(default_factory=dict)

    def by_step(self, step: Step, clip: Key) -> Result | None:
        index = self._index(step, clip)
        content, charges = index.by_step.get(step.key, ("", {}))
        value = self._value(index, content)
        return None if value is None else Result(value, charges)

    def holds(self, step: Step, clip: Key) -> bool:
        """Whether `by_step` would find a result. A large one is not read."""
        index = self._index(step, clip)
        if step.key not in index.by_step:
            return False
        content, _ = index.by_step[step.key]
        is_inline = index.by_content[content][0] is not None
        return is_inline or self.workspace.cache.has(key_of(index.key, content))

    def by_content(
        self, step: Step, clip: Key, inputs: list[Any]
    ) -> tuple[Any, float, bool] | None:
        """The value, the seconds that it took, and whether it drew random numbers."""
        index = self._index(step, clip)
        for drew, content in enumerate(self._contents(step, inputs) if index.by_content else ()):
            if (value := self._value(index, content)) is not None:
                return value, index.by_content[content][1], bool(drew)
        return None

    def keep(
        self, step: Step, clip: Key, inputs: list[Any], result: Result, is_random: bool
    ) -> None:
        index, value = self._index(step, clip), result.value
        content = self._contents(step, inputs)[is_random]
        if size_bytes(value) > _MOST_SHARED_BYTES:
            self.workspace.keep(key_of(index.key, content), value)
            value = None
        record = step.key, content, storable(result.charges, step), value
        index.add(*record)
        self.workspace.keep(index.key, list(record))

    def _index(self, step: Step, clip: Key) -> _Results:
        assert step.method
        if (place := (step.method.key, clip)) not in self._indices:
            index = self._indices[place] = _Results(key_of(*place))
            for record in self.workspace.fetch_all(index.key):
                index.add(*record)
        return self._indices[place]

    def _value(self, index: _Results, content: Key) -> Any:
        if content not in index.by_content:
            return None
        value = index.by_content[content][0]
        return self.workspace.fetch(key_of(index.key, content)) if value is None else value

    def _contents(self, step: Step, inputs: list[Any]) -> tuple[Key, Key]:
        """For a call that drew no random number, and for one that did."""
        heard = key_of(*step.options, *map(_content, inputs))
        return heard, key_of(heard, self.workspace.seed)


def storable(charges: Charges, step: Step) -> Charges:
    """Work that methods shared through `Audio.memo` has no lasting name, so the step takes it."""
    upstream: Charges = {
        key: charges[key] for key in step.lineage.keys() - {step.key} if key in charges
    }
    return upstream | {step.key: sum(charges.values()) - sum(upstream.values())}


def size_bytes(value: object) -> float:
    match value:
        case Audio():
            return value.samples.nbytes
        case Segments():
            return value.bounds.nbytes
        case Features():
            return value.vectors.nbytes
    return math.inf


def _content(value: Audio | Segments) -> str:
    if isinstance(value, Audio):
        return f"{array_key(value.samples)} {value.sample_rate}"
    return array_key(value.bounds)
