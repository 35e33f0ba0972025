"""The sample loop of the source-filter synthesiser: glottal pulses through moving resonators."""

import math

import numpy as np

import speakerbench as sb
from speakerbench_plugins.kernels.jit import inline_kernel, kernel

_CONTROL_SECONDS = 0.002
_GLIDE_SECONDS = 0.018
_ONSET_SECONDS = 0.004
_HISS_BANDWIDTH_HZ = 900.0


def articulate(
    lengths: sb.Indices,
    targets: sb.Float64,
    bandwidths_hz: sb.Float64,
    glottis: tuple[float, float, float, float, float],
    noise: sb.Float32,
    sample_rate: int,
) -> sb.Float32:
    """The voiced sound and the hiss of a run of phones, as two rows.

    A phone lasts its `lengths` samples. Its row of `targets` is voicing, hiss, the hiss's centre,
    pitch, and one formant for each bandwidth. A phone with neither voicing nor hiss is a pause,
    and is exactly zero. `glottis` is the open quotient, skew, tilt in hertz, breath and jitter.
    """
    out = np.zeros((2, len(noise)), np.float32)
    state = np.zeros(targets.shape[1]), np.zeros((len(bandwidths_hz), 4))
    _articulate(lengths, targets, bandwidths_hz, glottis, noise, float(sample_rate), *state, out)
    return out


@inline_kernel
def _poles(hertz: float, bandwidth_hz: float, rate: float) -> tuple[float, float]:
    radius = math.exp(-math.pi * bandwidth_hz / rate)
    return 2 * radius * math.cos(2 * math.pi * min(hertz / rate, 0.46)), -radius * radius


@kernel
def _articulate(
    lengths: sb.Indices,
    targets: sb.Float64,
    bandwidths_hz: sb.Float64,
    glottis: tuple[float, float, float, float, float],
    noise: sb.Float32,
    rate: float,
    now: sb.Float64,
    filters: sb.Float64,
    out: sb.Float32,
) -> None:
    open_quotient, skew, tilt_hz, breath, jitter = glottis
    formants = len(bandwidths_hz)
    block = max(1, int(_CONTROL_SECONDS * rate))
    glide = 1 - math.exp(-block / (_GLIDE_SECONDS * rate))
    onset = 1 / (_ONSET_SECONDS * rate)
    tilt = 1 - math.exp(-2 * math.pi * tilt_hz / rate)
    phase = flow = source = voicing = hiss = hiss_1 = hiss_2 = wobble = 0.0
    end, resting = 0, True
    for phone in range(len(lengths)):
        start, end = end, end + lengths[phone]
        if targets[phone, 0] + targets[phone, 1] == 0:
            resting = True
            continue
        if resting:
            for k in range(len(now)):
                now[k] = targets[phone, k]
            voicing = hiss = hiss_1 = hiss_2 = 0.0
            for k in range(formants):
                filters[k, 2] = filters[k, 3] = 0.0
            resting = False
        last = phone + 1 == len(lengths) or targets[phone + 1, 0] + targets[phone + 1, 1] == 0
        for first in range(start, end, block):
            for k in range(2, len(now)):
                now[k] += glide * (targets[phone, k] - now[k])
            for k in range(formants):
                filters[k, 0], filters[k, 1] = _poles(now[4 + k], bandwidths_hz[k], rate)
            hiss_a, hiss_b = _poles(now[2], _HISS_BANDWIDTH_HZ, rate)
            for i in range(first, min(first + block, end)):
                phase += now[3] * (1 + wobble) / rate
                if phase >= 1:
                    phase, wobble = phase - 1, jitter * noise[i]
                x = min(phase / open_quotient, 1.0)
                before, flow = flow, x * x * (1 - x) * (1 - skew + 2 * skew * x * x)
                pulse = (flow - before) * rate / now[3] + breath * noise[i] * (0.3 + 5 * flow)
                source += tilt * (pulse - source)
                voicing += onset * (targets[phone, 0] - voicing)
                hiss += onset * (targets[phone, 1] - hiss)
                value = voicing * source
                for k in range(formants):
                    a, b = filters[k, 0], filters[k, 1]
                    value = (1 - a - b) * value + a * filters[k, 2] + b * filters[k, 3]
                    filters[k, 3], filters[k, 2] = filters[k, 2], value
                hissed = hiss * noise[i] + hiss_a * hiss_1 + hiss_b * hiss_2
                fade = min(1.0, (end - i) * onset / 3) if last else 1.0
                out[0, i], out[1, i] = fade * value, fade * (hissed - hiss_2)
                hiss_2, hiss_1 = hiss_1, hissed
