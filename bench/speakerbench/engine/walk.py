"""The one executor of the chain: it takes a batch of clips through steps, doing each once."""

import time
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from statistics import median
from typing import Any, NamedTuple, Self

from speakerbench.cache.global_generators import globals_restored, were_drawn_from
from speakerbench.cache.keys import Key, key_of
from speakerbench.cache.workspace import Workspace, storage_seconds
from speakerbench.contracts.meter import Charges, charge, metered
from speakerbench.engine import guard
from speakerbench.engine.clip_cache import ClipCache, Result, size_bytes, storable
from speakerbench.engine.dispatch import Task
from speakerbench.engine.guard import Setback
from speakerbench.engine.sent_methods import SentMethod
from speakerbench.engine.steps import Step
from speakerbench.protocol.clips import Playable
from speakerbench.registry.hidden_inputs import noting
from speakerbench.results.record import Fault

_BATCH_AUDIO_SECONDS = 600
# Opening and reading one more file.
_ENTRY_SECONDS = 5e-4


class _Wanted(NamedTuple):
    step: Step
    position: int


class _Made(NamedTuple):
    """One clip's share of a call."""

    value: Any
    charges: Charges
    wall_seconds: float = 0.0
    is_random: bool = False


@dataclass
class Walk:
    workspace: Workspace
    clips: Sequence[Playable]
    hands_over: bool = False
    """Whether features are left for the later tasks of this run, which share them."""
    _held: dict[Key, dict[int, Result]] = field(default_factory=dict)

    def through(self, steps: Iterable[Step]) -> Iterator[tuple[Step, list[Result]]]:
        """Each distinct step's results. What no later step needs is let go of on the way."""
        ordered = sorted({step.key: step for step in steps}.values(), key=lambda step: step.order)
        every = {key: each for step in ordered for key, each in step.lineage.items()}
        last_use = {key: at for at, step in enumerate(ordered) for key in step.lineage}
        positions = range(len(self.clips))
        shared = {k for k, s in every.items() if s.method and s.method.kind == "features"}
        unshared = shared if self.hands_over else set()
        self._make_batched([s for s in every.values() if s.is_small or s.call_batch], unshared)
        for at, step in enumerate(ordered):
            leaving = [each for key, each in step.lineage.items() if key in unshared]
            leaving = [each for each in leaving if not self._was_handed_over(each)]
            self._make([step], positions)
            for each in leaving:
                self._hand_over(each)
            unshared -= step.lineage.keys()
            yield step, [self._held[step.key][position] for position in positions]
            self._held = {key: held for key, held in self._held.items() if last_use[key] > at}

    @cached_property
    def _cache(self) -> ClipCache:
        return ClipCache(self.workspace)

    def _make_batched(self, small: list[Step], shared: Set[Key]) -> None:
        """A method that takes batches gets a few clips at a time, under all their conditions.

        One clip has one length whatever its noise, so a network needs no padding for them.
        """
        by_method: dict[Key, list[Step]] = {}
        for step in small:
            is_done = step.key in shared and self._was_handed_over(step)
            if step.method and step.call_batch and not is_done:
                by_method.setdefault(step.method.key, []).append(step)
        if not by_method:
            return
        others = [[step] for step in small if not step.call_batch]
        most = _BATCH_AUDIO_SECONDS * self.workspace.sample_rate / max(map(len, by_method.values()))
        for positions in _runs([clip.samples for clip in self.clips], most):
            for steps in (*by_method.values(), *others):
                self._make(steps, positions)
            self._held = {s.key: self._held[s.key] for s in small if s.key in self._held}

    def _make(self, steps: Sequence[Step], positions: Iterable[int]) -> None:
        """Hold these results. Several steps have one method."""
        wanted = []
        for step in steps:
            held = self._held.setdefault(step.key, {})
            lacking = [p for p in positions if p not in held and not self._recalled(step, p)]
            for source in step.inputs if lacking else ():
                self._make([source], lacking)
            wanted += [_Wanted(step, p) for p in lacking if not self._settled(step, p)]
        if wanted and (method := steps[0].method):
            self._call(method, wanted)

    def _recalled(self, step: Step, position: int) -> bool:
        found = step.method and self._cache.by_step(step, step.method, self.clips[position].key)
        if found:
            self._held[step.key][position] = found
        return bool(found)

    def _settled(self, step: Step, position: int) -> bool:
        """Hold the result if no plugin need be called for it."""
        clip, inputs = self.clips[position], self._inputs(step, position)
        if setback := next((each for each in inputs if isinstance(each, Setback)), None):
            self._hold(step, position, setback, {})
        elif not step.method:
            self._hold(step, position, step.call(clip, *inputs), {})
        elif known := self._cache.by_content(step, step.method, clip.key, inputs):
            value, seconds, is_random = known
            result = self._hold(step, position, value, {step.key: seconds})
            if step.is_small:  # so that a later run needs neither the audio nor the network
                self._cache.keep(step, step.method, clip.key, inputs, result, is_random)
        return position in self._held[step.key]

    def _call(self, method: SentMethod, wanted: list[_Wanted]) -> None:
        first = wanted[0].step
        with guard.step(first.key, method.label):
            groups = [wanted] if first.call_batch else [[each] for each in wanted]
            made = [each for group in groups for each in self._attempted(method, group)]
        results = [self._hold(*at, m.value, m.charges) for at, m in zip(wanted, made, strict=True)]
        sound = [n for n, each in enumerate(made) if not isinstance(each.value, Setback)]
        # By the median, as one call may have loaded weights or compiled.
        gains = [made[n].wall_seconds - storage_seconds(size_bytes(made[n].value)) for n in sound]
        least = 0.0 if method.package else _ENTRY_SECONDS
        if sound and (first.is_small or median(gains) > least):
            for n in sound:
                step, position = wanted[n]
                clip, inputs = self.clips[position].key, self._inputs(step, position)
                self._cache.keep(step, method, clip, inputs, results[n], made[n].is_random)

    def _attempted(self, method: SentMethod, group: list[_Wanted]) -> list[_Made]:
        """A batch that fails is halved, so that too little memory or one bad clip costs no more."""
        step, clip = group[0].step, self.clips[group[0].position]
        rows = [self._inputs(*each) for each in group]

        def work(plugin: Any) -> list[Any]:
            if step.call_batch:
                return step.call_batch(plugin, *zip(*rows, strict=True))
            return [step.call(plugin, clip, *rows[0])]

        seed, started = (clip.key, *step.options), time.perf_counter()
        call = partial(metered, step.key, partial(method.call, self.workspace, work, *seed))
        outcome = guard.attempt(method.label, call, len(group))
        if isinstance(outcome, Fault) and (half := len(group) // 2):
            return self._attempted(method, group[:half]) + self._attempted(method, group[half:])
        if isinstance(outcome, Setback):
            return [_Made(outcome, {})] * len(group)
        (values, charges), seconds = outcome, (time.perf_counter() - started) / len(group)
        drew = bool(method.package) and were_drawn_from(*method.seed_parts(self.workspace, *seed))
        if len(group) == 1:
            return [_Made(values[0], charges, seconds, drew)]
        lengths = [max(1, self.clips[position].samples) for _, position in group]
        rate = sum(charges.values()) / sum(lengths)
        return [
            _Made(value, {each.step.key: rate * length}, seconds, drew)
            for value, each, length in zip(values, group, lengths, strict=True)
        ]

    def _inputs(self, step: Step, position: int) -> list[Any]:
        return [self._held[source.key][position].value for source in step.inputs]

    def _hold(self, step: Step, position: int, value: Any, own: Charges) -> Result:
        charges: Charges = {}
        for source in step.inputs:
            # A condition is no part of a system's cost.
            if not (source.method and source.method.kind == "corruptor"):
                charges |= self._held[source.key][position].charges
        result = self._held[step.key][position] = Result(value, charges | own)
        return result

    def _was_handed_over(self, step: Step) -> bool:
        stored = self.workspace.fetch(self._hand_over_key(step))
        for position, value, charges in stored or ():
            self._held.setdefault(step.key, {})[position] = Result(value, charges)
        return stored is not None

    def _hand_over(self, step: Step) -> None:
        sound = [
            (position, result.value, storable(result.charges, step))
            for position, result in self._held.get(step.key, {}).items()
            if not isinstance(result.value, Setback)
        ]
        self.workspace.hand_over(self._hand_over_key(step), sound)

    def _hand_over_key(self, step: Step) -> Key:
        return key_of(step.key, *(clip.key for clip in self.clips))


def result_for_plugin(workspace: Workspace, step: Step, clip: Playable) -> Any:
    """One clip's result, for a plugin that asks in the middle of its own call."""
    with globals_restored(), noting(None):
        ((_, (result,)),) = Walk(workspace, [clip]).through([step])
    if isinstance(result.value, Setback):
        raise guard.raised(result.value)
    charge({object(): sum(result.charges.values())})
    return result.value


def _runs(lengths: list[int], most: float) -> Iterator[list[int]]:
    """Positions, shortest first, in groups whose lengths add up to `most` or that hold one."""
    run, total = list[int](), 0
    for position in sorted(range(len(lengths)), key=lengths.__getitem__):
        if run and total + lengths[position] > most:
            yield run
            run, total = [], 0
        run.append(position)
        total += lengths[position]
    yield run


@dataclass(frozen=True)
class Compute(Task[dict[tuple[Key, Key], Any]]):
    """Gives each value or setback by step and clip, unless it `hands_over` in their place."""

    workspace: Workspace
    clips: tuple[Playable, ...]
    steps: tuple[Step, ...]
    hands_over: bool = False

    def __call__(self) -> dict[tuple[Key, Key], Any]:
        return {
            (step.key, clip.key): result.value
            for step, results in Walk(self.workspace, self.clips, self.hands_over).through(
                self.steps
            )
            for clip, result in zip(self.clips, results, strict=True)
            if not self.hands_over
        }

    def without(self, fatal: Set[Key]) -> Self | None:
        left = tuple(step for step in self.steps if fatal.isdisjoint(step.depends_on))
        return replace(self, steps=left) if left else None
