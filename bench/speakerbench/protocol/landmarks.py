"""Landmarks of a waveform, which a copy keeps at any offset, level or rate, and their matching.

A landmark is a peak of the low band. Its code is the sign of the waveform at 128 fixed distances
from it. The phase of speech drifts at random, so the same word said again has other codes. Near
codes are found by sorting: each is compared with a fixed number of others, however many there are.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from speakerbench.contracts.arrays import Float32, Indices, Seconds
from speakerbench.contracts.audio import Audio

JITTER_SECONDS = 0.0005
"""How far a codec or a change of rate may move a peak."""

_WORDS = 4
_LANDMARK = np.dtype([("time", "<u4"), ("code", "<u4", _WORDS)])
_Codes: TypeAlias = NDArray[np.uint32]

_HIGHEST_BAND_CENTRE_HZ = 700
_BLOCK_SECONDS = 0.016
_CODE_SECONDS = 0.2
_QUIETEST_PEAK = 0.15
# A single word has only one or two peaks that stand alone.
_LOUDEST_PEAKS = 8

_SORTED_NEIGHBOURS = 3
_NEAR_BITS, _SAME_BITS = 30, 12
_NEARBY_LANDMARKS = np.arange(-8, 9)
_LEAST_SPAN_SECONDS = 0.25
_LEAST_SHARE = 0.25
_MOST_MATCHES = 8
_CHUNK, _PAIRS = 2**16, 2**10
_SPACING = 2**34


class Match(NamedTuple):
    """Two waveforms, by position, and a sample of each at which they may be the same."""

    one: int
    other: int
    one_at: int
    other_at: int
    seconds: Seconds
    """How long their landmarks agree around those samples, as far as was looked."""


def landmarks(audio: Audio) -> bytes:
    """About eight a second, packed."""
    band = low_band(audio.samples, audio.sample_rate)
    band[:1] = band[-1:] = 0  # what lies beyond the ends is silence
    times = _peaks(band, round(_BLOCK_SECONDS * audio.sample_rate))
    around = band.take(times[:, None] + _distances(audio.sample_rate), mode="clip")
    found = np.empty(len(times), _LANDMARK)
    found["time"] = times
    found["code"] = np.packbits(around * band[times, None] > 0, axis=1).view(">u4")
    return found.tobytes()


def low_band(samples: Float32, sample_rate: int) -> Float32:
    """Around 500 Hz, where speech is strong and codecs are faithful, by sums and a difference."""
    step = 1
    while sample_rate / (2 * step) > _HIGHEST_BAND_CENTRE_HZ:
        samples, step = samples[step:] + samples[:-step], 2 * step
    return samples[step:] - samples[:-step]


def matches(packed: Sequence[bytes], sample_rate: int) -> Iterator[Match]:
    """The likeliest few matches of each waveform, given the landmarks of all."""
    index = _Index.of(packed, sample_rate)
    hits = np.hstack([np.empty((3, 0), np.intp), *map(index.confirmed, _candidates(index))])
    one, other, spans = hits[:, np.argsort(-hits[2], kind="stable")]
    # Each hit is a vote for two waveforms at an offset, and the longest stands for them all.
    offsets = (index.clock[other] - index.clock[one]) // round(2 * JITTER_SECONDS * sample_rate)
    ballots = np.stack((index.owner(one), offsets))
    _, firsts, votes = np.unique(ballots, axis=1, return_index=True, return_counts=True)
    tried = Counter[int]()
    for hit in firsts[np.argsort(-votes, kind="stable")]:
        (a, a_at), (b, b_at) = (divmod(int(index.clock[n[hit]]), _SPACING) for n in (one, other))
        if max(tried[a], tried[b]) < _MOST_MATCHES or not min(tried[a], tried[b]):
            tried.update((a, b))
            yield Match(a, b, a_at, b_at, spans[hit] / sample_rate)


def _peaks(band: Float32, block: int) -> Indices:
    """The highest sample of each block that is higher than the two blocks on either side."""
    size = np.abs(band[: len(band) // block * block]).reshape(-1, block)
    times = size.argmax(axis=1) + block * np.arange(len(size))
    heights = np.abs(band[times])
    padded = np.concatenate(([0, 0], heights, [0, 0]))
    kept = heights >= np.maximum.reduce([padded[:-4], padded[1:-3], padded[3:-1], padded[4:]])
    kept[heights.argsort()[-_LOUDEST_PEAKS:]] = True
    peaks: Indices = times[kept & (heights * len(heights) > _QUIETEST_PEAK * heights.sum())]
    return peaks


@cache
def _distances(sample_rate: int) -> Indices:
    """In golden-ratio order, so that any run of a code's bits spans the whole stretch."""
    spread = np.arange(32 * _WORDS) * (5**0.5 - 1) / 2 % 1 - 0.5
    distances: Indices = np.rint(spread * _CODE_SECONDS * sample_rate).astype(np.intp)
    return distances


def _candidates(index: "_Index") -> Iterator[Indices]:
    """Blocks of near pairs from two waveforms, sorted by the later so that searches are local."""
    near = np.hstack([np.empty((2, 0), np.intp), *_near_codes(index.codes)])
    count = len(index.codes)
    later, earlier = np.divmod(np.sort(near.max(axis=0) * count + near.min(axis=0)), count)
    apart = np.stack((earlier, later))[:, index.owner(earlier) != index.owner(later)]
    return (apart[:, start : start + _PAIRS] for start in range(0, apart.shape[1], _PAIRS))


def _near_codes(codes: _Codes) -> Iterator[Indices]:
    """Pairs of rows, as columns, that are close when sorted by one word and near in all words."""
    rng = np.random.default_rng(0)
    for word in codes.T:
        # Equal words come in a random order, so that each of many copies meets all the others.
        order = (word + rng.random(len(word))).argsort()
        for start in range(0, len(order), _CHUNK):
            rows = order[start : start + _CHUNK + _SORTED_NEIGHBOURS]
            ranked = codes.take(rows, axis=0)
            for step in range(1, _SORTED_NEIGHBOURS + 1):
                near = np.flatnonzero(_distance(ranked[step:], ranked[:-step]) <= _NEAR_BITS)
                yield np.stack((rows[near], rows[near + step]))


def _distance(one: _Codes, other: _Codes) -> NDArray[np.uint8]:
    bits: NDArray[np.uint8] = np.einsum("...i->...", np.bitwise_count(one ^ other))
    return bits


@dataclass(frozen=True)
class _Index:
    """The landmarks of all waveforms, in order of waveform and then of time."""

    codes: _Codes
    clock: Indices
    """Times on one line, on which each waveform starts `_SPACING` after the one before."""
    counts: Indices
    sample_rate: int

    @classmethod
    def of(cls, packed: Sequence[bytes], sample_rate: int) -> "_Index":
        table = np.frombuffer(b"".join(packed), _LANDMARK)
        counts = np.array([len(each) // _LANDMARK.itemsize for each in packed], np.intp)
        clock = (_SPACING * np.arange(len(packed))).repeat(counts) + table["time"]
        return cls(table["code"].copy(), clock, counts, sample_rate)

    def owner(self, rows: Indices) -> Indices:
        return self.clock[rows] // _SPACING

    def confirmed(self, pairs: Indices) -> Indices:
        """The pairs whose nearby landmarks match too, as columns, with how many samples they span.

        Two vowels may agree by chance. So the matches must outlast a vowel, or else be a good
        share of all that a short waveform has, with one that is almost exact counted as three.
        """
        (one, other), jitter = pairs, round(JITTER_SECONDS * self.sample_rate)
        nearby = np.clip(one[:, None] + _NEARBY_LANDMARKS, 0, len(self.clock) - 1)
        since = self.clock[nearby] - self.clock[one, None]
        due = self.clock[other, None] + since
        # Only the waveforms of this block are searched, however many there are in all.
        lowest, highest = self.owner(other[[0, -1]])
        first, end = self.clock.searchsorted((lowest * _SPACING, (highest + 1) * _SPACING))
        twin = first + self.clock[first : end - 1].searchsorted(due - jitter)
        agree = (np.abs(self.clock[twin] - due) <= jitter) & (np.abs(since) < _SPACING // 2)
        bits = np.full(agree.shape, _NEAR_BITS + 1, np.uint8)
        bits[agree] = _distance(*(self.codes.take(n[agree], axis=0) for n in (nearby, twin)))
        agree = bits <= _NEAR_BITS
        spans = np.ptp(since * agree, axis=1)
        lasting = spans >= _LEAST_SPAN_SECONDS * self.sample_rate
        fewest = np.minimum(self.counts[self.owner(one)], self.counts[self.owner(other)])
        weight = (agree * np.where(bits <= _SAME_BITS, 3, 1)).sum(axis=1)
        kept = lasting | (weight >= _LEAST_SHARE * fewest)
        return np.stack((one, other, spans))[:, kept]
