"""Writes the samples that a run's systems would meet. A file is named after its content."""

from collections.abc import Set
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from speakerbench.cache.atomic import replacing
from speakerbench.cache.keys import Key, array_key, key_of
from speakerbench.cache.workspace import Workspace, parcel
from speakerbench.contracts.arrays import Float32
from speakerbench.contracts.audio import Audio
from speakerbench.engine.dispatch import Dispatcher, Task
from speakerbench.engine.front_end import BatchAnalysis, Treatment
from speakerbench.engine.graph import Graph
from speakerbench.engine.guard import Setback
from speakerbench.engine.progress import Phase
from speakerbench.engine.scoring import noise_sketch
from speakerbench.errors import InputError
from speakerbench.protocol.clips import Batch, Clip, batches
from speakerbench.results.record import Fault

_DIGITS = 16
AUDIO_FILES = f"audio/[ep][0-9a-f][0-9a-f]/[ep]{'[0-9a-f]' * _DIGITS}.wav"
"""A glob."""


@dataclass(frozen=True, slots=True)
class Wav:
    stem: str
    samples: int
    peak: float

    @property
    def path(self) -> str:
        """From the export's folder."""
        return f"audio/{self.stem[:3]}/{self.stem}.wav"


@dataclass(frozen=True)
class Written:
    wavs: dict[tuple[Key, Key], Wav]
    """By treatment and clip."""
    noise: dict[tuple[Key, Key], Float32]
    """By treatment and batch of probes, a sketch for each clip."""


@dataclass(frozen=True)
class _Write(Task[Written | tuple[Key, Setback]]):
    workspace: Workspace
    folder: Path
    batch: Batch
    treatment: Treatment
    wanted: frozenset[Key]

    def __call__(self) -> Written | tuple[Key, Setback]:
        analysis, key = BatchAnalysis(self.workspace, self.batch), self.treatment.key
        corrupted = analysis.corrupted(self.treatment).values
        wavs = {}
        for clip, audio in zip(self.batch.clips, corrupted, strict=True):
            if clip.key in self.wanted:
                if isinstance(audio, Setback):
                    return key, audio
                wavs[key, clip.key] = self._saved(audio)
        if self.treatment.enrolment:
            return Written(wavs, {})
        sketches = np.stack(list(map(noise_sketch, analysis.clean, corrupted)))
        return Written(wavs, {(key, self.batch.key): sketches})

    def without(self, steps: Set[Key]) -> Self | None:
        return self if steps.isdisjoint(self.treatment.steps) else None

    def _saved(self, audio: Audio) -> Wav:
        # libsndfile would stamp each file with the time.
        from scipy.io import wavfile

        # Audio that enrols in one set may be a probe in another, and its name must not tell.
        side = "e" if self.treatment.enrolment else "p"
        stem = side + key_of(side, array_key(audio.samples), audio.sample_rate)[:_DIGITS]
        wav = Wav(stem, len(audio.samples), float(np.abs(audio.samples).max(initial=0)))
        with replacing(self.folder / wav.path) as temporary:
            wavfile.write(temporary, audio.sample_rate, audio.samples)
        return wav


def write_audio(graph: Graph, dispatcher: Dispatcher, folder: Path) -> Written:
    """Raises `InputError` if a condition cannot be made."""
    for key in {fit.lesson for fit in graph.fits.values()}:
        graph.workspace.send(key, parcel(graph.lessons[key]))
    for key, outcome in dispatcher.run(Phase.FIT, graph.fits.values(), len(graph.fits)):
        if isinstance(outcome, Setback):
            dispatcher.fatal[key] = outcome
    _require_no_setback(dispatcher)
    tasks, written = _tasks(graph, folder.absolute()), Written({}, {})
    for result in dispatcher.run(Phase.SCORE, tasks, len(tasks), "Writing audio"):
        if isinstance(result, Written):
            written.wavs.update(result.wavs)
            written.noise.update(result.noise)
        else:
            dispatcher.fatal.setdefault(*result)
    _require_no_setback(dispatcher)
    return written


def _tasks(graph: Graph, folder: Path) -> list[_Write]:
    wanted: dict[Key, tuple[Treatment, dict[Key, Clip]]] = {}
    for each, work in graph.rounds.items():
        for treatment in (*work.enrol_treatments, *work.treatments.values()):
            takes = (*each.enrolment, *each.background) if treatment.enrolment else each.probes
            clips = wanted.setdefault(treatment.key, (treatment, {}))[1]
            clips.update((take.clip.key, take.clip) for take in takes)
    workspace, tasks = graph.workspace, []
    for treatment, clips in wanted.values():
        dealt = graph.probe_batches
        for batch in (
            batches(clips.values(), workspace.sample_rate) if treatment.enrolment else dealt
        ):
            if own := frozenset(clip.key for clip in batch.clips if clip.key in clips):
                tasks.append(_Write(workspace, folder, batch, treatment, own))
    return tasks


def _require_no_setback(dispatcher: Dispatcher) -> None:
    reasons = {
        f"{setback.method}: {setback.message}" if isinstance(setback, Fault) else setback.reason
        for setback in dispatcher.fatal.values()
    }
    if reasons:
        advice = "Mend that condition, or export without it."
        raise InputError(*(f"{reason.rstrip('.')}. {advice}" for reason in sorted(reasons)))
