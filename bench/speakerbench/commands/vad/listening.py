"""Runs each detector on each scene under each condition, in workers."""

from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self, TypeAlias

import numpy as np

from speakerbench.cache.keys import Key
from speakerbench.cache.workspace import Workspace, parcel
from speakerbench.commands.vad.scenes import Fold, Scene
from speakerbench.commands.vad.tally import Tally, tally
from speakerbench.contracts.arrays import Float64
from speakerbench.contracts.audio import Audio
from speakerbench.contracts.segments import Segments
from speakerbench.engine import guard
from speakerbench.engine.dispatch import Task
from speakerbench.engine.front_end import FrontEnd, Treatment
from speakerbench.engine.guard import Inapplicable, Setback
from speakerbench.engine.progress import Phase
from speakerbench.engine.session import Session
from speakerbench.engine.training_set import lesson_for
from speakerbench.protocol.clips import batches
from speakerbench.registry import calls
from speakerbench.results.record import Fault

Cell: TypeAlias = tuple[str, str]
"""The labels of a detector and of a condition."""
_Heard: TypeAlias = dict[tuple[Key, int], Tally | Setback]
"""By a front end's `speech_key` and a scene's number."""


@dataclass(frozen=True)
class Outcomes:
    cells: dict[Cell, Float64 | Setback]
    """One `Tally` a row for each speaker or recording, in the order of their names."""
    notes: tuple[str, ...]


@dataclass(frozen=True)
class _AgainstSpeech:
    """A noise that is set against the whole file's power, raised to be against the speech's.

    Otherwise the length of the pauses, which is our choice, would change what an SNR means.
    """

    name: str
    noise: Any
    speech: Segments

    def corrupt(self, audio: Audio, rng: np.random.Generator) -> Any:
        noisy, samples = self.noise.corrupt(audio, rng), audio.samples
        if not isinstance(noisy, Audio) or noisy.samples.shape != samples.shape:
            return noisy  # The checked call says what is wrong with it.
        power = np.square(samples, dtype=np.float64)
        spans = np.rint(self.speech.bounds * audio.sample_rate).astype(int)
        if not (energy := sum(power[first:last].sum() for first, last in spans)):
            return noisy
        gain = np.sqrt(energy / np.diff(spans).sum() / power.mean())
        return noisy.with_samples(samples + np.float32(gain) * (noisy.samples - samples))


def heard(scene: Scene, clean: Audio, corruptors: Iterable[Any], seed: int) -> Audio:
    """The scene under a condition."""
    parts: list[Any] = [
        _AgainstSpeech(part.name, part, scene.speech)
        if scene.pauses and hasattr(part, "snr") and getattr(part, "level", "file") == "file"
        else part
        for part in corruptors
    ]
    return calls.corrupt(parts, clean, seed, content=scene.key)


@dataclass(frozen=True)
class _Listen(Task[_Heard]):
    workspace: Workspace
    scenes: tuple[tuple[int, Scene], ...]
    front_ends: tuple[FrontEnd, ...]

    def __call__(self) -> _Heard:
        by_treatment: dict[Treatment, list[FrontEnd]] = {}
        for front_end in self.front_ends:
            by_treatment.setdefault(front_end.treatment, []).append(front_end)
        found: _Heard = {}
        for number, scene in self.scenes:
            clean = scene.load(self.workspace.sample_rate)
            for treatment, front_ends in by_treatment.items():
                parts = (self.workspace.receive(stage.key) for stage in treatment.corruptors)
                with guard.step(treatment.key, treatment.label):
                    call = partial(heard, scene, clean, parts, self.workspace.seed)
                    audio = guard.attempt(treatment.label, call)
                for each in front_ends:
                    found[each.speech_key, number] = (
                        audio if isinstance(audio, Setback) else self._tally(each, scene, audio)
                    )
        return found

    def _tally(self, front_end: FrontEnd, scene: Scene, audio: Audio) -> Tally | Setback:
        vad = front_end.vad
        with guard.step(front_end.speech_key, vad.label):
            found = guard.attempt(
                vad.label, lambda: calls.detect(self.workspace.receive(vad.key), audio)
            )
        if isinstance(found, Setback):
            return found
        return tally(scene.speech, found, audio.seconds, scene.scored)

    def without(self, steps: Set[Key]) -> Self | None:
        left = tuple(each for each in self.front_ends if steps.isdisjoint(each.steps))
        return replace(self, front_ends=left) if left else None


def listen(session: Session, folds: Sequence[Fold]) -> Outcomes:
    graph, dispatcher = session.graph, session.dispatcher
    scenes = [(fold, scene) for fold in range(len(folds)) for scene in folds[fold].scenes]
    scenes.sort(key=lambda pair: (pair[1].key, pair[1].name))
    front_ends = [_front_ends(session, fold) for fold in folds]
    notes = _fit(session)
    tasks = []
    for fold, cells in enumerate(front_ends):
        by_clip: dict[Key, list[tuple[int, Scene]]] = {}
        for number, (owner, scene) in enumerate(scenes):
            if owner == fold:
                by_clip.setdefault(scene.clip.key, []).append((number, scene))
        for batch in batches((s.clip for s in folds[fold].scenes), graph.workspace.sample_rate):
            held = tuple(each for clip in batch.clips for each in by_clip[clip.key])
            tasks.append(_Listen(graph.workspace, held, tuple(cells.values())))
    found: _Heard = {}
    for more in dispatcher.run(Phase.SCORE, tasks, len(tasks)):
        found |= more

    units = {unit: row for row, unit in enumerate(sorted({scene.unit for _, scene in scenes}))}

    def outcome(cell: Cell) -> Float64 | Setback:
        steps = frozenset().union(*(each[cell].steps for each in front_ends))
        if fatal := sorted(steps & dispatcher.fatal.keys()):
            return dispatcher.fatal[fatal[0]]
        tallies = np.zeros((len(units), len(Tally._fields)))
        for number, (fold, scene) in enumerate(scenes):
            result = found[front_ends[fold][cell].speech_key, number]
            if isinstance(result, Fault):
                return result.model_copy(update={"message": f"{result.message} ({scene.name})"})
            if isinstance(result, Inapplicable):
                return result
            tallies[units[scene.unit]] += result
        return tallies

    return Outcomes({cell: outcome(cell) for cell in front_ends[0]}, notes)


def _front_ends(session: Session, fold: Fold) -> dict[Cell, FrontEnd]:
    graph, lesson = session.graph, fold.lesson
    treatments = [graph.treatment(each, lesson, False) for each in graph.grid.conditions]
    cells: dict[Cell, FrontEnd] = {}
    for vad in (system.vad for system in graph.grid.systems):
        method = vad.parts[0]
        stage = graph.ready(method, lesson)
        learns = hasattr(method, "fit") and lesson_for(method, lesson) is lesson
        if learns and not lesson.enrolment and not lesson.background:
            reason = f"{vad.label} learns, and there is no other speaker or recording to learn from"
            session.dispatcher.fatal[stage.key] = Inapplicable(reason)
        cells |= {(vad.label, each.label): FrontEnd(each, stage, ()) for each in treatments}
    return cells


def _fit(session: Session) -> tuple[str, ...]:
    graph, dispatcher = session.graph, session.dispatcher
    for key, lesson in graph.lessons.items():
        graph.workspace.send(key, parcel(lesson))
    notes: set[str] = set()
    for key, outcome in dispatcher.run(Phase.FIT, graph.fits.values(), len(graph.fits)):
        if isinstance(outcome, Setback):
            dispatcher.fatal[key] = outcome
        else:
            notes.update(outcome)
    return tuple(sorted(notes))
