"""The protocol of a trial list: the listed pairs, and no others."""

from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

import numpy as np

from speakerbench.contracts.arrays import Indices
from speakerbench.contracts.corpus import TrialList, Utterance
from speakerbench.errors import InputError, some_of
from speakerbench.io.audio import audio_header
from speakerbench.io.names import plain_name, side_spellings, split_side, with_side
from speakerbench.io.trial_lists import TrialFile
from speakerbench.protocol.clips import Take
from speakerbench.protocol.names import name_of
from speakerbench.protocol.protocol import Enrolled, Pairs, Protocol, Round, by_content

_SHARED_AUDIO = (
    "Some utterances enrol in one trial and are the probe of another. A method that learns from "
    "all enrolment has thus heard those probes, though never whose they are."
)


def listed_utterances(utterances: Sequence[Utterance], trials: TrialList) -> dict[str, list[int]]:
    """The utterances that each name in the list stands for: one, or a speaker's enrolment."""
    exact: dict[str, list[int]] = {}
    for position, utterance in enumerate(utterances):
        exact.setdefault(name_of(utterance), []).append(position)
    wanted = set(trials.names) - exact.keys()
    speakers: dict[str, list[int]] = {}
    loose: dict[str, list[int]] = {}
    tails = {_without_extension(name) for name in wanted} | wanted
    for position, utterance in enumerate(utterances) if wanted else ():
        if utterance.role == "enrol" and utterance.speaker in wanted:
            speakers.setdefault(utterance.speaker, []).append(position)
        parts = _without_extension(utterance.path.as_posix()).split("/")
        ends = ["/".join(parts[start:]) for start in range(len(parts))]
        # A list may name a side of a call. A mono file is its own first side.
        ends += [with_side(end, utterance.channel or 0) for end in ends]
        for tail in tails.intersection(ends):
            loose.setdefault(tail, []).append(position)
    probes = {trials.names[position] for position in np.unique(trials.test)}
    found, unknown, ambiguous = {}, list[str](), list[str]()
    for name in trials.names:
        if name in speakers and name not in probes:
            found[name] = speakers[name]
            continue
        found[name] = exact.get(name) or loose.get(name) or loose.get(_without_extension(name), [])
        if name not in exact and (side := split_side(name))[1] is not None:
            found[name] = _one_side(side[0], side[1], found[name], exact, utterances)
        if len(found[name]) != 1:
            (ambiguous if found[name] else unknown).append(name)
    faults = [
        f"{trials.origin} names {what}: {some_of(names)}"
        for names, what in (
            (unknown, "what is neither an utterance of the corpus nor a speaker who enrols"),
            (ambiguous, "several utterances at once, so give more of their paths"),
        )
        if names
    ]
    if any(split_side(name)[1] is not None for name in unknown):
        faults[0] += ". For the sides of a call, list each in a manifest with a column `channel`"
    if faults:
        raise InputError(*faults)
    return found


def _one_side(
    recording: str,
    channel: int,
    by_path: Sequence[int],
    by_id: Mapping[str, list[int]],
    utterances: Sequence[Utterance],
) -> list[int]:
    """The utterances that are this side of a call, and not both sides mixed."""
    for spelling in side_spellings(recording, channel):
        if spelling in by_id:
            return by_id[spelling]

    def is_the_side(utterance: Utterance) -> bool:
        if utterance.channel is not None:
            return utterance.channel == channel
        try:
            return channel == 0 and audio_header(utterance.path).channels == 1
        except InputError:
            return True  # The survey says what is wrong with the file.

    return [at for at in by_id.get(recording, by_path) if is_the_side(utterances[at])]


def verification(
    takes: dict[int, Take], trials: TrialList, listed: dict[str, list[int]]
) -> Protocol:
    """`listed` holds positions among the utterances that were surveyed."""
    named = [[takes[u] for u in listed[name] if u in takes] for name in trials.names]
    usable = np.array([bool(takes) for takes in named])
    kept = usable[trials.enrol] & usable[trials.test]
    notes = ["The trials are those of a list, so there is no identification accuracy."]
    if isinstance(trials, TrialFile):
        notes.append(f"They were read from {trials.reading}.")
    if not kept.all():
        notes.append(f"{np.count_nonzero(~kept)} trials were left out with their bad files.")
    if not kept.any():
        raise InputError(f"{trials.origin} has no trial whose audio can be read")
    enrolled, model = _in_content_order(trials.enrol[kept], named)
    tested, probe = _in_content_order(trials.test[kept], named)
    models = [
        Enrolled(trials.names[n], named[n][0].speaker, by_content(named[n])) for n in enrolled
    ]
    probes = [named[n][0] for n in tested]
    speakers = np.unique(
        [takes[0].speaker if takes else "" for takes in named], return_inverse=True
    )
    same = speakers[1][trials.enrol[kept]] == speakers[1][trials.test[kept]]
    target = same if trials.target is None else trials.target[kept]
    if contrary := np.count_nonzero(target != same):
        notes.append(
            f"In {contrary} trials the list and the corpus disagree. The list is followed."
        )
    order = np.lexsort((model, probe))
    pairs = Pairs(probe[order], model[order], target[order])
    twice = np.flatnonzero((np.diff(pairs.probe) == 0) & (np.diff(pairs.model) == 0))
    if len(twice):
        repeated = [f"{models[pairs.model[p]].name} {probes[pairs.probe[p]].name}" for p in twice]
        raise InputError(f"{trials.origin} lists these pairs twice: {some_of(repeated)}")
    if target.all() or not target.any():
        raise InputError(f"{trials.origin} needs both target and non-target trials")
    background = by_content([take for take in takes.values() if take.role == "background"])
    only = Round(tuple(models), background, tuple(probes), pairs=pairs)
    heard = {take.clip.key for take in only.enrolment} & {take.clip.key for take in probes}
    return Protocol("trials", {}, (only,), (*notes, *([_SHARED_AUDIO] if heard else [])))


def _in_content_order(names: Indices, named: list[list[Take]]) -> tuple[list[int], Indices]:
    """The distinct names, and the position of each of `names` among them."""
    distinct = sorted(
        np.unique(names).tolist(),
        key=lambda name: sorted((take.clip.key, take.speaker, take.name) for take in named[name]),
    )
    position = np.empty(len(named), np.intp)
    position[distinct] = np.arange(len(distinct))
    return distinct, position[names]


def _without_extension(name: str) -> str:
    path, channel = split_side(plain_name(name))
    return with_side(path.removesuffix(PurePosixPath(path).suffix), channel)
