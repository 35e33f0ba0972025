"""A step makes one result for each clip, from the results of other steps."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from speakerbench.cache.keys import Key, key_of
from speakerbench.contracts.audio import Audio
from speakerbench.contracts.methods import Kind
from speakerbench.engine.sent_methods import SentMethod


@dataclass(frozen=True, eq=False)
class Step:
    key: Key
    """Of what it does and of all upstream."""
    inputs: tuple["Step", ...]
    call: Callable[..., Any]
    """Is given the method if there is one, the clip, and then each input's result."""
    method: SentMethod | None = None
    options: tuple[str | int, ...] = ()
    """What the call depends on besides those."""
    call_batch: Callable[..., list[Any]] | None = None
    """Is given the method, and a list of each input's results."""
    is_small: bool = False
    """Its results take so little room that those of a whole batch of clips can be held."""

    @classmethod
    def of(
        cls, name: str, call: Callable[..., Any], *inputs: "Step", is_small: bool = False
    ) -> "Step":
        """The harness's own work. Its results are not cached, and its errors end the run."""
        return cls(key_of(name, *(step.key for step in inputs)), inputs, call, is_small=is_small)

    @cached_property
    def lineage(self) -> dict[Key, "Step"]:
        """This step and all upstream, each after its inputs."""
        return {k: s for step in self.inputs for k, s in step.lineage.items()} | {self.key: self}

    @cached_property
    def depends_on(self) -> frozenset[Key]:
        """The steps and methods that it cannot do without."""
        methods = (step.method.key for step in self.lineage.values() if step.method)
        return frozenset((*self.lineage, *methods))

    @cached_property
    def order(self) -> tuple[Key, ...]:
        """Sorted by this, steps that share work are neighbours."""
        return *max((step.order for step in self.inputs), key=len, default=()), self.key

    @cached_property
    def charged_inputs(self) -> tuple[Key, ...]:
        """Those whose time counts in its own. A condition is no part of a system's cost."""
        return tuple(step.key for step in self.inputs if step.kind != "corruptor")

    @property
    def kind(self) -> Kind | None:
        return self.method.kind if self.method else None

    @property
    def label(self) -> str:
        return self.method.label if self.method else "+".join(step.label for step in self.inputs)


@dataclass(frozen=True)
class InMemory:
    """Audio that belongs to no corpus."""

    audio: Audio
    key: Key
    silent: bool = False

    @property
    def samples(self) -> int:
        return len(self.audio.samples)

    def load(self, sample_rate: int) -> Audio:
        return self.audio
