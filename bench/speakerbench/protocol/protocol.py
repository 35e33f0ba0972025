"""Which audio enrols which model, and which probes meet it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from speakerbench.cache.keys import Key, array_key, key_of
from speakerbench.contracts.arrays import Indices, Mask
from speakerbench.protocol.clips import Source, Take
from speakerbench.results.record import ProtocolRecord
from speakerbench.results.trials import Trials


@dataclass(frozen=True)
class Enrolled:
    name: str
    speaker: str
    takes: tuple[Take, ...]


@dataclass(frozen=True, eq=False)
class Pairs:
    """The pairs of a trial list, sorted by probe and then by model."""

    probe: Indices
    model: Indices
    target: Mask


@dataclass(frozen=True, eq=False)
class Round:
    """One training and the probes that meet it. A protocol has one for each repeat and text."""

    models: tuple[Enrolled, ...]
    background: tuple[Take, ...]
    probes: tuple[Take, ...]
    repeat: int = 0
    pairs: Pairs | None = None
    """Without them, every probe meets every model."""

    @property
    def enrolment(self) -> list[Take]:
        return [take for model in self.models for take in model.takes]

    @property
    def speakers(self) -> set[str]:
        """Those who enrol or are tested."""
        return {model.speaker for model in self.models} | {take.speaker for take in self.probes}

    @cached_property
    def starts(self) -> Indices:
        """The position of each probe's first pair, and then the number of pairs."""
        probes = np.arange(len(self.probes) + 1)
        return self.pairs.probe.searchsorted(probes) if self.pairs else probes * len(self.models)

    def models_of(self, probe: int) -> Indices | None:
        return self.pairs.model[self.starts[probe] : self.starts[probe + 1]] if self.pairs else None


@dataclass(frozen=True, eq=False)
class Protocol:
    label: str
    parameters: dict[str, float]
    rounds: tuple[Round, ...]
    notes: tuple[str, ...] = ()
    caveats: tuple[str, ...] = ()
    leaks: int = 0
    dev: "Protocol | None" = None
    """The dev speakers' trials, where a system learns from them or is chosen on them."""

    @property
    def pair_count(self) -> int:
        return sum(int(each.starts[-1]) for each in self.rounds)

    @cached_property
    def originals(self) -> NDArray[np.int32]:
        """For each probe of each round, the position of the first that is the same speech."""
        heard: dict[Source, Indices] = {}
        originals: list[int] = []
        for each in self.rounds:
            new: dict[Source, list[tuple[int, int, int]]] = {}
            for probe in each.probes:
                if (original := _heard_before(probe, heard)) is None:
                    original = len(originals)
                    for piece in probe.clip.pieces:
                        new.setdefault(piece.source, []).append((piece.first, piece.last, original))
                originals.append(original)
            for source, spans in new.items():
                heard[source] = np.array([*heard.get(source, ()), *spans])
        return np.array(originals, np.int32)

    def takes(self) -> Iterator[Take]:
        for each in self.rounds:
            yield from (*each.enrolment, *each.background, *each.probes)

    def trials(self) -> Trials:
        models = [model for each in self.rounds for model in each.models]
        probes = [probe for each in self.rounds for probe in each.probes]
        speakers = sorted(set[str]().union(*(each.speakers for each in self.rounds)))
        position = {speaker: index for index, speaker in enumerate(speakers)}
        model_speaker = np.array([position[model.speaker] for model in models], np.int32)
        probe_speaker = np.array([position[probe.speaker] for probe in probes], np.int32)
        counts = np.concatenate([np.diff(each.starts) for each in self.rounds])
        model, offset = [], 0
        for each in self.rounds:
            own = np.arange(offset, offset := offset + len(each.models), dtype=np.int32)
            model.append(own[each.pairs.model] if each.pairs else np.tile(own, len(each.probes)))
        paired = model[0] if len(model) == 1 else np.concatenate(model)
        listed = self.rounds[0].pairs
        return Trials(
            speakers=np.array(speakers),
            models=np.array([model.name for model in models]),
            model_speaker=model_speaker,
            probes=np.array([probe.name for probe in probes]),
            probe_speaker=probe_speaker,
            probe=np.arange(len(probes), dtype=np.int32).repeat(counts),
            model=paired,
            target=listed.target
            if listed
            else model_speaker[paired] == probe_speaker.repeat(counts),
            identification=listed is None,
            original=self.originals,
        )

    def record(self) -> ProtocolRecord:
        sources = {piece.source.content for take in self.takes() for piece in take.clip.pieces}
        return ProtocolRecord(
            label=self.label,
            parameters=self.parameters,
            speakers=len({model.speaker for each in self.rounds for model in each.models}),
            probes=len(np.unique(self.originals)),
            pairs=self.pair_count,
            audio_fingerprint=key_of(*sorted(sources)),
            trials_fingerprint=key_of(*map(_content, self.rounds)),
            notes=self.notes,
            caveats=self.caveats,
            leaks=self.leaks,
        )


def by_content(takes: list[Take]) -> tuple[Take, ...]:
    """An order that owes nothing to the names of files, or to the order of a manifest."""
    return tuple(sorted(takes, key=lambda t: (t.clip.samples, t.clip.key, t.speaker, t.name)))


def _heard_before(probe: Take, heard: dict[Source, Indices]) -> int | None:
    """The earlier probe that it overlaps most, unless most of it is new.

    Another split cuts the same speech at other places. `heard` holds, for each utterance, rows of
    a first sample, a last sample, and the probe that they were in.
    """
    shared: Counter[int] = Counter()
    for piece in (piece for piece in probe.clip.pieces if piece.source in heard):
        first, last, earlier = heard[piece.source].T
        overlap = np.minimum(last, piece.last) - np.maximum(first, piece.first)
        for at in np.flatnonzero(overlap > 0):
            shared[int(earlier[at])] += int(overlap[at])
    return shared.most_common(1)[0][0] if 2 * shared.total() > probe.clip.samples else None


def _content(each: Round) -> Key:
    speakers = sorted(each.speakers)
    number = {speaker: position for position, speaker in enumerate(speakers)}
    return key_of(
        *(key_of(number[m.speaker], *(take.clip.key for take in m.takes)) for m in each.models),
        *(f"{number[probe.speaker]} {probe.clip.key}" for probe in each.probes),
        *(map(array_key, vars(each.pairs).values()) if each.pairs else ()),
    )
