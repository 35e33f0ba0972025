"""The active speech level of ITU-T Recommendation P.56, method B, on an envelope at 500 Hz."""

import math

import numpy as np

from speakerbench.contracts.arrays import Float32

_STEP_SECONDS = 0.002
_SMOOTHING_SECONDS = 0.03
_HANGOVER_SECONDS = 0.2
_MARGIN_DB = 15.9
# P.56 steps its thresholds by factors of two from full scale. These step from the RMS instead, so
# that the result follows the gain exactly. Activity is at most 100%, so none lower is needed.
_THRESHOLDS_OVER_RMS = 2.0 ** np.arange(-3, 9)


def active_power(samples: Float32, sample_rate: int) -> float:
    """The mean square over the time in which speech is active."""
    step = max(1, round(_STEP_SECONDS * sample_rate))
    power = float(np.square(samples).mean()) if len(samples) else 0.0
    if not power or len(samples) < step:
        return power
    rectified = np.abs(samples[: len(samples) // step * step]).reshape(-1, step)
    levels = rectified @ np.full(step, 1 / step, np.float32)
    # Two one-pole filters in series, until their response has died away.
    decay = math.exp(-step / (_SMOOTHING_SECONDS * sample_rate))
    lags = np.arange(math.ceil(-10 / math.log(decay)))
    response = ((1 - decay) ** 2 * (lags + 1) * decay**lags).astype(np.float32)
    held = np.convolve(levels, response)[: len(levels)]
    covered, hangover = 0, round(_HANGOVER_SECONDS * sample_rate / step)
    while covered < hangover:  # a running maximum, its reach doubled each time
        reach = min(covered + 1, hangover - covered)
        held[reach:] = np.maximum(held[reach:], held[:-reach])
        covered += reach
    thresholds = math.sqrt(power) * _THRESHOLDS_OVER_RMS
    activity = 1 - np.sort(held).searchsorted(thresholds) / len(held)
    if not (reached := activity > 0).any():
        return power
    level_db = 10 * np.log10(power / activity[reached])
    excess_db = level_db - 20 * np.log10(thresholds[reached]) - _MARGIN_DB
    # A lone click never brings the level down to the margin: the nearest threshold stands in.
    first = int(np.argmax(excess_db <= 0) if excess_db.min() <= 0 else excess_db.argmin())
    pair = [first, max(first - 1, 0)]
    return float(10 ** (np.interp(0, excess_db[pair], level_db[pair]) / 10))
