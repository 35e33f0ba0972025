"""One batch of probes, under some conditions, against trained models."""

import time
from collections.abc import Set
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import groupby
from typing import Self

import numpy as np

from speakerbench.cache.keys import Key, key_of
from speakerbench.cache.workspace import Workspace
from speakerbench.contracts.arrays import Float32, Float64, Indices
from speakerbench.contracts.audio import Audio
from speakerbench.contracts.features import Features
from speakerbench.engine import guard
from speakerbench.engine.dispatch import Task
from speakerbench.engine.front_end import BatchAnalysis, Column, FrontEnd, Treatment
from speakerbench.engine.guard import Inapplicable, Setback
from speakerbench.engine.normalisation import Scorer
from speakerbench.engine.training import Recipe, width_fault
from speakerbench.protocol.audio_signature import sketch
from speakerbench.protocol.clips import Batch
from speakerbench.results.record import Fault

NOISE_SKETCH_SIZE = 16

_LARGEST_SCORE = float(np.finfo(np.float32).max)
_MOST_FAULTS = 3


@dataclass(frozen=True)
class Job:
    """One training, tested under one condition."""

    recipe: Recipe
    front_end: FrontEnd

    @cached_property
    def key(self) -> Key:
        return key_of(self.recipe.key, self.front_end.key)

    @cached_property
    def steps(self) -> frozenset[Key]:
        return self.recipe.steps | self.front_end.steps | {self.key}


@dataclass(frozen=True, eq=False)
class Request:
    """One round's probes in one batch."""

    clips: tuple[int, ...]
    """Their positions in the batch."""
    models: tuple[Indices | None, ...]
    """Those that each meets, where it is not all."""
    pairs: int
    key: Key


@dataclass(frozen=True, eq=False)
class Scored:
    scores: Float32
    """The request's pairs, probe by probe."""
    rate: float
    """Processor seconds for a second of audio, in the median probe."""
    faults: tuple[Fault, ...] = ()
    faulty_probes: int = 0


@dataclass(frozen=True, eq=False)
class Findings:
    batch: Key
    scored: dict[Key, Scored]
    """By `scores_key`."""
    inapplicable: dict[Key, Inapplicable]
    """By job."""
    noise: dict[Key, Float32]
    """By treatment, a sketch of what it did to each clip."""


def scores_key(job: Job, request: Request) -> Key:
    return key_of(job.key, request.key)


def noise_key(treatment: Treatment, batch: Batch) -> Key:
    return key_of("noise", treatment.key, batch.key)


@dataclass(frozen=True)
class Score(Task[Findings]):
    workspace: Workspace
    batch: Batch
    treatments: tuple[Treatment, ...]
    work: tuple[tuple[Job, Request], ...]

    def __call__(self) -> Findings:
        findings = Findings(self.batch.key, {}, {}, {})
        analysis = BatchAnalysis(self.workspace, self.batch)
        ordered = sorted(self.work, key=lambda item: item[0].front_end.order)
        for treatment in self.treatments:
            own = (item for item in ordered if item[0].front_end.treatment.key == treatment.key)
            for front_end, items in groupby(own, lambda item: item[0].front_end):
                column = analysis.features(front_end)
                for job, request in items:
                    self._record(findings, job, request, self._scored(job, request, column))
            findings.noise[treatment.key] = self._noise(analysis, treatment)
        return findings

    def without(self, steps: Set[Key]) -> Self | None:
        treatments = tuple(each for each in self.treatments if steps.isdisjoint(each.steps))
        work = tuple(item for item in self.work if steps.isdisjoint(item[0].steps))
        return replace(self, treatments=treatments, work=work) if treatments else None

    def _record(
        self, findings: Findings, job: Job, request: Request, outcome: Scored | Inapplicable
    ) -> None:
        if isinstance(outcome, Inapplicable):
            findings.inapplicable[job.key] = outcome
            return
        findings.scored[scores_key(job, request)] = outcome
        if not outcome.faults:
            self.workspace.keep(scores_key(job, request), outcome)

    def _scored(self, job: Job, request: Request, column: Column) -> Scored | Inapplicable:
        label = job.recipe.classifier.label
        rows, rates, faults = [], [], []
        with guard.step(job.key, label):
            scorer: Scorer = self.workspace.receive(job.recipe.key)
            for clip, models in zip(request.clips, request.models, strict=True):
                probe, started = column.values[clip], time.process_time()
                outcome: Float64 | Setback | None = _misfit(probe, scorer, job)
                if outcome is None:
                    outcome = guard.attempt(label, partial(scorer.score, probe, models))
                if isinstance(outcome, Inapplicable):
                    return outcome
                if isinstance(outcome, Fault):
                    faults.append(outcome)
                    outcome = scorer.score(Features.empty(), models)
                rows.append(outcome)
                seconds = time.process_time() - started + sum(column.charges[clip].values())
                samples = max(1, self.batch.clips[clip].samples)
                rates.append(seconds * self.workspace.sample_rate / samples)
        scores = np.concatenate(rows)
        np.clip(scores, -_LARGEST_SCORE, _LARGEST_SCORE, out=scores, where=np.isfinite(scores))
        distinct = tuple(dict.fromkeys(faults))[:_MOST_FAULTS]
        return Scored(
            scores.astype(np.float32), sorted(rates)[len(rates) // 2], distinct, len(faults)
        )

    def _noise(self, analysis: BatchAnalysis, treatment: Treatment) -> Float32:
        key = noise_key(treatment, self.batch)
        sketches: Float32 | None = self.workspace.fetch(key)
        if sketches is None:
            corrupted = analysis.corrupted(treatment).values
            sketches = np.stack(list(map(noise_sketch, analysis.clean, corrupted)))
            if not any(isinstance(audio, Setback) for audio in corrupted):
                self.workspace.keep(key, sketches)
        return sketches


def noise_sketch(clean: Audio, corrupted: Audio | Setback) -> Float32:
    """What a condition added, against the clip's own level, so that all clips count alike."""
    if corrupted is clean or not isinstance(corrupted, Audio) or not clean.samples.any():
        return np.zeros(NOISE_SKETCH_SIZE, np.float32)
    level = np.float32(np.abs(clean.samples).max() * np.sqrt(len(clean.samples)))
    return sketch(corrupted.samples - clean.samples, NOISE_SKETCH_SIZE) / level


def _misfit(probe: Features | Setback, scorer: Scorer, job: Job) -> Setback | None:
    """A kernel may read past a probe that is narrower than its model, so none is let through."""
    if isinstance(probe, Setback):
        return probe
    if len(probe) and scorer.model is not None and probe.vectors.shape[1] != scorer.width:
        return width_fault(job.front_end, scorer.width, probe.vectors.shape[1])
    return None
