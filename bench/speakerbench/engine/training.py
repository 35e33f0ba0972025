"""One classifier, trained on one lesson through one front end."""

from collections.abc import Callable, Set
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self, TypeVar

import numpy as np

from speakerbench.cache.keys import Key, generator, key_of
from speakerbench.cache.workspace import Workspace
from speakerbench.contracts.audio import Audio
from speakerbench.contracts.meter import metered
from speakerbench.contracts.training import Example, Training
from speakerbench.engine import guard
from speakerbench.engine.dispatch import Task
from speakerbench.engine.front_end import BatchAnalysis, FrontEnd, Stage, Treatment
from speakerbench.engine.guard import Setback
from speakerbench.engine.normalisation import POOLED, Scorer, normalisation, pooled_speech
from speakerbench.engine.training_set import Lesson, Member, learnt_parcel, notes_key
from speakerbench.errors import ContractError, some_of
from speakerbench.results.record import Fault, ScoreNorm

T = TypeVar("T")


@dataclass(frozen=True)
class Recipe:
    front_ends: tuple[FrontEnd, ...]
    """One for each enrolment condition."""
    classifier: Stage
    lesson: Key

    @cached_property
    def key(self) -> Key:
        return key_of(self.classifier.key, self.lesson, *(each.key for each in self.front_ends))

    @cached_property
    def steps(self) -> frozenset[Key]:
        return frozenset({self.key}).union(*(each.steps for each in self.front_ends))


@dataclass(frozen=True)
class Summary:
    """What the report says of a training."""

    score_norm: ScoreNorm
    llr: bool
    notes: tuple[str, ...]
    seconds: float
    diagnostics: dict[str, float]


@dataclass(frozen=True)
class _Examples:
    enrolment: tuple[Example, ...]
    background: tuple[Example, ...]
    seconds: float


@dataclass(frozen=True)
class Train(Task[tuple[Key, Summary | Setback]]):
    workspace: Workspace
    recipe: Recipe

    def __call__(self) -> tuple[Key, Summary | Setback]:
        workspace, key = self.workspace, self.recipe.key
        classifier = self._guarded(lambda: workspace.receive(self.recipe.classifier.key))
        if isinstance(classifier, Setback):
            return key, classifier
        stored = workspace.fetch(key, type(classifier))
        outcome: tuple[Scorer, Summary] | Setback = stored or self._trained(classifier)
        if isinstance(outcome, Setback):
            return key, outcome
        scorer, summary = outcome
        pickled = self._guarded(lambda: learnt_parcel(scorer, f"{classifier.name}.train"))
        if isinstance(pickled, Setback):
            return key, pickled
        workspace.send(key, pickled)
        if not stored:
            workspace.keep(key, outcome, seconds=summary.seconds, owner=type(classifier))
        workspace.keep(notes_key(key), summary)
        return key, summary

    def without(self, steps: Set[Key]) -> Self | None:
        return self if steps.isdisjoint(self.recipe.steps) else None

    def _guarded(self, call: Callable[[], T]) -> T | Setback:
        with guard.step(self.recipe.key, self.recipe.classifier.label):
            return guard.attempt(self.recipe.classifier.label, call)

    def _trained(self, classifier: Any) -> tuple[Scorer, Summary] | Setback:
        lesson: Lesson = self.workspace.receive(self.recipe.lesson)
        examples = self._examples(lesson)
        if isinstance(examples, Setback):
            return examples
        widths = {e.features.vectors.shape[1] for e in (*examples.enrolment, *examples.background)}
        if len(widths) > 1:
            return width_fault(self.recipe.front_ends[0], min(widths), max(widths))
        return self._guarded(lambda: self._train(classifier, lesson, examples, max(widths or [0])))

    def _train(
        self, classifier: Any, lesson: Lesson, examples: _Examples, width: int
    ) -> tuple[Scorer, Summary]:
        heard = {example.model for example in examples.enrolment}
        models = tuple(model for model in lesson.models if model in heard)
        notes: list[object] = []
        if mute := [model for model in lesson.models if model not in heard]:
            notes.append(
                f"These stay enrolled, but their enrolment has no speech: {some_of(mute)}."
            )
        kind = getattr(classifier, "scores", "raw")
        norm = normalisation(kind, bool(examples.background))
        pooled: tuple[Example, ...] = ()
        if norm in ("background", "pooled") and models:
            pooled = pooled_speech(examples.background or examples.enrolment)
        training = Training(
            models=(*models, POOLED) if pooled else models,
            enrolment=(*examples.enrolment, *pooled),
            background=examples.background,
            rng=generator(self.workspace.seed, "train", classifier.name, lesson.repeat),
            note=notes.append,
            front_end=partial(self.recipe.front_ends[0].analyse, self.workspace),
        )
        model, charges = metered("train", lambda: classifier.train(training) if models else None)
        if models and not callable(getattr(model, "score", None)):
            raise ContractError(
                f"{classifier.name}.train returned {type(model).__name__}: return a model with "
                "the method score(probe, models)"
            )
        has_speech = np.array([model in heard for model in lesson.models])
        scorer = Scorer(model, np.where(has_speech, has_speech.cumsum() - 1, -1), width, norm)
        seconds = examples.seconds + sum(charges.values())
        if norm in ("none", "background") and getattr(model, "learnt_from_enrolment", False):
            norm = "enrolment"
        diagnostics = {str(name): float(value) for name, value in training.diagnostics.items()}
        return scorer, Summary(norm, kind == "llr", tuple(map(str, notes)), seconds, diagnostics)

    def _examples(self, lesson: Lesson) -> _Examples | Setback:
        found, rates, samples = {}, [], 0
        wanted = {member.clip.key for member in (*lesson.enrolment, *lesson.background)}
        for batch in lesson.batches:
            analysis = BatchAnalysis(self.workspace, batch, is_needed_later=True)
            for front_end in self.recipe.front_ends:
                column = analysis.features(front_end)
                for clip, value, charges in zip(
                    batch.clips, column.values, column.charges, strict=True
                ):
                    if clip.key in wanted:
                        if isinstance(value, Setback):
                            return value
                        found[clip.key, front_end.key] = value
                        rates.append(sum(charges.values()) / max(1, clip.samples))
                        samples += clip.samples

        def examples(members: tuple[Member, ...]) -> tuple[Example, ...]:
            return tuple(
                Example(
                    model=member.model,
                    session=member.session,
                    text=member.text,
                    audio=partial(self._audio, member, front_end.treatment),
                    features=features,
                )
                for member in members
                for front_end in self.recipe.front_ends
                if len(features := found[member.clip.key, front_end.key])
            )

        # By the median, since a first call may have loaded weights or libraries.
        seconds = float(np.median(rates)) * samples
        return _Examples(examples(lesson.enrolment), examples(lesson.background), seconds)

    def _audio(self, member: Member, treatment: Treatment) -> Audio:
        audio = member.clip.load(self.workspace.sample_rate)
        return treatment.apply(self.workspace, audio, member.clip.key)


def width_fault(front_end: FrontEnd, one: int, other: int) -> Fault:
    message = f"gave {one} columns for one utterance and {other} for another: keep them the same"
    return Fault(method=front_end.features_label, message=message)
