"""From clips to features, with each corruption, VAD and extraction done once."""

from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, Self

from speakerbench.cache.keys import Key, key_of
from speakerbench.cache.workspace import Workspace
from speakerbench.contracts.audio import Audio
from speakerbench.contracts.features import Features, join
from speakerbench.contracts.meter import Charges, metered
from speakerbench.contracts.segments import Segments
from speakerbench.engine import guard
from speakerbench.engine.dispatch import Task
from speakerbench.engine.guard import Setback
from speakerbench.protocol.clips import Batch
from speakerbench.registry import calls


@dataclass(frozen=True)
class Stage:
    """One method, which the workspace holds under `key`."""

    label: str
    key: Key


@dataclass(frozen=True)
class Treatment:
    """A condition, as it is applied to probes or to enrolment."""

    label: str
    corruptors: tuple[Stage, ...]
    enrolment: bool = False

    @cached_property
    def key(self) -> Key:
        return key_of(self.enrolment, *(stage.key for stage in self.corruptors))

    @cached_property
    def steps(self) -> frozenset[Key]:
        return frozenset((self.key, *(stage.key for stage in self.corruptors)))

    def apply(self, workspace: Workspace, clean: Audio, content: Key) -> Audio:
        parts = [workspace.receive(stage.key) for stage in self.corruptors]
        return calls.corrupt(parts, clean, workspace.seed, self.enrolment, content)


@dataclass(frozen=True)
class FrontEnd:
    treatment: Treatment
    vad: Stage
    extractors: tuple[Stage, ...]

    @cached_property
    def speech_key(self) -> Key:
        return key_of(self.treatment.key, self.vad.key)

    @cached_property
    def part_keys(self) -> tuple[Key, ...]:
        return tuple(key_of(self.speech_key, stage.key) for stage in self.extractors)

    @cached_property
    def key(self) -> Key:
        return key_of(*self.part_keys)

    @cached_property
    def steps(self) -> frozenset[Key]:
        stages = (stage.key for stage in (self.vad, *self.extractors))
        return self.treatment.steps | {self.speech_key, *self.part_keys, *stages}

    @property
    def order(self) -> tuple[Key, ...]:
        """Sorted by this, front ends that share work are neighbours."""
        return self.treatment.key, self.vad.key, self.key

    @property
    def features_label(self) -> str:
        return "+".join(stage.label for stage in self.extractors)

    def analyse(self, workspace: Workspace, audio: Audio) -> Features:
        """The features of audio that a classifier made for itself."""
        speech = calls.detect(workspace.receive(self.vad.key), audio)
        extractors = (workspace.receive(stage.key) for stage in self.extractors)
        return join([calls.extract(extractor, audio, speech) for extractor in extractors])


@dataclass(frozen=True)
class Column:
    """One step's result for each clip of a batch, or the setback that it met there."""

    values: list[Any]
    charges: list[Charges]


@dataclass
class BatchAnalysis:
    """Asked in `FrontEnd.order`, it holds one condition's audio and one VAD's features."""

    workspace: Workspace
    batch: Batch
    is_needed_later: bool = False
    _held: dict[Key, Column] = field(default_factory=dict)

    @cached_property
    def clean(self) -> list[Audio]:
        return [clip.load(self.workspace.sample_rate) for clip in self.batch.clips]

    def corrupted(self, treatment: Treatment) -> Column:
        def corrupt(position: int) -> Audio:
            content = self.batch.clips[position].key
            return treatment.apply(self.workspace, self.clean[position], content)

        if treatment.key not in self._held:
            self._held[treatment.key] = self._fetched(treatment.key) or self._computed(
                treatment.key, treatment.label, corrupt, [self.clean]
            )
        return self._held[treatment.key]

    def features(self, front_end: FrontEnd) -> Column:
        if front_end.speech_key not in self._held:
            audio = self._held.get(front_end.treatment.key)
            self._held = {front_end.treatment.key: audio} if audio else {}
        speech = self._speech(front_end)
        parts = [self._part(front_end, position) for position in range(len(front_end.extractors))]
        values = [
            next((part for part in row if isinstance(part, Setback)), None) or join(row)
            for row in zip(*(part.values for part in parts), strict=True)
        ]
        charges = [
            {work: seconds for each in row for work, seconds in each.items()}
            for row in zip(*(column.charges for column in (speech, *parts)), strict=True)
        ]
        return Column(values, charges)

    def _speech(self, front_end: FrontEnd) -> Column:
        key, stage = front_end.speech_key, front_end.vad

        def detect(position: int) -> Segments:
            if self.batch.clips[position].silent:
                return Segments()
            return calls.detect(self.workspace.receive(stage.key), audio[position])

        if column := self._held.get(key) or self._fetched(key):
            return self._held.setdefault(key, column)
        audio = self.corrupted(front_end.treatment).values
        self._held[key] = self._computed(key, stage.label, detect, [audio], self.is_needed_later)
        return self._held[key]

    def _part(self, front_end: FrontEnd, position: int) -> Column:
        key, stage = front_end.part_keys[position], front_end.extractors[position]

        def extract(clip: int) -> Features:
            return calls.extract(self.workspace.receive(stage.key), audio[clip], speech[clip])

        if column := self._held.get(key) or self._fetched(key):
            return self._held.setdefault(key, column)
        audio, speech = self.corrupted(front_end.treatment).values, self._speech(front_end).values
        upstream = [audio, speech]
        self._held[key] = self._computed(key, stage.label, extract, upstream, self.is_needed_later)
        return self._held[key]

    def _fetched(self, step: Key) -> Column | None:
        stored = self.workspace.fetch(key_of(step, self.batch.key))
        return Column(stored[0], [{step: seconds} for seconds in stored[1]]) if stored else None

    def _computed(
        self,
        step: Key,
        label: str,
        compute: Callable[[int], Any],
        upstream: Sequence[list[Any]],
        needed: bool = False,
    ) -> Column:
        column = Column([], [])
        with guard.step(step, label):
            for position, inputs in enumerate(zip(*upstream, strict=True)):
                result: Any = next((each for each in inputs if isinstance(each, Setback)), None)
                call = partial(metered, step, partial(compute, position))
                result = result or guard.attempt(label, call)
                value, charges = (result, {}) if isinstance(result, Setback) else result
                column.values.append(value)
                column.charges.append(charges)
        if not any(isinstance(value, Setback) for value in column.values):
            self._keep(key_of(step, self.batch.key), column, needed)
        return column

    def _keep(self, key: Key, column: Column, needed: bool) -> None:
        seconds = [sum(charges.values()) for charges in column.charges]
        # The slowest call may have loaded weights or compiled, which says nothing of the rest.
        usual = sum(seconds) - (max(seconds) if len(seconds) > 2 else 0)
        if needed or self.workspace.is_worth_caching(key, sum(map(_bytes, column.values)), usual):
            self.workspace.keep(key, [column.values, seconds], seconds=usual, needed=needed)


def _bytes(value: Audio | Segments | Features) -> int:
    if isinstance(value, Audio):
        return value.samples.nbytes
    return value.bounds.nbytes if isinstance(value, Segments) else value.vectors.nbytes


@dataclass(frozen=True)
class Analyse(Task[None]):
    """Leaves a batch's features where the trainings that share them will find them."""

    workspace: Workspace
    batch: Batch
    front_ends: tuple[FrontEnd, ...]

    def __call__(self) -> None:
        analysis = BatchAnalysis(self.workspace, self.batch, is_needed_later=True)
        for front_end in sorted(self.front_ends, key=lambda each: each.order):
            analysis.features(front_end)

    def without(self, steps: Set[Key]) -> Self | None:
        left = tuple(each for each in self.front_ends if steps.isdisjoint(each.steps))
        return type(self)(self.workspace, self.batch, left) if left else None
