"""Finds the same speech on both sides of a trial, or under two speakers."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import TypeAlias

import numpy as np

from speakerbench.cache.keys import Key
from speakerbench.errors import some_of
from speakerbench.protocol.clips import Source, Take
from speakerbench.protocol.protocol import Protocol, Round

Copies: TypeAlias = Sequence[tuple[Key, Key]]
"""Pairs of contents that differ, and share speech."""
_Shared: TypeAlias = dict[tuple[Source, Source], str]

_TOUCHING_SECONDS = 1e-3


@dataclass(frozen=True, order=True)
class Leak:
    message: str
    """Names the files, and says what to do."""
    names: str
    """For a report, which is passed around: the corpus's own names, and no folder."""
    is_of_the_audio: bool = True
    """A published list answers for such a leak. It does not for roles, or for a wrong listing."""


def leaks_of(protocol: Protocol, copies: Copies) -> tuple[list[Leak], int]:
    """One leak for each pair of files, and the number of trials that have shared speech."""
    rounds = protocol.rounds
    shared = same_audio(
        (take for each in rounds for take in (*each.enrolment, *each.background)),
        (take for each in rounds for take in each.probes),
        copies,
    )
    # A take that is joined from several utterances bears the name of its last.
    every = (*protocol.takes(), *(protocol.dev.takes() if protocol.dev else ()))
    takes = {piece.source: take for take in every for piece in take.clip.pieces}
    found, trials = dict[frozenset[Source], Leak](), 0
    for each in rounds:
        background = set(_sources(each.background))
        in_trials, count = _in_trials(each, shared)
        trials += count
        tested = set(_sources(each.probes))
        for (one, other), why in shared.items():
            side = "background" if one in background and other in tested else "enrolment"
            if side == "background" or (one, other) in in_trials:
                message = f"{one.described} in {side} and {other.described} in test {why}"
                names = f"{takes[one].name} and {takes[other].name}"
                leak = Leak(f"leak: {message}: drop one", names, side == "enrolment")
                found.setdefault(frozenset((one, other)), leak)
    for pair, leak in _under_two_speakers(takes, copies):
        if pair not in found or not leak.is_of_the_audio:
            found[pair] = leak
    return sorted(set(found.values())), trials


def marked(protocol: Protocol, leaks: Sequence[Leak], trials: int, why: str) -> Protocol:
    """The protocol, with a caveat that counts the leaks that it runs with."""
    caveat = (
        f"Leaks: {len(leaks):,} ({some_of(sorted(leak.names for leak in leaks), 3)}). In "
        f"{trials:,} of {protocol.pair_count:,} trials, enrolment and test share speech. {why}"
    )
    return replace(protocol, caveats=(caveat, *protocol.caveats), leaks=len(leaks))


def same_audio(learnt_from: Iterable[Take], probes: Iterable[Take], copies: Copies) -> _Shared:
    """The pairs that share audio, one from each side, and how they do."""
    taught, tested = _sources(learnt_from), _sources(probes)
    ours, theirs = _by_content(taught), _by_content(tested)
    both_ways = (*copies, *(pair[::-1] for pair in copies))
    copied = (pair for a, b in both_ways for pair in product(ours.get(a, ()), theirs.get(b, ())))
    identical = (pair for key in ours for pair in product(ours[key], theirs.get(key, ())))
    return {
        pair: why
        for why, found in (
            ("hold copies of the same speech", (p for p in copied if not _simultaneous(*p))),
            ("are overlapping parts of the same audio file", _overlaps(taught, tested)),
            ("hold the same audio", identical),
        )
        for pair in found
    }


def _in_trials(each: Round, shared: _Shared) -> tuple[set[tuple[Source, Source]], int]:
    """Those of the pairs that meet in a trial of this round, and the number of such trials."""
    if not shared:
        return set(), 0
    models = _positions(model.takes for model in each.models)
    probes = _positions((probe,) for probe in each.probes)
    pairs, trials = set(), set()
    for one, other in shared:
        # Outside a trial list, one utterance is on both sides only where it was cut, with a gap.
        if one is other and not each.pairs:
            continue
        for model, probe in product(models.get(one, ()), probes.get(other, ())):
            listed = each.models_of(probe)
            if listed is None or model in listed:
                pairs.add((one, other))
                trials.add((model, probe))
    return pairs, len(trials)


def _under_two_speakers(
    takes: dict[Source, Take], copies: Copies
) -> Iterator[tuple[frozenset[Source], Leak]]:
    groups = _by_content(source for source in takes if not source.silent)
    pairs = [(first, other) for first, *others in groups.values() for other in others]
    copied = (pair for a, b in copies for pair in product(groups.get(a, ()), groups.get(b, ())))
    # People who talk at once are each given the same stretch of a meeting.
    for one, other in (*pairs, *(pair for pair in copied if not _simultaneous(*pair))):
        first, second = takes[one], takes[other]
        if first.speaker != second.speaker:
            message = (
                f"leak: {one.described} of speaker {first.speaker} and {other.described} of "
                f"speaker {second.speaker} hold the same speech: correct a speaker, name each "
                "one's channel, or drop one"
            )
            names = f"{first.name} and {second.name}"
            yield frozenset((one, other)), Leak(message, names, one.path != other.path)


def _sources(takes: Iterable[Take]) -> list[Source]:
    """Silence is like all other silence, and gives no speaker away."""
    found = dict.fromkeys(piece.source for take in takes for piece in take.clip.pieces)
    return [source for source in found if not source.silent]


def _positions(groups: Iterable[Iterable[Take]]) -> dict[Source, list[int]]:
    """A trial list may spell one utterance in two ways, and so give it several."""
    positions: dict[Source, list[int]] = {}
    for position, takes in enumerate(groups):
        for source in _sources(takes):
            positions.setdefault(source, []).append(position)
    return positions


def _by_content(sources: Iterable[Source]) -> dict[Key, list[Source]]:
    groups: dict[Key, list[Source]] = {}
    for source in sources:
        groups.setdefault(source.content, []).append(source)
    return groups


def _simultaneous(one: Source, other: Source) -> bool:
    end = min(one.end or np.inf, other.end or np.inf)
    return one.file == other.file and end - max(one.start, other.start) > _TOUCHING_SECONDS


def _overlaps(taught: list[Source], tested: list[Source]) -> Iterator[tuple[Source, Source]]:
    """Two channels of one file are separate recordings, but their mix holds both."""
    parts = [(source, side) for side, sources in enumerate((taught, tested)) for source in sources]
    running: list[tuple[Source, int]] = []
    for source, side in sorted(parts, key=lambda part: (part[0].file, part[0].start)):
        running = [part for part in running if _simultaneous(part[0], source)]
        for earlier, its_side in running:
            if its_side != side and len({earlier.channel, source.channel} - {None}) < 2:
                yield (earlier, source) if side else (source, earlier)
        running.append((source, side))
