"""One batch of probes, under some conditions, against trained models."""

import math
import time
from collections.abc import Set
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from statistics import median_high
from typing import Any, Self

import numpy as np
from numpy.lib.format import open_memmap

from speakerbench.cache.keys import Key, key_of
from speakerbench.cache.workspace import Workspace
from speakerbench.contracts.arrays import Float32, Float64, Indices
from speakerbench.contracts.features import Features
from speakerbench.engine import guard
from speakerbench.engine.clip_cache import Result
from speakerbench.engine.cohort import Impostors
from speakerbench.engine.condition_effects import NO_EFFECT
from speakerbench.engine.dispatch import Task
from speakerbench.engine.guard import Inapplicable, Setback
from speakerbench.engine.scorer import Scorer, as_stored
from speakerbench.engine.steps import Step
from speakerbench.engine.training import Recipe, Train, magnitude, width_fault
from speakerbench.engine.walk import Walk
from speakerbench.protocol.clips import Batch
from speakerbench.results.record import Fault

MOST_FAULTS = 3


@dataclass(frozen=True, eq=False)
class Job:
    """One training, tested under one condition."""

    recipe: Recipe
    features: Step

    @cached_property
    def key(self) -> Key:
        return key_of(self.recipe.key, self.features.key)

    @cached_property
    def depends_on(self) -> frozenset[Key]:
        return self.recipe.depends_on | self.features.depends_on | {self.key}


@dataclass(frozen=True, eq=False)
class ProbeSet:
    """One round's probes in one batch."""

    clips: tuple[int, ...]
    """Their positions in the batch."""
    positions: Indices
    """And in the round."""
    models: tuple[Indices | None, ...]
    """Those that each meets, where it is not all."""
    pairs: int
    key: Key


@dataclass(frozen=True, eq=False)
class Scored:
    scores: Float32
    """A probe set's pairs, probe by probe."""
    magnitudes: Float32
    """Of each probe's embedding. NaN with frames."""
    rate: float
    """Processor seconds for a second of audio, in the median probe."""
    scoring_rate: float
    """The classifier's part in `rate`."""
    faults: tuple[Fault, ...]
    faulty_probes: int


@dataclass(frozen=True, eq=False)
class BatchScores:
    scored: dict[Key, Scored] = field(default_factory=dict)
    """By `scores_key`."""
    inapplicable: dict[Key, Inapplicable] = field(default_factory=dict)
    """By job."""
    effects: dict[Key, Float32] = field(default_factory=dict)
    """By `effects_key`, a row for each clip."""


def scores_key(job: Job, probes: ProbeSet) -> Key:
    return key_of(job.key, probes.key)


def effects_key(effect: Step, batch: Key) -> Key:
    return key_of(effect.key, batch)


@dataclass(frozen=True)
class Score(Task[BatchScores]):
    workspace: Workspace
    batch: Batch
    effects: tuple[Step, ...]
    work: tuple[tuple[Job, ProbeSet], ...]

    def __call__(self) -> BatchScores:
        found, by_step = BatchScores(), dict[Key, list[tuple[Job, ProbeSet]]]()
        for job, probes in self.work:
            by_step.setdefault(job.features.key, []).append((job, probes))
        steps = (*self.effects, *(job.features for job, _ in self.work))
        for step, results in Walk(self.workspace, self.batch.clips).through(steps):
            if step.key not in by_step:
                found.effects[effects_key(step, self.batch.key)] = self._effects(step, results)
            for job, probes in by_step.get(step.key, ()):
                outcome = self._scored(job, probes, results)
                if isinstance(outcome, Inapplicable):
                    found.inapplicable[job.key] = outcome
                else:
                    found.scored[scores_key(job, probes)] = outcome
        return found

    def without(self, fatal: Set[Key]) -> Self | None:
        effects = tuple(step for step in self.effects if fatal.isdisjoint(step.depends_on))
        work = tuple(item for item in self.work if fatal.isdisjoint(item[0].depends_on))
        return replace(self, effects=effects, work=work) if effects or work else None

    def _scored(self, job: Job, probes: ProbeSet, results: list[Result]) -> Scored | Inapplicable:
        workspace, classifier = self.workspace, job.recipe.classifier
        rows, rates, faults = list[Float64](), [], []
        magnitudes = np.full(len(probes.clips), np.nan, np.float32)

        def score() -> Float64:
            return classifier.call(workspace, lambda _: scorer.score(probe, models), clip.key)

        with guard.step(job.key, classifier.label):
            scorer: Scorer = workspace.receive(job.recipe.key)
            ended = time.process_time()
            for position, models in zip(probes.clips, probes.models, strict=True):
                (probe, charges), clip = results[position], self.batch.clips[position]
                outcome: Any = _misfit(probe, scorer, job) or guard.attempt(classifier.label, score)
                if isinstance(outcome, Inapplicable):
                    return outcome
                if isinstance(outcome, Fault):
                    faults.append(outcome)
                    outcome = scorer.score(Features.empty(), models)
                else:
                    magnitudes[len(rows)] = magnitude(probe)
                rows.append(outcome)
                started, ended = ended, time.process_time()
                own, scale = ended - started, workspace.sample_rate / max(1, clip.samples)
                rates.append(((own + sum(charges.values())) * scale, own * scale))
        scores, distinct = as_stored(np.concatenate(rows)), (*dict.fromkeys(faults),)[:MOST_FAULTS]
        scored = Scored(scores, magnitudes, *median_high(rates), distinct, len(faults))
        if scorer.is_whole and not faults:
            self.workspace.keep(scores_key(job, probes), scored)
        return scored

    def _effects(self, step: Step, results: list[Result]) -> Float32:
        failed = [isinstance(result.value, Setback) for result in results]
        rows = np.stack([NO_EFFECT if f else r.value for f, r in zip(failed, results, strict=True)])
        if not any(failed):
            self.workspace.keep(effects_key(step, self.batch.key), rows)
        return rows


def impostors_key(recipe: Recipe) -> Key:
    return key_of(recipe.key, "impostors")


@dataclass(frozen=True)
class ScoreImpostors(Task[tuple[Key, Float32 | Path | Setback]]):
    """Every model, in rows, against each background speaker who has speech.

    More scores than `most_held` go, transposed, to a scratch file, and are not cached.
    """

    workspace: Workspace
    recipe: Recipe
    most_held: int

    def __call__(self) -> tuple[Key, Float32 | Path | Setback]:
        workspace, classifier = self.workspace, self.recipe.classifier
        key, cohort = impostors_key(self.recipe), workspace.receive(self.recipe.training_set).cohort
        examples = Train(workspace, self.recipe).examples(cohort)
        if isinstance(examples, Setback):
            return key, examples
        with guard.step(key, classifier.label):
            scorer: Scorer = workspace.receive(self.recipe.key)
            probes = Impostors.of(examples.background).probes

            def score(_: Any) -> Float32 | Path:
                shape, file = (len(probes), len(scorer.positions)), workspace.scratch / f"{key}.npy"
                is_held = math.prod(shape) <= self.most_held
                rows = np.empty(shape, "f4") if is_held else open_memmap(file, "w+", "f4", shape)
                for row, probe in zip(rows, probes, strict=True):
                    row[:] = scorer.score(probe, None)
                return rows.T if is_held else file

            call = partial(classifier.call, workspace, score, "impostors")
            scores = guard.attempt(classifier.label, call, max(1, len(probes)))
        if scorer.is_whole and not examples.faults and isinstance(scores, np.ndarray):
            workspace.keep(key, scores)
        return key, scores

    @property
    def depends_on(self) -> Set[Key]:
        return self.recipe.depends_on | {impostors_key(self.recipe)}


def _misfit(probe: Features | Setback, scorer: Scorer, job: Job) -> Setback | None:
    """A kernel may read past a probe that is narrower than its model, so none is let through."""
    if isinstance(probe, Setback):
        return probe
    if len(probe) and scorer.model is not None and probe.vectors.shape[1] != scorer.width:
        return width_fault(job.features, scorer.width, probe.vectors.shape[1])
    return None
