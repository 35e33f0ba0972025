"""Frame energies, and the rules that turn them into stretches of speech."""

import numpy as np

import speakerbench as sb
from speakerbench_plugins.kernels.jit import fast_kernel

# Digital silence counts as 90 dB below the mean, so that no decision depends on the gain.
_FLOOR = 1e-9


def frame_energies(samples: sb.Float32, length: int, hop: int) -> sb.Float64:
    """The mean square of each whole frame, about the mean of all the samples."""
    energies = np.empty(max(0, (len(samples) - length) // hop + 1))
    _fill_energies(samples, length, hop, energies)
    return energies


@fast_kernel
def _fill_energies(samples: sb.Float32, length: int, hop: int, energies: sb.Float64) -> None:
    total = 0.0
    for i in range(len(samples)):
        total += samples[i]
    mean = np.float64(np.float32(total / len(samples)))
    for frame in range(len(energies)):
        part, total = samples[frame * hop :], 0.0
        for i in range(length):
            total += (part[i] - mean) * (part[i] - mean)
        energies[frame] = total / length


def smoothed(energies: sb.Float64, width: int) -> sb.Float64:
    """A moving mean, with the ends mirrored and a floor under it."""
    around = np.arange(-(width // 2), len(energies) + (width - 1) // 2)
    mirrored = np.concatenate((energies, energies[::-1])).take(around, mode="wrap")
    means: sb.Float64 = np.correlate(mirrored, np.ones(width)) / width
    return means.clip(min=_FLOOR * energies.sum() / len(energies))


def adaptive_threshold(
    energies: sb.Float64, low: float, high: float, margin_db: float, share: float
) -> float:
    """The energy that lies max(margin, share · spread) decibels above the `low` percentile."""
    levels_db, last = 10 * np.log10(np.sort(energies)), len(energies) - 1
    quiet, loud = np.interp((low / 100 * last, high / 100 * last), np.arange(last + 1), levels_db)
    return float(10 ** ((quiet + max(margin_db, share * (loud - quiet))) / 10))


def runs_above(
    values: sb.Float64, threshold: float, shortest: int, longest_gap: int, extension: int
) -> sb.Indices:
    """Half-open runs of frames: short ones dropped, then gaps filled, then each extended."""
    above = np.concatenate(([False], values > threshold, [False]))
    runs: list[list[int]] = []
    for start, end in np.flatnonzero(above[1:] != above[:-1]).reshape(-1, 2).tolist():
        if end - start < shortest:
            continue
        if runs and start - runs[-1][1] <= max(longest_gap, 2 * extension):
            runs[-1][1] = end
        else:
            runs.append([start, end])
    extended = [(max(0, a - extension), min(len(values), b + extension)) for a, b in runs]
    return np.array(extended, np.intp).reshape(-1, 2)


def run_segments(runs: sb.Indices, length: int, hop: int, audio: sb.Audio) -> sb.Segments:
    """A frame answers for the hop at its centre; the first and last reach the audio's ends."""
    samples = runs * hop + (length - hop) / 2
    samples[runs == 0] = 0
    samples[runs == (len(audio.samples) - length) // hop + 1] = len(audio.samples)
    # One division of exact numbers, so that an edge ties with a feature frame's centre.
    return sb.Segments(samples / audio.sample_rate)
