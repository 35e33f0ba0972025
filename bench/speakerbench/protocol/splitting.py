"""Divides one speaker's takes between enrolment and test, and cuts probes."""

import re
from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np

from speakerbench.protocol.clips import Clip, Piece, Take
from speakerbench.protocol.settings import Setting

_GAP_SECONDS = 1.0
_MOST_GAP_SHARE = 0.1
_NUMBER = re.compile(r"\d+")


class Unsplittable(Exception):
    """Its message continues "these speakers ...", and is the same for all with one lack."""


@dataclass(frozen=True)
class Sides:
    enrolment: list[Take]
    test: list[Take]


def natural(text: str) -> str:
    """A sort key under which take 2 comes before take 10."""
    return _NUMBER.sub(lambda number: number[0].zfill(20), text)


def in_order(takes: list[Take]) -> list[Take]:
    """As they were recorded, as far as names tell, and whatever order they were listed in."""
    return sorted(
        takes,
        key=lambda take: (
            natural(f"{take.session}\0{take.name}"),
            take.source.start,
            take.clip.key,
        ),
    )


def split(
    takes: list[Take], setting: Setting, sample_rate: int, repeat: int, rng: np.random.Generator
) -> Sides:
    """Half enrols, unless the setting says how much. Only `random` draws in the first repeat."""
    sessions: dict[str, list[Take]] = {}
    for take in takes:
        sessions.setdefault(take.session, []).append(take)
    if len(takes) == 1:
        if setting.split != "within_recording":
            raise Unsplittable(
                "have a single recording. Add more, or cut through it with "
                'split = "within_recording"'
            )
        runs = [[half] for half in _halves(takes[0], setting, sample_rate)]
    elif len(sessions) > 1 and setting.split not in ("contiguous", "random"):
        runs = list(sessions.values())
    elif setting.split == "session":
        raise Unsplittable('have one session only. Add another, or use split = "auto"')
    else:
        runs = [[take] for take in takes]
    if setting.split == "random":
        runs = [runs[position] for position in rng.permutation(len(runs))]
    elif repeat and len(takes) > 1:
        start = int(rng.integers(len(runs)))
        runs = runs[start:] + runs[:start]
    return _divide(runs, setting, sample_rate)


def probes_of(takes: list[Take], samples: int) -> list[Take]:
    """Join and cut takes into probes of exactly this length. A shorter remainder is left."""
    probes: list[Take] = []
    pieces, held = [], 0
    for take in takes:
        (piece,) = take.clip.pieces
        first = piece.first
        while first < piece.last:
            last = min(piece.last, first + samples - held)
            pieces.append(Piece(piece.source, first, last))
            held, first = held + last - first, last
            if held == samples:
                name = f"{take.name}#{len(probes) + 1}"
                probes.append(replace(take, name=name, clip=Clip.of(pieces)))
                pieces, held = [], 0
    return probes


def _divide(runs: list[list[Take]], setting: Setting, sample_rate: int) -> Sides:
    """Whole runs go to one side, and the last is always for test."""
    counts = list(accumulate(len(run) for run in runs))
    if setting.enrol_seconds:
        wanted = round(setting.enrol_seconds * sample_rate)
        amounts = list(accumulate(sum(take.clip.samples for take in run) for run in runs))
        lack = f"enrol_seconds = {setting.enrol_seconds:g}"
    else:
        wanted = setting.enrol_utterances or min(
            counts[:-1], key=lambda n: abs(2 * n - counts[-1] - 0.5)
        )
        amounts, lack = counts, f"enrol_utterances = {wanted}"
    if amounts[-2] < wanted:
        longest_first = sorted(runs, key=lambda run: -_amount(run, setting))
        if (
            longest_first[-1] is not runs[-1]
            and amounts[-1] - _amount(longest_first[-1], setting) >= wanted
        ):
            return _divide(longest_first, setting, sample_rate)
        raise Unsplittable(f"have too little audio for {lack} with some left to test")
    taken = next(position for position, amount in enumerate(amounts) if amount >= wanted) + 1
    enrolment = [take for run in runs[:taken] for take in run]
    enrolment = _first_samples(enrolment, wanted) if setting.enrol_seconds else enrolment[:wanted]
    return Sides(enrolment, [take for run in runs[taken:] for take in run])


def _amount(run: list[Take], setting: Setting) -> int:
    return sum(take.clip.samples for take in run) if setting.enrol_seconds else len(run)


def _first_samples(takes: list[Take], samples: int) -> list[Take]:
    kept = []
    for take in takes:
        if samples > 0:
            kept.append(take if take.clip.samples <= samples else take.part(0, samples))
        samples -= take.clip.samples
    return kept


def _halves(take: Take, setting: Setting, sample_rate: int) -> tuple[Take, Take]:
    samples = take.clip.samples
    gap = round(min(_GAP_SECONDS * sample_rate, _MOST_GAP_SHARE * samples))
    cut = round((setting.enrol_seconds or 0) * sample_rate) or (samples - gap) // 2
    if not 0 < cut < samples - gap:
        raise Unsplittable("have a single recording that is too short to cut")
    return take.part(0, cut), take.part(cut + gap, samples)
