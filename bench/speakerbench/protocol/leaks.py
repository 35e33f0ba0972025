"""Finds the same audio on both sides of a trial."""

from collections.abc import Iterable, Iterator
from functools import cache, lru_cache

import numpy as np

from speakerbench.contracts.arrays import Float32
from speakerbench.protocol.clips import Clip, Source, Take
from speakerbench.protocol.protocol import Protocol, Round

# A lossy or resampled copy correlates above this, and two recordings of speech never do.
_COPY_CORRELATION = 0.98
# Lossy copies of speech agree by 0.6 or more. Tones in separate draws of noise agree by far less.
_COPY_PHASE_AGREEMENT = 0.45
_SPEECH_BAND_HZ = 3400
_PADDING_SECONDS = 0.25
_TOUCHING_SECONDS = 1e-3
_BLOCK = 1024
_HELD_WAVEFORMS = 64


def leaks(protocols: Iterable[Protocol], sample_rate: int) -> list[str]:
    """One sentence for each pair of files."""
    rounds = [each for protocol in protocols for each in protocol.rounds]
    twins = same_audio(
        (take for each in rounds for take in (*each.enrolment, *each.background)),
        (take for each in rounds for take in each.probes),
        sample_rate,
    )
    return sorted({fault for each in rounds for fault in _within(each, twins)})


def same_audio(
    learnt_from: Iterable[Take], probes: Iterable[Take], sample_rate: int
) -> dict[tuple[Source, Source], str]:
    """The pairs that share audio, one from each side, and how they do."""
    taught, tested = _sources(learnt_from), _sources(probes)
    return {
        (one, other): why
        for why, found in (
            ("hold copies of the same audio", _copies(taught, tested, sample_rate)),
            ("are overlapping parts of the same audio file", _overlaps(taught, tested)),
            ("hold the same audio", _identical(taught, tested)),
        )
        for one, other in found
    }


def _within(each: Round, twins: dict[tuple[Source, Source], str]) -> Iterator[str]:
    background = set(_sources(each.background))
    models: dict[Source, list[int]] = {}
    for position, model in enumerate(each.models):
        for source in _sources(model.takes):
            models.setdefault(source, []).append(position)
    probes: dict[Source, list[int]] = {}  # a trial list may spell one utterance in two ways
    for position, probe in enumerate(each.probes):
        for piece in probe.clip.pieces:
            probes.setdefault(piece.source, []).append(position)
    for (one, other), why in twins.items():
        if other not in probes:
            continue
        # Outside a trial list, one utterance is on both sides only where it was cut, with a gap.
        paired = one is not other
        if each.pairs:
            met = (each.pairs.model[each.starts[n] : each.starts[n + 1]] for n in probes[other])
            paired = any(np.isin(models.get(one, []), listed).any() for listed in met)
        if one in background or (one in models and paired):
            side = "background" if one in background else "enrolment"
            yield f"leak: {one.described} in {side} and {other.described} in test {why}: drop one"
    for speaker in each.speakers & {take.speaker for take in each.background}:
        yield f"leak: the background speaker {speaker} is also enrolled or tested: drop one role"


def _sources(takes: Iterable[Take]) -> list[Source]:
    """Silence is like all other silence, and gives no speaker away."""
    found = {id(piece.source): piece.source for take in takes for piece in take.clip.pieces}
    return [source for source in found.values() if not source.silent]


def _identical(taught: list[Source], tested: list[Source]) -> Iterator[tuple[Source, Source]]:
    by_content: dict[str, list[Source]] = {}
    for source in taught:
        by_content.setdefault(source.content, []).append(source)
    return ((one, other) for other in tested for one in by_content.get(other.content, ()))


def _overlaps(taught: list[Source], tested: list[Source]) -> Iterator[tuple[Source, Source]]:
    by_file: dict[str, list[Source]] = {}
    for source in taught:
        by_file.setdefault(source.file, []).append(source)
    for other in tested:
        for one in by_file.get(other.file, ()):
            end = min(one.end or np.inf, other.end or np.inf)
            sides_differ = len({one.channel, other.channel} - {None}) == 2
            if end - max(one.start, other.start) > _TOUCHING_SECONDS and not sides_differ:
                yield one, other


def _copies(
    taught: list[Source], tested: list[Source], sample_rate: int
) -> Iterator[tuple[Source, Source]]:
    """The same waveform at another level or rate, or through a lossy codec."""
    taught, tested = (
        sorted((source for source in side if source.sketch), key=lambda source: source.samples)
        for side in (taught, tested)
    )
    if not taught or not tested:
        return
    lengths, known = np.array([source.samples for source in taught]), _directions(taught)
    slack = _PADDING_SECONDS * sample_rate
    load = lru_cache(_HELD_WAVEFORMS)(lambda source: Clip.whole(source).load(sample_rate).samples)
    is_tone = cache(lambda source: _is_steady_tone(load(source), sample_rate))
    for start in range(0, len(tested), _BLOCK):
        block = tested[start : start + _BLOCK]
        low, high = lengths.searchsorted([block[0].samples - slack, block[-1].samples + slack])
        alike = np.abs(_directions(block) @ known[low:high].T) > _COPY_CORRELATION
        for row, column in zip(*alike.nonzero(), strict=True):
            one, other = taught[low + column], block[row]
            near = abs(one.samples - other.samples) <= slack
            if not near or one.content == other.content or is_tone(other):
                continue
            if _phase_agreement(load(one), load(other), sample_rate) > _COPY_PHASE_AGREEMENT:
                yield one, other


def _directions(sources: list[Source]) -> Float32:
    sketches = np.frombuffer(b"".join(source.sketch for source in sources), np.float32)
    rows = sketches.reshape(len(sources), -1)
    directions: Float32 = rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-30)
    return directions


def _is_steady_tone(samples: Float32, sample_rate: int) -> bool:
    """Hum and test tones correlate without being copies. Their power is in a few lines."""
    power = np.sort(np.abs(np.fft.rfft(samples * np.hanning(len(samples)))) ** 2)[::-1]
    lines = min(100, 100 * len(samples) // sample_rate)  # in a short word each line is wide
    return bool(power[:lines].sum() > 0.97 * power.sum())


def _phase_agreement(one: Float32, other: Float32, sample_rate: int) -> float:
    """From 0 to 1. Every frequency counts alike, so the weak ones must be shared too."""
    length = min(len(one), len(other))
    first, second = (np.fft.rfft(x[:length] * np.hanning(length)) for x in (one, other))
    cross = (first * second.conj())[: length * _SPEECH_BAND_HZ // sample_rate + 1]
    return float(abs(np.cos(np.angle(cross)).mean()))
