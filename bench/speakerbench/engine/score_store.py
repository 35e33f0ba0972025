"""The scores that a run has so far. They spill to disk, so memory does not grow with the grid."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from threading import Lock
from typing import IO, NamedTuple

import numpy as np

from speakerbench.cache.keys import Key
from speakerbench.contracts.arrays import Float32, Indices
from speakerbench.engine.graph import RoundWork
from speakerbench.engine.scoring import Job, ProbeSet, Scored, scores_key
from speakerbench.protocol.protocol import Round

_NO_SCORES = np.empty(0, np.float32)


class Stored(NamedTuple):
    probes: ProbeSet
    start: int
    """Of its scores in the spill."""
    scored: Scored
    """Without them."""


@dataclass
class ScoreStore:
    spill: IO[bytes]
    _entries: dict[Key, tuple[int, Scored]] = field(default_factory=dict)
    _reading: Lock = field(default_factory=Lock)

    def __contains__(self, key: Key) -> bool:
        return key in self._entries

    def enter(self, key: Key, scored: Scored) -> None:
        self._entries[key] = self.spill.seek(0, 2), replace(scored, scores=_NO_SCORES)
        self.spill.write(scored.scores.data)

    def set_aside(self, scores: Float32) -> Callable[[], Float32]:
        """What reads a cell's finished scores back."""
        start = self.spill.seek(0, 2)
        self.spill.write(scores.data)
        return partial(self._read, start, len(scores))

    def entries(self, job: Job, work: RoundWork) -> list[Stored]:
        """Those of a round's batches that are in."""
        keys = ((probes, scores_key(job, probes)) for probes in work.probe_sets.values())
        return [Stored(probes, *self._entries[key]) for probes, key in keys if key in self]

    def row_starts(self, job: Job, each: Round, work: RoundWork) -> Indices:
        """Where each probe's scores begin in the spill, if every probe meets every model."""
        starts = np.empty(len(each.probes), np.intp)
        for probes, first, _ in self.entries(job, work):
            count = len(probes.clips)
            starts[probes.positions] = first + 4 * probes.pairs // count * np.arange(count)
        return starts

    def rows(self, starts: Indices, width: int) -> Float32:
        """The rows that begin there."""
        return np.stack([self._read(start, width) for start in starts.tolist()])

    def read_into(self, scores: Float32, job: Job, each: Round, work: RoundWork) -> None:
        """Fill in the round's pairs."""
        for probes, first, _ in self.entries(job, work):
            block, at = self._read(first, probes.pairs), probes.positions
            if each.pairs is None:
                scores.reshape(len(each.probes), -1)[at] = block.reshape(len(at), -1)
            else:
                starts, ends = each.starts[at], each.starts[at + 1]
                moves = (ends - (ends - starts).cumsum()).repeat(ends - starts)
                scores[moves + np.arange(len(block))] = block

    def _read(self, start: int, count: int) -> Float32:
        with self._reading:  # a normaliser's threads ask at once
            self.spill.seek(start)
            return np.frombuffer(self.spill.read(4 * count), np.float32)
