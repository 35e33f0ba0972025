"""What a condition did to the probes: a fingerprint of its noise, and its SNR in active speech."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from speakerbench.contracts.arrays import Float32
from speakerbench.contracts.audio import Audio
from speakerbench.engine.steps import Step
from speakerbench.protocol.audio_signature import audio_signature
from speakerbench.protocol.clips import Playable
from speakerbench.registry.calls import changes_length
from speakerbench.registry.spec import Choice

_FINGERPRINT_SIZE = 16
NO_EFFECT = np.append(np.zeros(_FINGERPRINT_SIZE, np.float32), np.float32(np.nan))


def effect_step(condition: Choice, audio: Step) -> Step:
    """Gives each clip's fingerprint, and then its SNR in decibels or NaN."""
    clean, *corruptors = audio.lineage.values()
    if not corruptors:
        return Step.of(f"no effect in {_FINGERPRINT_SIZE}", _no_effect, is_small=True)
    noises = (
        (step.inputs[0], step)
        for step, part in zip(corruptors, condition.parts, strict=True)
        if condition.snr is not None
        and getattr(part, "snr", None) == condition.snr
        and not changes_length(part)
    )
    return Step.of("effect", _effect, clean, audio, *next(noises, ()), is_small=True)


def measured(effects: Mapping[str, list[Float32]]) -> dict[str, Any]:
    """A protocol record's fields, from each condition's rows of probes' effects."""
    noise, active_snr = {}, {}
    for label, blocks in effects.items():
        rows = np.concatenate(blocks)
        total = rows[:, :-1].sum(axis=0, dtype=np.float64)
        noise[label] = tuple(float(f"{value:.5g}") for value in total)
        if len(snrs := rows[np.isfinite(rows[:, -1]), -1]):
            active_snr[label] = round(float(np.median(snrs)), 1)
    return {"noise": noise, "active_snr": active_snr}


def _no_effect(_: Playable) -> Float32:
    return NO_EFFECT


def _effect(_: Playable, clean: Audio, corrupted: Audio, *around_noise: Audio) -> Float32:
    effect = NO_EFFECT.copy()
    if corrupted is clean or not clean.samples.any():
        return effect
    # Against the clip's own level, so that all clips count alike.
    level = np.float32(np.abs(clean.samples).max() * np.sqrt(len(clean.samples)))
    added = _difference(corrupted, clean)
    effect[:-1] = audio_signature(added, _FINGERPRINT_SIZE) / level
    if around_noise:
        speech, noisy = around_noise
        noise = added if (speech, noisy) == (clean, corrupted) else _difference(noisy, speech)
        if (power := float(noise @ noise) / len(noise)) and (active := speech.active_power()):
            effect[-1] = 10 * np.log10(active / power)
    return effect


def _difference(after: Audio, before: Audio) -> Float32:
    """The shorter is taken to end in silence, so that a crop's place and length both show."""
    if len(after.samples) == len(before.samples):
        return after.samples - before.samples
    difference = np.zeros(max(len(after.samples), len(before.samples)), np.float32)
    difference[: len(after.samples)] = after.samples
    difference[: len(before.samples)] -= before.samples
    return difference
