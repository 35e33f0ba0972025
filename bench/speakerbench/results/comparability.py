"""Whether two runs met the same trials, audio and noise."""

import math
from collections.abc import Iterable, Sequence
from typing import Protocol

from speakerbench.errors import InputError
from speakerbench.results.record import NO_AUDIO, ProtocolRecord

# Rounding moves a noise's fingerprint by parts in a million. Other draws move it by its whole
# length, and a tenth of a decibel by more than this.
_NOISE_TOLERANCE = 0.01


class Described(Protocol):
    """A run's record, or its baseline."""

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

    Raises `InputError`, opening with `refusal`, if their sample rates differ, they share no
    protocol, or one label means two things.
    """
    if (first.sample_rate == NO_AUDIO) != (second.sample_rate == NO_AUDIO):
        raise InputError(
            f"{refusal}: one was scored on a bare trial list, so it is not known what audio it "
            "heard. Score the outside system on what `speakerbench export` writes."
        )
    if (rate := first.sample_rate) != second.sample_rate:
        raise InputError(
            f"{refusal}: their audio differs (sample rate {rate} against {second.sample_rate}). "
            f"Repeat the second with --sample-rate {rate} (sample_rate = {rate} in a file or in "
            f"Python), or renew the first at {second.sample_rate} Hz."
        )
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
        advice = "Run both on one dataset and protocol."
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
    # Scores from another toolkit come with no fingerprint, which agrees only with no noise.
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
        what, otherwise = "their trials differ", "they have other roles, pairs, ids or speakers"
    where = f" in the protocol {own.label!r}" if own.label == other.label else ""
    return f"{what}{where} ({'; '.join(found) or otherwise})"
