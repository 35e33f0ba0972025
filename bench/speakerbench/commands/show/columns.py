"""What one condition's column shows: the audio, and what each method makes of it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, TypeAlias, TypeVar

import numpy as np

from speakerbench.cache.keys import Key
from speakerbench.commands.show.thinning import MOST_STEPS, thinned
from speakerbench.contracts.audio import Audio
from speakerbench.contracts.features import Features, join
from speakerbench.contracts.panels import Heatmap, Panel
from speakerbench.contracts.segments import Segments
from speakerbench.contracts.spectrum import Framing
from speakerbench.engine import guard
from speakerbench.engine.guard import Inapplicable
from speakerbench.engine.training_set import Lesson, fitted
from speakerbench.registry import calls
from speakerbench.registry.spec import Choice
from speakerbench.results.record import Fault

T = TypeVar("T")

_FRAME_MS, _SHORTEST_HOP_MS = 25.0, 2.5
_RANGE_DB = 80.0
_MOST_DEVIATIONS = 2.5
_NOTHING_TO_LEARN = Lesson((), (), (), 0, ())


@dataclass(frozen=True)
class Waveform:
    audio: Audio


@dataclass(frozen=True)
class Decisions:
    speech: Sequence[tuple[str, Segments | None]]
    """By each detector's label. None is no answer."""


@dataclass(frozen=True)
class Message:
    title: str
    text: str


Row: TypeAlias = Waveform | Decisions | Message | Panel


@dataclass
class Studio:
    """Calls the methods. One that fails leaves a message in its place, and the rest are drawn."""

    clean: Audio
    content: Key
    seed: int
    notes: list[str] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    _ready: dict[int, Any] = field(default_factory=dict)

    def column(
        self, condition: Choice, vads: Sequence[Choice], features: Sequence[Choice]
    ) -> list[list[Row]]:
        """Groups of rows, which line up with those of any other condition that did not fail."""
        audio = self._tried(condition.label, partial(self._corrupted, condition))
        if isinstance(audio, Message):
            return [[audio]]
        found = [self._tried(vad.label, partial(self._detected, vad, audio)) for vad in vads]
        answers = [each if isinstance(each, Segments) else None for each in found]
        speech = answers[0] or Segments()
        decisions = Decisions([(v.label, each) for v, each in zip(vads, answers, strict=True)])
        groups: list[list[Row]] = [[Waveform(audio)], [_spectrogram(audio)], [decisions]]
        for choice in features:
            found_in = f"{choice.label}, in the speech of {vads[0].label}"
            vectors = self._tried(choice.label, partial(self._extracted, choice, audio, speech))
            groups.append([vectors if isinstance(vectors, Message) else _map(found_in, vectors)])
        for vad, own in zip(vads, found, strict=True):
            groups.append([own] if isinstance(own, Message) else [*self._panels(vad, audio, own)])
        groups += [[*self._panels(choice, audio, speech)] for choice in (*features, condition)]
        return groups

    def _corrupted(self, condition: Choice) -> Audio:
        parts = [self._fitted(part) for part in condition.parts]
        return calls.corrupt(parts, self.clean, self.seed, content=self.content)

    def _detected(self, vad: Choice, audio: Audio) -> Segments:
        return calls.detect(self._fitted(vad.parts[0]), audio)

    def _extracted(self, choice: Choice, audio: Audio, speech: Segments) -> Features:
        return join([calls.extract(self._fitted(part), audio, speech) for part in choice.parts])

    def _panels(self, choice: Choice, audio: Audio, speech: Segments) -> Iterator[Row]:
        def own(method: Any) -> list[Panel]:
            heard = calls.at_its_rate(method, audio)
            return [thinned(panel) for panel in method.panels(heard, speech)]

        for part in choice.parts:
            method = self._ready.get(id(part))
            if hasattr(method, "panels") and (len(speech) or choice.kind != "features"):
                panels = self._tried(choice.label, partial(own, method))
                if isinstance(panels, Message):
                    yield panels
                else:
                    yield from (replace(p, title=f"{choice.label}: {p.title}") for p in panels)

    def _fitted(self, method: Any) -> Any:
        if id(method) not in self._ready:
            ready, notes = method, tuple[str, ...]()
            if hasattr(method, "fit"):
                if getattr(method, "learns_from", None) != "background":
                    self.notes.append(f"{method.name} learns from enrolment, and here has none.")
                ready, notes = fitted(method, _NOTHING_TO_LEARN, self.clean.sample_rate, self.seed)
            self._ready[id(method)] = ready
            self.notes += notes
        return self._ready[id(method)]

    def _tried(self, label: str, call: Callable[[], T]) -> T | Message:
        result = guard.attempt(label, call)
        if isinstance(result, Fault):
            self.faults.append(result)
            return Message(label, f"Failed: {result.message}")
        return Message(label, result.reason) if isinstance(result, Inapplicable) else result


def _spectrogram(audio: Audio) -> Row:
    # A few frames for each step of the picture, however long the audio.
    hop_ms = max(_SHORTEST_HOP_MS, 1000 * audio.seconds / (8 * MOST_STEPS))
    spectrum = audio.spectrum(Framing(_FRAME_MS, hop_ms, preemphasis=0.0, window="hann"))
    title = "Spectrogram (dB below its peak)"
    if not spectrum.power.any():
        return Message("Spectrogram", "Silent, or shorter than one frame.")
    relative = np.maximum(spectrum.power / spectrum.power.max(), 10 ** (-_RANGE_DB / 10))
    decibels = 10 * np.log10(relative)
    return thinned(Heatmap(title, spectrum.times, spectrum.frequencies, decibels, "Hz"))


def _map(title: str, features: Features) -> Row:
    """Each dimension in its own deviations, as their scales may differ a billionfold."""
    if not len(features):
        return Message(title, "No features.")
    vectors, times = features.vectors.astype(np.float64), features.times
    dimensions = np.arange(1, vectors.shape[1] + 1)
    if len(features) == 1:
        return Heatmap(f"{title} (one vector)", times, dimensions, vectors, "dimension")
    spread = vectors.std(axis=0)
    scaled = (vectors - vectors.mean(axis=0)) / np.where(spread, spread, 1)
    scaled = scaled.clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)
    # An empty row at each end of a pause keeps its neighbours from being smeared across it.
    hop = float(np.median(np.diff(times)))
    before = np.flatnonzero(np.diff(times) > 1.5 * hop)
    edges = np.column_stack((times[before] + 0.75 * hop, times[before + 1] - 0.75 * hop)).ravel()
    times = np.insert(times, before.repeat(2) + 1, edges)
    scaled = np.insert(scaled, before.repeat(2) + 1, np.nan, axis=0)
    return thinned(Heatmap(f"{title} (standardised)", times, dimensions, scaled, "dimension"))
