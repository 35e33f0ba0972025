"""The active speech level of ITU-T Recommendation P.56, method B."""

import math

import numpy as np

import speakerbench as sb
from speakerbench_plugins.kernels.jit import kernel, read_only

_SMOOTHING_SECONDS = 0.03
_HANGOVER_SECONDS = 0.2
_MARGIN_DB = 15.9
# P.56 steps its thresholds by factors of two from full scale. These step from the RMS instead, so
# that the result follows the gain exactly. Activity is at most 100%, so none lower is needed.
_THRESHOLDS_OVER_RMS = 2.0 ** np.arange(-3, 9)


def active_power(samples: sb.Float32, sample_rate: int) -> float:
    """The mean square over the time in which speech is active."""
    energy = float(np.square(samples).sum())
    if not energy:
        return 0.0
    thresholds = math.sqrt(energy / len(samples)) * _THRESHOLDS_OVER_RMS
    decay = math.exp(-1 / (_SMOOTHING_SECONDS * sample_rate))
    hangover = math.ceil(_HANGOVER_SECONDS * sample_rate)
    active = _active_samples(read_only(samples), thresholds, decay, hangover)
    reached = active > 0
    if not reached.any():
        return energy / len(samples)
    level_db = 10 * np.log10(energy / active[reached])
    excess_db = level_db - 20 * np.log10(thresholds[reached]) - _MARGIN_DB
    # A lone click never brings the level down to the margin: the nearest threshold stands in.
    first = int(np.argmax(excess_db <= 0) if excess_db.min() <= 0 else excess_db.argmin())
    pair = [first, max(first - 1, 0)]
    return float(10 ** (np.interp(0, excess_db[pair], level_db[pair]) / 10))


@kernel
def _active_samples(
    samples: sb.Float32, thresholds: sb.Float64, decay: float, hangover: int
) -> sb.Indices:
    active = np.zeros(len(thresholds), np.intp)
    active_until = np.full(len(thresholds), -1, np.intp)
    rectified = envelope = 0.0
    for i in range(len(samples)):
        rectified = decay * rectified + (1 - decay) * abs(samples[i])
        envelope = decay * envelope + (1 - decay) * rectified
        for j in range(len(thresholds)):
            if envelope >= thresholds[j]:
                active_until[j] = i + hangover
            active[j] += i <= active_until[j]
    return active
