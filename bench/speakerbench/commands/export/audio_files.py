"""Writes the samples that a run's systems would meet. A file is named after its content."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from speakerbench.cache.atomic import replacing
from speakerbench.cache.keys import Key, array_key, key_of
from speakerbench.contracts.audio import Audio
from speakerbench.engine.graph import Graph
from speakerbench.engine.guard import Setback
from speakerbench.engine.session import Session
from speakerbench.engine.steps import Step
from speakerbench.errors import InputError
from speakerbench.protocol.clips import Clip, batches
from speakerbench.results.record import Fault

_DIGITS = 16
AUDIO_FILES = f"audio/[aep][0-9a-f][0-9a-f]/[aep]{'[0-9a-f]' * _DIGITS}.wav"
"""A glob. In format 1, names begin with `e` for enrolment and `p` for probes."""


@dataclass(frozen=True, slots=True)
class Wav:
    stem: str
    samples: int
    peak: float

    @property
    def path(self) -> str:
        """From the export's folder."""
        return f"audio/{self.stem[:3]}/{self.stem}.wav"


Written: TypeAlias = dict[tuple[Key, Key], Wav]
"""By the step that gave the audio, and by clip."""


def write_audio(
    session: Session, graph: Graph, folder: Path
) -> tuple[Written, Callable[[Step, Key], Any]]:
    """Also gives each condition's effect, by its step and probe, from the same pass over the audio.

    Raises `InputError` if a condition cannot be made.
    """
    wanted: dict[Key, tuple[Step, dict[Key, Clip]]] = {}
    effects: dict[Key, dict[Key, Step]] = defaultdict(dict)
    for each, work in graph.rounds.items():
        for label, audio in work.probe_audio.items():
            effects[audio.key][work.effects[label].key] = work.effects[label]
        for steps, takes in (
            (work.enrolment_audio, (*each.enrolment, *each.background)),
            (work.probe_audio.values(), each.probes),
        ):
            for audio in steps:
                saving = Step.of("saved", partial(_saved, folder.absolute()), audio)
                clips = wanted.setdefault(audio.key, (saving, {}))[1]
                clips.update((take.clip.key, take.clip) for take in takes)
    work_by_batch = [
        (batch.clips, [saving, *effects[key].values()])
        for key, (saving, clips) in wanted.items()
        for batch in batches(clips.values(), session.workspace.sample_rate)
    ]
    found = session.compute(work_by_batch, "Writing audio")
    written = {(key, c): found(saving, c) for key, (saving, clips) in wanted.items() for c in clips}
    if reasons := {
        f"{each.method}: {each.message}" if isinstance(each, Fault) else each.reason
        for each in written.values()
        if isinstance(each, Setback)
    }:
        advice = "Mend that condition, or export without it."
        raise InputError(*(f"{reason.rstrip('.')}. {advice}" for reason in sorted(reasons)))
    return written, found


def _saved(folder: Path, _: Clip, audio: Audio) -> Wav:
    # libsndfile would stamp each file with the time.
    from scipy.io import wavfile

    # The letter keeps tools from reading an id as a number.
    stem = "a" + key_of(array_key(audio.samples), audio.sample_rate)[:_DIGITS]
    wav = Wav(stem, len(audio.samples), float(np.abs(audio.samples).max(initial=0)))
    with replacing(folder / wav.path) as temporary:
        wavfile.write(temporary, audio.sample_rate, audio.samples)
    return wav
