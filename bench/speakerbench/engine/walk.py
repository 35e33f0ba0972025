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
from speakerbench.contracts.features import Features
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
    inputs: list[Any]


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
    _to_hand_over: set[Key] = field(default_factory=set)

    def through(self, steps: Iterable[Step]) -> Iterator[tuple[Step, list[Result]]]:
        """Each distinct step's results. What no later step needs is let go of on the way."""
        ordered = sorted({step.key: step for step in steps}.values(), key=lambda step: step.order)
        every = {key: each for step in ordered for key, each in step.lineage.items()}
        last_use = {key: at for at, step in enumerate(ordered) for key in step.lineage}
        positions = range(len(self.clips))
        unread = {k for k, s in every.items() if self.hands_over and s.kind == "features"}
        small = [each for each in every.values() if each.is_small or each.call_batch]
        self._take_over(small, unread)
        self._make_batched(small)
        for at, step in enumerate(ordered):
            self._take_over(step.lineage.values(), unread)
            self._make([step], positions)
            for key in self._to_hand_over & step.lineage.keys():
                self._hand_over(every[key])
            yield step, [self._held[step.key][position] for position in positions]
            self._held = {key: held for key, held in self._held.items() if last_use[key] > at}

    @cached_property
    def _cache(self) -> ClipCache:
        return ClipCache(self.workspace)

    def _make_batched(self, small: list[Step]) -> None:
        """A method that takes batches gets a few clips at a time, under all their conditions.

        One clip has one length whatever its noise, so a network needs no padding for them.
        """
        by_method: dict[Key, list[Step]] = {}
        for step in small:
            is_done = len(self._held.get(step.key, ())) == len(self.clips)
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
            sources = [self._held[source.key] for source in step.inputs] if lacking else []
            due = (_Wanted(step, p, [source[p].value for source in sources]) for p in lacking)
            wanted += [each for each in due if not self._settled(each)]
        if wanted and (method := steps[0].method):
            self._call(method, wanted)

    def _recalled(self, step: Step, position: int) -> bool:
        found = step.method and self._cache.by_step(step, self.clips[position].key)
        if found:
            self._held[step.key][position] = found
        return bool(found)

    def _settled(self, wanted: _Wanted) -> bool:
        """Hold the result if no plugin need be called for it."""
        step, position, inputs = wanted
        clip = self.clips[position]
        if setbacks := [each for each in inputs if isinstance(each, Setback)]:
            self._hold(step, position, setbacks[0], {})
        elif not step.method:
            self._hold(step, position, step.call(clip, *inputs), {})
        elif known := self._cache.by_content(step, clip.key, inputs):
            value, seconds, is_random = known
            result = self._hold(step, position, value, {step.key: seconds})
            if step.is_small:  # so that a later run needs neither the audio nor the network
                self._cache.keep(step, clip.key, inputs, result, is_random)
        return position in self._held[step.key]

    def _call(self, method: SentMethod, wanted: list[_Wanted]) -> None:
        first = wanted[0].step
        with guard.step(first.key, method.label):
            groups = [wanted] if first.call_batch else [[each] for each in wanted]
            made = [each for group in groups for each in self._attempted(method, group)]
        sound = []
        for (step, position, inputs), each in zip(wanted, made, strict=True):
            result = self._hold(step, position, each.value, each.charges)
            if not isinstance(each.value, Setback):
                sound.append((each, step, self.clips[position].key, inputs, result))
        # By the median, as one call may have loaded weights or compiled.
        gains = (each.wall_seconds - storage_seconds(size_bytes(each.value)) for each, *_ in sound)
        if sound and (first.is_small or median(gains) > (0 if method.package else _ENTRY_SECONDS)):
            for each, step, clip, inputs, result in sound:
                self._cache.keep(step, clip, inputs, result, each.is_random)

    def _attempted(self, method: SentMethod, group: list[_Wanted]) -> list[_Made]:
        """A batch that fails is halved, so that too little memory or one bad clip costs no more."""
        step, clip = group[0].step, self.clips[group[0].position]

        def work(plugin: Any) -> list[Any]:
            if step.call_batch:
                return step.call_batch(plugin, *zip(*(each.inputs for each in group), strict=True))
            return [step.call(plugin, clip, *group[0].inputs)]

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
        lengths = [max(1, self.clips[each.position].samples) for each in group]
        rate = sum(charges.values()) / sum(lengths)
        return [
            _Made(value, {each.step.key: rate * length}, seconds, drew)
            for value, each, length in zip(values, group, lengths, strict=True)
        ]

    def _hold(self, step: Step, position: int, value: Any, own: Charges) -> Result:
        charges: Charges = {}
        for source in step.charged_inputs:
            charges |= self._held[source][position].charges
        result = self._held[step.key][position] = Result(value, charges | own)
        return result

    def _take_over(self, steps: Iterable[Step], unread: set[Key]) -> None:
        """Hold what an earlier task left of these steps. What none left is this one's to leave."""
        for step in (step for step in steps if step.key in unread):
            unread.remove(step.key)
            if (stored := self.workspace.handed_over(self._hand_over_key(step))) is None:
                self._to_hand_over.add(step.key)
            else:
                self._held[step.key] = {
                    position: Result(Features(vectors, times), charges)
                    for position, vectors, times, charges in stored
                }

    def _hand_over(self, step: Step) -> None:
        sound = [
            (position, value.vectors, value.times, storable(charges, step))
            for position, (value, charges) in self._held.get(step.key, {}).items()
            if not isinstance(value, Setback)
        ]
        self.workspace.hand_over(self._hand_over_key(step), sound)
        self._to_hand_over.remove(step.key)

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
        walk = Walk(self.workspace, self.clips, self.hands_over)
        return {
            (step.key, clip.key): result.value
            for step, results in walk.through(self.steps)
            for clip, result in zip(self.clips, results, strict=True)
            if not self.hands_over
        }

    def without(self, fatal: Set[Key]) -> Self | None:
        left = tuple(step for step in self.steps if fatal.isdisjoint(step.depends_on))
        return replace(self, steps=left) if left else None
