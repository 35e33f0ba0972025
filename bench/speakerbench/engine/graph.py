"""Every piece of a run's work, by key. Cells that share a piece share its object."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from speakerbench.cache.keys import Key, array_key, key_of
from speakerbench.cache.workspace import Workspace, parcel
from speakerbench.contracts.arrays import Indices
from speakerbench.engine.front_end import FrontEnd, Stage, Treatment
from speakerbench.engine.scoring import Job, Request
from speakerbench.engine.training import Recipe
from speakerbench.engine.training_set import Fit, Lesson, lesson_for
from speakerbench.errors import InputError
from speakerbench.protocol.clips import Batch, batches
from speakerbench.protocol.grid import Grid, System
from speakerbench.protocol.protocol import Protocol, Round
from speakerbench.registry.fingerprint import Fingerprints
from speakerbench.registry.spec import Choice, label_of


@dataclass(frozen=True, eq=False)
class Share:
    """One round's probes in one batch."""

    request: Request
    probes: Indices
    """Their positions in the round."""


@dataclass(frozen=True, eq=False)
class RoundWork:
    jobs: dict[tuple[str, str], Job]
    """By system and condition."""
    treatments: dict[str, Treatment]
    shares: dict[Key, Share]
    """By batch."""
    enrol_treatments: tuple[Treatment, ...]


@dataclass
class Graph:
    grid: Grid
    workspace: Workspace
    fingerprints: Fingerprints
    root: Key
    """What every result depends on."""
    rounds: dict[Round, RoundWork] = field(default_factory=dict)
    lessons: dict[Key, Lesson] = field(default_factory=dict)
    fits: dict[Key, Fit] = field(default_factory=dict)
    probe_batches: list[Batch] = field(default_factory=list)
    _stages: dict[int, Stage] = field(default_factory=dict)
    _shared: dict[Any, Any] = field(default_factory=dict)

    def send_methods(self) -> None:
        for choice in self.grid.methods():
            for part in choice.parts:
                label = choice.label if len(choice.parts) == 1 else label_of(part)
                key = key_of(self.root, self.workspace.seed, self.fingerprints.method(part))
                self._stages[id(part)] = Stage(label, key)
                if self._shared.setdefault(key, part) is part:
                    self.workspace.send(key, _packed(part, label))

    def add(self, protocols: list[Protocol]) -> None:
        rounds = [each for protocol in protocols for each in protocol.rounds]
        rate = self.workspace.sample_rate
        taught = batches((t.clip for r in rounds for t in (*r.enrolment, *r.background)), rate)
        self.probe_batches = batches((take.clip for each in rounds for take in each.probes), rate)
        places = {
            clip.key: (batch.key, position)
            for batch in self.probe_batches
            for position, clip in enumerate(batch.clips)
        }
        for each in rounds:
            lesson = Lesson.of(each, taught)
            lesson = self.lessons.setdefault(lesson.key, lesson)
            tests = {c.label: self.treatment(c, lesson, False) for c in self.grid.conditions}
            enrols = [self.treatment(c, lesson, True) for c in self.grid.enrol_conditions]
            jobs = {}
            for system in self.grid.systems:
                front_ends = tuple(self._front_end(system, enrol, lesson) for enrol in enrols)
                classifier = self._stages[id(system.stages["classifier"].parts[0])]
                recipe = Recipe(front_ends, classifier, lesson.key)
                for label, treatment in tests.items():
                    jobs[system.name, label] = Job(
                        recipe, self._front_end(system, treatment, lesson)
                    )
            self.rounds[each] = RoundWork(jobs, tests, _shares(each, places), tuple(enrols))

    def treatment(self, condition: Choice, lesson: Lesson, enrolment: bool) -> Treatment:
        stages = tuple(self.ready(part, lesson) for part in condition.parts)
        return Treatment(condition.label, stages, enrolment)

    def _front_end(self, system: System, treatment: Treatment, lesson: Lesson) -> FrontEnd:
        parts = (*system.vad.parts, *system.features.parts)
        vad, *extractors = (self.ready(part, lesson) for part in parts)
        front_end = FrontEnd(treatment, vad, tuple(extractors))
        shared: FrontEnd = self._shared.setdefault(front_end, front_end)
        return shared

    def ready(self, method: Any, lesson: Lesson) -> Stage:
        """The method's stage, or what that will be once it is fitted."""
        stage = self._stages[id(method)]
        if not hasattr(method, "fit"):
            return stage
        lesson = lesson_for(method, lesson)
        self.lessons.setdefault(lesson.key, lesson)
        fit = Fit(self.workspace, stage, lesson.key)
        return self.fits.setdefault(fit.result.key, fit).result


def _packed(method: Any, label: str) -> bytes:
    try:
        return parcel(method)
    except Exception as error:
        raise InputError(
            f"{label} cannot be sent to a worker ({error}). Open files, sessions and locks inside "
            "its methods, not at the top of its file or in its fields."
        ) from error


def _shares(each: Round, places: dict[Key, tuple[Key, int]]) -> dict[Key, Share]:
    by_batch: dict[Key, list[int]] = {}
    for position, probe in enumerate(each.probes):
        by_batch.setdefault(places[probe.clip.key][0], []).append(position)
    shares, counts = {}, np.diff(each.starts)
    for batch, probes in by_batch.items():
        keys = [each.probes[probe].clip.key for probe in probes]
        models = tuple(map(each.models_of, probes))
        key = key_of(*keys, *(array_key(listed) for listed in models if listed is not None))
        clips = tuple(places[clip][1] for clip in keys)
        request = Request(clips, models, int(counts[probes].sum()), key)
        shares[batch] = Share(request, np.array(probes))
    return shares
