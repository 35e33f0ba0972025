"""What methods learn from, and the `fit` step of those that learn before they work."""

import pickle
from collections.abc import Set
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self

from speakerbench.cache.keys import Key, generator, key_of
from speakerbench.cache.workspace import Workspace, parcel
from speakerbench.contracts.meter import metered
from speakerbench.contracts.training import Material, Recording
from speakerbench.engine import guard
from speakerbench.engine.dispatch import Task
from speakerbench.engine.front_end import Stage
from speakerbench.engine.guard import Setback
from speakerbench.errors import ContractError
from speakerbench.protocol.clips import Batch, Clip, Take
from speakerbench.protocol.protocol import Round


@dataclass(frozen=True, slots=True)
class Member:
    clip: Clip
    model: str
    session: str
    text: str

    @classmethod
    def of(cls, take: Take, model: str) -> "Member":
        return cls(take.clip, model, take.session, take.text)


@dataclass(frozen=True, eq=False)
class Lesson:
    """A round less its probes."""

    models: tuple[str, ...]
    enrolment: tuple[Member, ...]
    background: tuple[Member, ...]
    repeat: int
    batches: tuple[Batch, ...]
    """Those that hold its clips."""

    @classmethod
    def of(cls, each: Round, batches: list[Batch]) -> "Lesson":
        enrolment = [Member.of(take, model.name) for model in each.models for take in model.takes]
        background = [Member.of(take, take.speaker) for take in each.background]
        keys = {member.clip.key for member in (*enrolment, *background)}
        used = [batch for batch in batches if any(clip.key in keys for clip in batch.clips)]
        names = tuple(model.name for model in each.models)
        return cls(names, tuple(enrolment), tuple(background), each.repeat, tuple(used))

    @cached_property
    def background_only(self) -> "Lesson":
        return Lesson((), (), self.background, 0, ())

    @cached_property
    def key(self) -> Key:
        members = (*self.enrolment, *self.background)
        described = (repr((m.clip.key, m.model, m.session, m.text)) for m in members)
        return key_of("lesson", self.repeat, len(self.enrolment), *described)


def lesson_for(method: Any, lesson: Lesson) -> Lesson:
    from_background = getattr(method, "learns_from", None) == "background"
    return lesson.background_only if from_background else lesson


def fitted(method: Any, lesson: Lesson, sample_rate: int, seed: int) -> tuple[Any, tuple[str, ...]]:
    """What stands in for a method once it has learnt, and its notes for the report."""

    def recordings(members: tuple[Member, ...]) -> tuple[Recording, ...]:
        return tuple(
            Recording(
                model=m.model,
                session=m.session,
                text=m.text,
                audio=partial(m.clip.load, sample_rate),
            )
            for m in members
        )

    notes: list[object] = []
    learnt = method.fit(
        Material(
            enrolment=recordings(lesson.enrolment),
            background=recordings(lesson.background),
            sample_rate=sample_rate,
            rng=generator(seed, "fit", method.name, lesson.repeat),
            note=notes.append,
        )
    )
    if not hasattr(learnt, "name"):
        raise ContractError(
            f"{method.name}.fit returned {type(learnt).__name__}: return the fitted method"
        )
    return learnt, tuple(map(str, notes))


def learnt_parcel(value: object, call: str) -> bytes:
    """A model or a fitted method, packed for other workers and known to unpack."""
    try:
        pickled = parcel(value)
        pickle.loads(pickled)
    except Exception as error:
        raise ContractError(
            f"{call} returned what cannot be sent to another worker ({error}): keep arrays in it, "
            "and open sessions, files and locks where they are used"
        ) from error
    return pickled


def notes_key(key: Key) -> Key:
    """What the report says of a fit or a training is stored apart, to be had without the work."""
    return key_of(key, "notes")


@dataclass(frozen=True)
class Fit(Task[tuple[Key, tuple[str, ...] | Setback]]):
    workspace: Workspace
    stage: Stage
    lesson: Key

    @cached_property
    def result(self) -> Stage:
        return Stage(self.stage.label, key_of(self.stage.key, self.lesson))

    def __call__(self) -> tuple[Key, tuple[str, ...] | Setback]:
        workspace, key = self.workspace, self.result.key
        lesson = workspace.receive(self.lesson)

        def fit() -> tuple[type, Any, bytes, bool]:
            method = workspace.receive(self.stage.key)
            stored = workspace.fetch(key, type(method))
            outcome = stored or fitted(method, lesson, workspace.sample_rate, workspace.seed)
            pickled = learnt_parcel(outcome[0], f"{method.name}.fit")
            return type(method), outcome, pickled, stored is None

        with guard.step(key, self.stage.label):
            attempted = guard.attempt(self.stage.label, partial(metered, key, fit))
        if isinstance(attempted, Setback):
            return key, attempted
        (owner, outcome, pickled, is_new), charges = attempted
        workspace.send(key, pickled)
        if is_new:
            workspace.keep(key, outcome, seconds=sum(charges.values()), owner=owner)
        workspace.keep(notes_key(key), outcome[1])
        return key, outcome[1]

    def without(self, steps: Set[Key]) -> Self | None:
        return None if self.result.key in steps else self
