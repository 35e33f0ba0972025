"""The short-time power spectrum, with frames side by side in SIMD lanes.

A real frame of 2M samples is read as M complex ones, `work[2n] + i·work[2n + 1]`. These go through
an in-place FFT by decimation in frequency, and are then untangled into the frame's own spectrum.
"""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

import speakerbench as sb
from speakerbench_plugins.kernels.jit import inline_kernel, kernel
from speakerbench_plugins.kernels.simd import (
    LANES,
    SQUARE,
    Lanes,
    aligned_empty,
    fma,
    load,
    store,
    transpose,
)

_SIN_THIRD = math.sin(math.tau / 3)
_COS_FIFTH, _COS_TWO_FIFTHS = math.cos(math.tau / 5), math.cos(2 * math.tau / 5)
_SIN_FIFTH, _SIN_TWO_FIFTHS = math.sin(math.tau / 5), math.sin(2 * math.tau / 5)


def spectrum_of(audio: sb.Audio, framing: sb.Framing) -> sb.Spectrum:
    """`audio.spectrum(framing)`, several times faster where the FFT's factors are 2, 3 and 5."""
    plan = _plan(framing, audio.sample_rate)
    if plan is None:
        return audio.spectrum(framing)
    return audio.memo(plan, lambda: plan.spectrum(audio, framing))


@dataclass(frozen=True, eq=False)
class _Plan:
    window: sb.Float32
    radices: sb.Indices
    roots: sb.Float32
    """The real and imaginary parts of exp(−2πi·k / size)."""
    places: sb.Indices
    """The row of `work` where the FFT leaves each frequency."""
    frequencies: sb.Float64

    def spectrum(self, audio: sb.Audio, framing: sb.Framing) -> sb.Spectrum:
        rate, size, bins = audio.sample_rate, len(self.window), len(self.frequencies)
        count, hop = framing.count(len(audio.samples), rate), framing.hop_samples(rate)
        power = np.empty((count + -count % LANES, bins), np.float32)
        _fill_power(
            audio.samples,
            hop,
            float(framing.preemphasis),
            self.window,
            self.radices,
            self.roots,
            self.places,
            aligned_empty(size + bins),
            power,
        )
        return sb.Spectrum(power[:count], framing.times(count, rate), self.frequencies)


@cache
def _plan(framing: sb.Framing, sample_rate: int) -> _Plan | None:
    size = framing.fft_samples(sample_rate)
    radices, rest = [], size // 2
    for radix in (4, 2, 3, 5):
        while rest % radix == 0:
            radices.append(radix)
            rest //= radix
    if size % 2 or rest > 1 or size < 2 * SQUARE:
        return None
    places = np.arange(size // 2).reshape(radices).T.ravel() * 2
    # Untangling doubles the spectrum.
    window = framing.weights(sample_rate) / np.float32(2)
    return _Plan(
        np.pad(window, (0, size - len(window))),
        np.array(radices),
        np.exp(-1j * math.tau * np.arange(size) / size).astype(np.complex64).view(np.float32),
        np.append(places, 0),
        framing.frequencies(sample_rate),
    )


@kernel
def _fill_power(
    samples: sb.Float32,
    hop: int,
    preemphasis: float,
    window: sb.Float32,
    radices: sb.Indices,
    roots: sb.Float32,
    places: sb.Indices,
    work: sb.Float32,
    power: sb.Float32,
) -> None:
    """The first rows of `work` hold the frames, and the rest their power."""
    size, bins = len(window), len(places)
    stretch = np.empty((LANES - 1) * hop + size, np.float32)
    for first in range(0, len(power), LANES):
        _emphasise(samples, first * hop, np.float32(preemphasis), stretch)
        for lane in range(0, LANES, SQUARE):
            for start in range(0, size, SQUARE):
                n = min(start, size - SQUARE)
                transpose(stretch, lane * hop + n, hop, work, n * LANES + lane, LANES)
        for n in range(size):
            store(work, (n,), load(work, (n,)) * window[n])
        span = size
        for radix in radices:
            _stage(work, size, span, radix, roots)
            span //= radix
        _untangle(work, size, places, roots)
        for lane in range(0, LANES, SQUARE):
            for start in range(0, bins, SQUARE):
                k = min(start, bins - SQUARE)
                transpose(
                    work, (size + k) * LANES + lane, LANES, power, (first + lane) * bins + k, bins
                )


@kernel
def _emphasise(samples: sb.Float32, start: int, factor: np.float32, out: sb.Float32) -> None:
    """The pre-emphasised samples from `start`, and zeros past their end."""
    part = samples[start : start + len(out)]
    out[0] = part[0] - factor * samples[start - 1] if start else part[0]
    for n in range(len(part) - 1):
        out[n + 1] = part[n + 1] - factor * part[n]
    for n in range(len(part), len(out)):
        out[n] = 0


@kernel
def _stage(work: sb.Float32, size: int, span: int, radix: int, roots: sb.Float32) -> None:
    """Split each transform of `span` rows into `radix` shorter ones."""
    gap = span // radix
    for offset in range(0, gap, 2):
        turn = offset * (size // span)
        for row in range(offset, size, span):
            if radix == 4:
                _four(work, row, gap, roots, turn)
            elif radix == 2:
                _two(work, row, gap, roots, turn)
            elif radix == 3:
                _three(work, row, gap, roots, turn)
            else:
                _five(work, row, gap, roots, turn)


@inline_kernel
def _get(work: sb.Float32, row: int) -> tuple[Lanes, Lanes]:
    return load(work, (row,)), load(work, (row + 1,))


@inline_kernel
def _put(work: sb.Float32, row: int, x: Lanes, y: Lanes, roots: sb.Float32, turn: int) -> None:
    """Store x + iy times the root numbered `turn`."""
    cosine, sine = roots[np.uintp(2 * turn)], roots[np.uintp(2 * turn + 1)]
    store(work, (row,), fma(x, cosine, y * -sine))
    store(work, (row + 1,), fma(x, sine, y * cosine))


@inline_kernel
def _two(work: sb.Float32, row: int, gap: int, roots: sb.Float32, turn: int) -> None:
    (ax, ay), (bx, by) = _get(work, row), _get(work, row + gap)
    store(work, (row,), ax + bx)
    store(work, (row + 1,), ay + by)
    _put(work, row + gap, ax - bx, ay - by, roots, turn)


@inline_kernel
def _three(work: sb.Float32, row: int, gap: int, roots: sb.Float32, turn: int) -> None:
    (ax, ay), (bx, by), (cx, cy) = _get(work, row), _get(work, row + gap), _get(work, row + 2 * gap)
    store(work, (row,), ax + (bx + cx))
    store(work, (row + 1,), ay + (by + cy))
    px, py = fma(bx + cx, -0.5, ax), fma(by + cy, -0.5, ay)
    qx, qy = (by - cy) * _SIN_THIRD, (cx - bx) * _SIN_THIRD
    _put(work, row + gap, px + qx, py + qy, roots, turn)
    _put(work, row + 2 * gap, px - qx, py - qy, roots, 2 * turn)


@inline_kernel
def _four(work: sb.Float32, row: int, gap: int, roots: sb.Float32, turn: int) -> None:
    (ax, ay), (bx, by) = _get(work, row), _get(work, row + gap)
    (cx, cy), (dx, dy) = _get(work, row + 2 * gap), _get(work, row + 3 * gap)
    px, py, qx, qy = ax + cx, ay + cy, bx + dx, by + dy
    rx, ry, sx, sy = ax - cx, ay - cy, by - dy, dx - bx
    store(work, (row,), px + qx)
    store(work, (row + 1,), py + qy)
    _put(work, row + gap, rx + sx, ry + sy, roots, turn)
    _put(work, row + 2 * gap, px - qx, py - qy, roots, 2 * turn)
    _put(work, row + 3 * gap, rx - sx, ry - sy, roots, 3 * turn)


@inline_kernel
def _five(work: sb.Float32, row: int, gap: int, roots: sb.Float32, turn: int) -> None:
    (ax, ay), (bx, by), (cx, cy) = _get(work, row), _get(work, row + gap), _get(work, row + 2 * gap)
    (dx, dy), (ex, ey) = _get(work, row + 3 * gap), _get(work, row + 4 * gap)
    store(work, (row,), ax + (bx + ex) + (cx + dx))
    store(work, (row + 1,), ay + (by + ey) + (cy + dy))
    for k, outer_cosine, inner_cosine, outer_sine, inner_sine in (
        (1, _COS_FIFTH, _COS_TWO_FIFTHS, _SIN_FIFTH, _SIN_TWO_FIFTHS),
        (2, _COS_TWO_FIFTHS, _COS_FIFTH, _SIN_TWO_FIFTHS, -_SIN_FIFTH),
    ):
        px = fma(bx + ex, outer_cosine, fma(cx + dx, inner_cosine, ax))
        py = fma(by + ey, outer_cosine, fma(cy + dy, inner_cosine, ay))
        qx = fma(by - ey, outer_sine, (cy - dy) * inner_sine)
        qy = fma(ex - bx, outer_sine, (dx - cx) * inner_sine)
        _put(work, row + k * gap, px + qx, py + qy, roots, k * turn)
        _put(work, row + (5 - k) * gap, px - qx, py - qy, roots, (5 - k) * turn)


@inline_kernel
def _untangle(work: sb.Float32, size: int, places: sb.Indices, roots: sb.Float32) -> None:
    """Bins k and M − k are the even samples' spectrum, plus and minus the odd ones' turned."""
    half = size // 2
    for k in range(half // 2 + 1):
        (ax, ay), (bx, by) = _get(work, places[k]), _get(work, places[half - k])
        cosine, sine = roots[2 * k], roots[2 * k + 1]
        px, py, qx, qy = ax + bx, ay - by, ay + by, bx - ax
        rx, ry = fma(qx, cosine, qy * -sine), fma(qx, sine, qy * cosine)
        sx, sy, tx, ty = px + rx, py + ry, px - rx, py - ry
        store(work, (size + k,), fma(sx, sx, sy * sy))
        store(work, (size + half - k,), fma(tx, tx, ty * ty))
