"""Whether two runs met the same trials, audio and noise."""

import math
from collections.abc import Iterable, Sequence
from typing import Protocol

from speakerbench.errors import InputError
from speakerbench.results.record import ProtocolRecord

# Rounding moves a sketch by parts in a million. Other draws move it by its whole length, and a
# tenth of a decibel by more than this.
_NOISE_TOLERANCE = 0.01


class Described(Protocol):
    """A run's record, or its summary."""

    @property
    def dataset(self) -> str: ...
    @property
    def seed(self) -> int: ...
    @property
    def sample_rate(self) -> int: ...
    @property
    def protocols(self) -> tuple[ProtocolRecord, ...]: ...


def shared_protocols(
    first: Described, second: Described, refusal: str
) -> dict[str, ProtocolRecord]:
    """For each of the first's protocols, the second's that has the same trials, if one has.

    Raises `InputError`, opening with `refusal`, if they share none or one label means two things.
    """
    shared, faults = {}, []
    by_label = {protocol.label: protocol for protocol in second.protocols}
    for own in first.protocols:
        namesake = [by_label[own.label]] if own.label in by_label else []
        if twin := next((p for p in [*namesake, *second.protocols] if same_trials(own, p)), None):
            shared[own.label] = twin
        elif namesake:
            faults.append(_difference(first, own, second, namesake[0]))
    if not (shared or faults):
        if not (first.protocols and second.protocols):
            raise InputError(f"{refusal}: one has no trials.")
        faults.append(_difference(first, first.protocols[0], second, second.protocols[0]))
    if faults:
        advice = "Run both on one dataset, protocol and sample rate."
        raise InputError(*(f"{refusal}: {fault}. {advice}" for fault in faults))
    return shared


def same_trials(first: ProtocolRecord, second: ProtocolRecord) -> bool:
    return (
        first.audio_fingerprint == second.audio_fingerprint
        and first.trials_fingerprint == second.trials_fingerprint
        and first.pairs == second.pairs
    )


def other_noise(
    first: ProtocolRecord, second: ProtocolRecord, conditions: Iterable[str]
) -> list[str]:
    """The conditions that did different things to the probes of the two."""
    return [c for c in conditions if not _alike(first.noise.get(c), second.noise.get(c))]


def _alike(first: Sequence[float] | None, second: Sequence[float] | None) -> bool:
    # Scores from another toolkit come with no sketch, which agrees only with no noise.
    if first is None or second is None or len(first) != len(second):
        return not any(first or ()) and not any(second or ())
    return math.dist(first, second) <= _NOISE_TOLERANCE * max(
        math.hypot(*first), math.hypot(*second)
    )


def _difference(
    first: Described, own: ProtocolRecord, second: Described, other: ProtocolRecord
) -> str:
    facts = {
        "dataset": (first.dataset, second.dataset),
        "sample rate": (first.sample_rate, second.sample_rate),
        "protocol": (own.label, other.label),
        "speakers": (own.speakers, other.speakers),
        "probes": (own.probes, other.probes),
        "pairs": (own.pairs, other.pairs),
        "seed": (first.seed, second.seed),
    }
    found = [f"{name} {a!r} against {b!r}" for name, (a, b) in facts.items() if a != b]
    if own.audio_fingerprint != other.audio_fingerprint:
        what, otherwise = (
            "their audio differs, and so do their trials",
            "the samples are not the same",
        )
    else:
        what, otherwise = "their trials differ", "the same audio has other roles, pairs or speakers"
    where = f" in the protocol {own.label!r}" if own.label == other.label else ""
    return f"{what}{where} ({'; '.join(found) or otherwise})"
