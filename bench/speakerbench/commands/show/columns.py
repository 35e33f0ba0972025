"""What one condition's column shows: the audio, and what each method makes of it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from speakerbench.cache.keys import key_of
from speakerbench.commands.show.thinning import MOST_STEPS, thinned
from speakerbench.contracts.audio import Audio
from speakerbench.contracts.features import Features
from speakerbench.contracts.methods import NO_ENHANCER, Kind
from speakerbench.contracts.panels import Heatmap, Panel
from speakerbench.contracts.segments import Segments
from speakerbench.contracts.spectrum import Framing
from speakerbench.engine.chains import Chain
from speakerbench.engine.guard import Inapplicable
from speakerbench.engine.session import Session
from speakerbench.engine.steps import InMemory, Step
from speakerbench.engine.training_set import TrainingSet
from speakerbench.registry import calls
from speakerbench.registry.kinds import CONTRACTS
from speakerbench.registry.spec import Choice
from speakerbench.results.record import Fault
from speakerbench.results.system_names import system_name

_FRAME_MS, _SHORTEST_HOP_MS = 25.0, 2.5
_RANGE_DB = 80.0
_MOST_DEVIATIONS = 2.5


@dataclass(frozen=True)
class Waveform:
    audio: Audio
    title = "Waveform"


@dataclass(frozen=True)
class Decisions:
    speech: Sequence[tuple[str, Segments | None]]
    """By each detector's label. None is no answer."""
    title = "Speech, by detector"


@dataclass(frozen=True)
class Message:
    title: str
    text: str


PictureRow: TypeAlias = Waveform | Decisions | Message | Panel


def columns(
    session: Session, clip: InMemory
) -> tuple[list[tuple[str, list[list[PictureRow]]]], list[Fault]]:
    """Each condition's label and groups of rows, and the faults that left messages among them."""
    grid, chain = session.grid, partial(session.chains.chain, training_set=TrainingSet())
    vads, features = grid.choices("vad"), grid.choices("features")
    enhancers = grid.choices("enhancer")
    drawn_enhancers = [each for each in enhancers if each.label != NO_ENHANCER]
    steps: dict[tuple[str, Kind, str], tuple[Step, list[Step]]] = {}
    for condition in grid.conditions:
        heard = chain([condition])
        first = chain([enhancers[0], vads[0]], after=heard)
        unenhanced: Chain = {**first, "audio": heard["audio"]}
        for choice in (condition, *drawn_enhancers, *vads, *features):
            if (gives := CONTRACTS[choice.kind].gives) == "audio":
                own = unenhanced
                step = (heard if choice is condition else chain([choice], after=heard))[gives]
            else:
                own = chain([choice], after=first)
                step = own[gives]
            methods = (
                s for s in step.lineage.values() if s.method and s.method.kind == choice.kind
            )
            panels = [_panels_step(each, own) for each in methods]
            steps[condition.label, choice.kind, choice.label] = step, panels
    every = [each for step, panels in steps.values() for each in (step, *panels)]
    computed = session.compute([([clip], every)])

    def found(step: Step) -> Any:
        return computed(step, clip.key)

    def heading(vad: Choice) -> str:
        return system_name({"enhancer": enhancers[0].label, "vad": vad.label})

    def column(condition: Choice) -> list[list[PictureRow]]:
        def result(choice: Choice) -> Any:
            return _or_message(choice, found(steps[condition.label, choice.kind, choice.label][0]))

        def panels(choice: Choice) -> Iterator[PictureRow]:
            for step in steps[condition.label, choice.kind, choice.label][1]:
                if isinstance(made := _or_message(choice, found(step)), Message):
                    # The method's own failure is already shown.
                    yield from [made] if made != result(choice) or choice.kind == "vad" else []
                else:
                    yield from (replace(p, title=f"{choice.label}: {p.title}") for p in made)

        if isinstance(audio := result(condition), Message):
            return [[audio]]
        groups: list[list[PictureRow]] = [[Waveform(audio)], [_spectrogram(audio, "Spectrogram")]]
        for choice in drawn_enhancers:
            title, made = f"After {choice.label}", result(choice)
            groups.append([made if isinstance(made, Message) else _spectrogram(made, title)])
        speech = [(heading(v), s if isinstance(s := result(v), Segments) else None) for v in vads]
        groups.append([Decisions(speech)])
        for choice in features:
            title, vectors = f"{choice.label}, in the speech of {heading(vads[0])}", result(choice)
            groups.append([vectors if isinstance(vectors, Message) else _map(title, vectors)])
        return groups + [
            [*panels(choice)] for choice in (*drawn_enhancers, *vads, *features, condition)
        ]

    faults = dict.fromkeys(each for each in map(found, every) if isinstance(each, Fault))
    return [(condition.label, column(condition)) for condition in grid.conditions], [*faults]


def _panels_step(step: Step, chain: Chain) -> Step:
    assert step.method
    call, inputs = partial(_panels, step.method.kind), (chain["audio"], chain["speech"])
    key = key_of("panels", step.key, *(each.key for each in inputs))
    return Step(key, inputs, call, step.method, options=("panels",))


def _panels(kind: Kind, method: Any, _: InMemory, audio: Audio, speech: Segments) -> list[Panel]:
    if not hasattr(method, "panels") or (kind == "features" and not len(speech)):
        return []
    return [thinned(panel) for panel in method.panels(calls.at_its_rate(method, audio), speech)]


def _or_message(choice: Choice, result: Any) -> Any:
    if isinstance(result, Fault):
        return Message(choice.label, f"Failed: {result.message}")
    return Message(choice.label, result.reason) if isinstance(result, Inapplicable) else result


def _spectrogram(audio: Audio, name: str) -> PictureRow:
    # A few frames for each step of the picture, however long the audio.
    hop_ms = max(_SHORTEST_HOP_MS, 1000 * audio.seconds / (8 * MOST_STEPS))
    spectrum = audio.spectrum(Framing(_FRAME_MS, hop_ms, preemphasis=0.0, window="hann"))
    title = f"{name} (dB below its peak)"
    if not spectrum.power.any():
        return Message(name, "Silent, or shorter than one frame.")
    relative = np.maximum(spectrum.power / spectrum.power.max(), 10 ** (-_RANGE_DB / 10))
    decibels = 10 * np.log10(relative)
    return thinned(Heatmap(title, spectrum.times, spectrum.frequencies, decibels, "Hz"))


def _map(title: str, features: Features) -> PictureRow:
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
