"""One classifier, trained on one training set through one front end."""

from collections.abc import Set
from dataclasses import dataclass, replace
from functools import cached_property, partial
from statistics import fmean
from typing import Any

import numpy as np

from speakerbench.cache.keys import Key, array_key, key_of
from speakerbench.cache.parcels import Parcel
from speakerbench.cache.workspace import Workspace
from speakerbench.contracts.arrays import Float64, Mask
from speakerbench.contracts.audio import Audio
from speakerbench.contracts.features import Features
from speakerbench.contracts.meter import metered
from speakerbench.contracts.training import Example
from speakerbench.engine.cohort import Impostors
from speakerbench.engine.dispatch import Task
from speakerbench.engine.fitting import report_key
from speakerbench.engine.guard import Inapplicable, Setback
from speakerbench.engine.scorer import train
from speakerbench.engine.sent_methods import SentMethod, learnt_parcel
from speakerbench.engine.steps import InMemory, Step
from speakerbench.engine.training_set import Member, TrainingSet
from speakerbench.engine.walk import Walk, result_for_plugin
from speakerbench.results.record import Fault, ScoreNorm


@dataclass(frozen=True, eq=False)
class Recipe:
    features: tuple[Step, ...]
    """One for each enrolment condition, as is `audio`."""
    audio: tuple[Step, ...]
    front_end: Step
    """The system's features with no condition before them."""
    classifier: SentMethod
    training_set: Key

    @cached_property
    def key(self) -> Key:
        return key_of(self.classifier.key, self.training_set, *(each.key for each in self.features))

    @cached_property
    def depends_on(self) -> frozenset[Key]:
        return frozenset({self.key}).union(*(each.depends_on for each in self.features))


@dataclass(frozen=True)
class TrainingReport:
    score_norm: ScoreNorm
    llr: bool
    notes: tuple[str, ...]
    seconds: float
    diagnostics: dict[str, float]
    faults: tuple[Fault, ...]
    """One for each utterance that it had to do without."""
    has_speech: Mask
    """For each model."""
    magnitudes: Float64
    """For each model, the mean length of its embeddings. NaN with frames."""


@dataclass(frozen=True)
class _Examples:
    enrolment: tuple[Example, ...]
    background: tuple[Example, ...]
    seconds: float
    faults: tuple[Fault, ...]


@dataclass(frozen=True)
class Train(Task[tuple[Key, TrainingReport | Setback]]):
    workspace: Workspace
    recipe: Recipe

    def __call__(self) -> tuple[Key, TrainingReport | Setback]:
        key, training_set = self.recipe.key, self.workspace.receive(self.recipe.training_set)
        attempt = partial(self.recipe.classifier.attempt, self.workspace, key)
        seed = "train", training_set.repeat
        outcome: Any = attempt(self._stored, *seed) or self.examples(training_set)
        if isinstance(outcome, _Examples):
            outcome = attempt(partial(self._train, training_set, outcome), *seed)
        if isinstance(outcome, Setback):
            return key, outcome
        parcel, report = outcome
        self.workspace.send(key, parcel)
        if not report.faults:
            self.workspace.keep(report_key(key), report)
        return key, report

    @property
    def depends_on(self) -> Set[Key]:
        return self.recipe.depends_on

    def _stored(self, classifier: Any) -> tuple[Parcel, TrainingReport] | None:
        stored = self.workspace.fetch(self.recipe.key, type(classifier))
        return (Parcel.of(stored[0]), stored[1]) if stored else None

    def _train(
        self, training_set: TrainingSet, examples: _Examples, classifier: Any
    ) -> tuple[Parcel, TrainingReport]:
        enrolment, background = examples.enrolment, examples.background
        if training_set.is_cohort:
            enrolment = Impostors.of(background).enrolment
        work = partial(
            train, classifier, training_set.models, enrolment, background, self._front_end
        )
        trained, charges = metered("train", partial(work, self.workspace.seed, training_set.repeat))
        scorer = replace(trained.scorer, is_whole=not examples.faults)
        report = TrainingReport(
            score_norm=trained.score_norm,
            llr=trained.llr,
            notes=trained.notes,
            seconds=examples.seconds + sum(charges.values()),
            diagnostics=trained.diagnostics,
            faults=examples.faults,
            has_speech=scorer.positions >= 0,
            magnitudes=_magnitudes(training_set.models, enrolment),
        )
        parcel = learnt_parcel(scorer, f"{classifier.name}.train")
        if scorer.is_whole:
            outcome, owner = (scorer, report), type(classifier)
            self.workspace.keep(self.recipe.key, outcome, seconds=report.seconds, owner=owner)
        return parcel, report

    def _front_end(self, audio: Audio) -> Features:
        clip = InMemory(audio, array_key(audio.samples))
        features: Features = result_for_plugin(self.workspace, self.recipe.front_end, clip)
        return features

    def examples(self, training_set: TrainingSet) -> _Examples | Setback:
        found, faults, rates, samples = {}, [], [], 0
        wanted = {m.clip.key for m in (*training_set.enrolment, *training_set.background)}
        for batch in training_set.batches:
            walk = Walk(self.workspace, batch.clips, hands_over=True)
            for step, results in walk.through(self.recipe.features):
                for clip, (value, charges) in zip(batch.clips, results, strict=True):
                    if clip.key not in wanted:
                        continue
                    if isinstance(value, Inapplicable):
                        return value
                    if isinstance(value, Fault):
                        faults.append(value)
                    elif len(value):
                        found[clip.key, step.key] = value
                    rates.append(sum(charges.values()) / max(1, clip.samples))
                    samples += clip.samples

        def of(members: tuple[Member, ...]) -> tuple[Example, ...]:
            return tuple(
                Example(
                    model=member.model,
                    session=member.session,
                    text=member.text,
                    audio=partial(result_for_plugin, self.workspace, audio, member.clip),
                    features=found[member.clip.key, step.key],
                )
                for member in members
                for step, audio in zip(self.recipe.features, self.recipe.audio, strict=True)
                if (member.clip.key, step.key) in found
            )

        enrolment, background = of(training_set.enrolment), of(training_set.background)
        faults.sort(key=repr)
        if faults and not (background if training_set.is_cohort else enrolment):
            return faults[0]
        widths = sorted({features.vectors.shape[1] for features in found.values()}) or [0]
        if len(widths) > 1:
            return width_fault(self.recipe.front_end, widths[0], widths[-1])
        # By the median, since a first call may have loaded weights or libraries.
        seconds = float(np.median(rates)) * samples
        return _Examples(enrolment, background, seconds, tuple(faults))


def magnitude(features: Features) -> float:
    """The length of an utterance's embedding, if it has just one."""
    return float(np.linalg.norm(features.vectors)) if len(features) == 1 else np.nan


def _magnitudes(models: tuple[str, ...], enrolment: tuple[Example, ...]) -> Float64:
    lengths: dict[str, list[float]] = {}
    for example in enrolment:
        lengths.setdefault(example.model, []).append(magnitude(example.features))
    return np.array([fmean(lengths.get(model, [np.nan])) for model in models])


def width_fault(features: Step, one: int, other: int) -> Fault:
    message = f"gave {one} columns for one utterance and {other} for another: keep them the same"
    return Fault(method=features.label, message=message)
