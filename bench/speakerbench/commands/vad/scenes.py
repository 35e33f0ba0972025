"""The recordings that detectors hear, and what a method that learns may see instead."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from speakerbench.cache.keys import Key, generator, key_of
from speakerbench.commands.vad.labelling import OVERHANG_SECONDS, Labelled
from speakerbench.contracts.segments import Segments
from speakerbench.engine.survey import Survey
from speakerbench.engine.training_set import Member, TrainingSet
from speakerbench.errors import InputError
from speakerbench.protocol.clips import Clip, Take
from speakerbench.protocol.leaks import Copies, same_audio
from speakerbench.protocol.scene import Scene

PAUSE_SECONDS = 0.2, 0.8
_MOST_JOINED, _MOST_JOINED_SECONDS = 10, 20.0


@dataclass(frozen=True)
class Fold:
    """Half of the speakers. Its training set enrols the other half."""

    scenes: list[Scene]
    training_set: TrainingSet


def folds(labelled: Labelled, survey: Survey, sample_rate: int, seed: int) -> list[Fold]:
    def order(take: Take) -> tuple[str, str, Key, str]:
        return take.speaker, take.session, key_of(seed, take.clip.key), take.name

    takes = sorted(survey.takes.values(), key=order)
    background = [take for take in takes if take.role == "background"]
    scored = [take for take in takes if take.role != "background"]
    if not scored:
        raise InputError(*survey.bad_files, "there is no audio to score, but for background speech")
    _require_apart(background, scored, survey.copies)
    if labelled.source is None:
        scenes = list(_joined(scored, sample_rate, seed))
    else:
        scenes = _as_labelled(labelled, survey, sample_rate)
    # Dealt by their audio, so that renaming a speaker or a file changes nothing.
    units = list(dict.fromkeys(t.speaker for t in sorted(scored, key=lambda t: order(t)[2:])))
    return [
        Fold(
            [scene for scene in scenes if scene.unit in half],
            _training_set(half, scored, background, survey.copies),
        )
        for half in (set(units[::2]), set(units[1::2]))
        if half
    ]


def _as_labelled(labelled: Labelled, survey: Survey, sample_rate: int) -> list[Scene]:
    scenes, faults = [], []
    for position, take in survey.takes.items():
        utterance = labelled.corpus.utterances[position]
        if utterance.speech is None or take.role == "background":
            continue
        seconds = take.clip.samples / sample_rate
        last = float(utterance.speech.bounds.max(initial=0.0))
        if utterance.end is None and last > seconds + OVERHANG_SECONDS:
            faults.append(
                f"{utterance.path} ends at {utterance.start + seconds:g} s, and its labels at "
                f"{utterance.start + last:g}. Give times in seconds, for this very file."
            )
        scored = labelled.scored.get(position)
        scenes.append(Scene(take.name, take.speaker, take.clip, utterance.speech, (), scored))
    if faults:
        raise InputError(*faults)
    return scenes


def _joined(takes: Sequence[Take], sample_rate: int, seed: int) -> Iterator[Scene]:
    for _, session in groupby(takes, lambda take: (take.speaker, take.session)):
        held: list[Take] = []
        for take in session:
            seconds = sum(each.clip.samples for each in (*held, take)) / sample_rate
            if held and (len(held) == _MOST_JOINED or seconds > _MOST_JOINED_SECONDS):
                yield _with_pauses(held, sample_rate, seed)
                held = []
            held.append(take)
        yield _with_pauses(held, sample_rate, seed)


def _with_pauses(takes: Sequence[Take], sample_rate: int, seed: int) -> Scene:
    clip = Clip.of([take.clip.pieces[0] for take in takes])
    drawn = generator(seed, "pauses", clip.key).uniform(*PAUSE_SECONDS, len(takes) + 1)
    pauses = np.rint(drawn * sample_rate).astype(int)
    lengths = np.array([take.clip.samples for take in takes])
    ends = np.cumsum(pauses[:-1] + lengths)
    bounds = np.column_stack((ends - lengths, ends))[[not take.clip.silent for take in takes]]
    name = takes[0].name + (f" and {len(takes) - 1} joined to it" if len(takes) > 1 else "")
    return Scene(name, takes[0].speaker, clip, Segments(bounds / sample_rate), (*pauses.tolist(),))


def _require_apart(background: Sequence[Take], scored: Sequence[Take], copies: Copies) -> None:
    shared = {take.speaker for take in background} & {take.speaker for take in scored}
    faults = [f"leak: the background speaker {speaker} is also scored" for speaker in shared]
    faults += [
        f"leak: {one.described} in background and the scored {other.described} {why}"
        for (one, other), why in same_audio(background, scored, copies).items()
    ]
    if faults:
        raise InputError(*sorted(faults))


def _training_set(
    half: set[str], scored: Sequence[Take], background: Sequence[Take], copies: Copies
) -> TrainingSet:
    others = [take for take in scored if take.speaker not in half]
    own = (take for take in scored if take.speaker in half)
    shared = {one for one, _ in same_audio(others, own, copies)}
    enrolment, apart = (
        tuple(Member.of(take, take.speaker) for take in sorted(side, key=lambda t: t.clip.key))
        for side in ([t for t in others if t.source not in shared], background)
    )
    return TrainingSet(tuple(sorted({member.model for member in enrolment})), enrolment, apart)
