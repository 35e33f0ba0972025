"""A second-order peaking resonator, with unit gain at its centre."""

import math

import numpy as np

import speakerbench as sb
from speakerbench_plugins.kernels.jit import fast_kernel


def resonate(
    signal: sb.Float32 | sb.Float64, centre_hz: float, bandwidth_hz: float, sample_rate: int
) -> sb.Float64:
    """The signal through the filter that `scipy.signal.iirpeak` designs."""
    damping = 1 / (1 + math.tan(math.pi * min(bandwidth_hz / sample_rate, 0.25)))
    turn = 2 * damping * math.cos(2 * math.pi * centre_hz / sample_rate)
    output = np.array(signal, np.float64)
    _resonate(output, 1 - damping, turn, 2 * damping - 1)
    return output


@fast_kernel
def _resonate(signal: sb.Float64, gain: float, turn: float, decay: float) -> None:
    last = before_last = 0.0
    for i in range(len(signal)):
        state = signal[i] - decay * before_last + turn * last
        signal[i] = gain * (state - before_last)
        last, before_last = state, last
