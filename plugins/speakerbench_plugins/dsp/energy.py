"""Frame energies, and the rules that turn them into stretches of speech."""

import numpy as np

import speakerbench as sb
from speakerbench_plugins.kernels.jit import fast_kernel, inline_kernel, kernel

# Digital silence counts as 90 dB below the mean, so that no decision depends on the gain.
_FLOOR = 1e-9


@fast_kernel
def frame_energies(samples: sb.Float32, length: int, hop: int) -> sb.Float64:
    """The mean square of each whole frame, about the mean of all the samples."""
    energies = np.empty(max(0, (len(samples) - length) // hop + 1))
    total = 0.0
    for i in range(len(samples)):
        total += samples[i]
    mean = np.float64(np.float32(total / max(1, len(samples))))
    for frame in range(len(energies)):
        part = samples[frame * hop : frame * hop + length]
        total = 0.0
        for i in range(len(part)):
            total += (part[i] - mean) ** 2
        energies[frame] = total / length
    return energies


@kernel
def smoothed(energies: sb.Float64, width: int) -> sb.Float64:
    """A moving mean, with the ends mirrored and a floor under it."""
    count = len(energies)
    means = np.empty(count)
    floor = _FLOOR * energies.sum() / max(1, count)
    for frame in range(count):
        total = 0.0
        for i in range(frame - width // 2, frame - width // 2 + width):
            if 0 <= i < count:
                total += energies[i]
            else:
                turn = i % (2 * count)
                total += energies[min(turn, 2 * count - 1 - turn)]
        means[frame] = max(total / width, floor)
    return means


@kernel
def adaptive_threshold(
    energies: sb.Float64, low: float, high: float, margin_db: float, share: float
) -> float:
    """The energy that lies max(margin, share · spread) decibels above the `low` percentile."""
    ordered = np.sort(energies)
    if len(ordered) == 0 or not ordered[0] > 0:
        return np.inf
    quiet_db, loud_db = _percentile_db(ordered, low), _percentile_db(ordered, high)
    return float(10.0 ** ((quiet_db + max(margin_db, share * (loud_db - quiet_db))) / 10))


@inline_kernel
def _percentile_db(ordered: sb.Float64, percent: float) -> float:
    place = percent / 100 * (len(ordered) - 1)
    below = int(place)
    lower: float = np.log10(ordered[below])
    upper: float = np.log10(ordered[min(below + 1, len(ordered) - 1)])
    return 10 * (lower + (place - below) * (upper - lower))


@kernel
def runs_above(
    values: sb.Float64, threshold: float, shortest: int, longest_gap: int, extension: int
) -> sb.Indices:
    """Half-open runs of frames: short ones dropped, then gaps filled, then each extended."""
    count = len(values)
    runs = np.empty((count // 2 + 1, 2), np.intp)
    found = start = 0
    for frame in range(count + 1):
        if frame < count and values[frame] > threshold:
            continue
        if frame - start >= max(1, shortest):
            first = max(0, start - extension)
            gap = start - (runs[found - 1, 1] - extension) if found else 0
            if not found or gap > max(longest_gap, 2 * extension):
                runs[found, 0] = first
                found += 1
            runs[found - 1, 1] = frame + extension
        start = frame + 1
    if found:
        runs[found - 1, 1] = min(count, runs[found - 1, 1])
    return runs[:found]


@kernel
def run_seconds(
    runs: sb.Indices, length: int, hop: int, sample_count: int, sample_rate: int
) -> sb.Float64:
    """A frame answers for the hop at its centre; the first and last reach the audio's ends."""
    frames = (sample_count - length) // hop + 1
    bounds = np.empty(runs.shape)
    for run in range(len(runs)):
        for side in range(2):
            frame = runs[run, side]
            # One division of exact numbers, so that an edge ties with a feature frame's centre.
            sample = 0.0 if frame == 0 else frame * hop + (length - hop) / 2
            bounds[run, side] = (sample_count if frame == frames else sample) / sample_rate
    return bounds
