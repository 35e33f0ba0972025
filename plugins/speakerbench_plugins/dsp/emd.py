"""Empirical mode decomposition (Huang and others, Proc. R. Soc. A, 1998).

Maxima and minima alternate, so one list of knots holds both envelopes: each takes every second
knot. Their two natural splines are solved in one sweep. Between neighbouring knots their mean is
a single cubic, so a sift evaluates one polynomial a sample.
"""

from collections.abc import Iterator

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

import speakerbench as sb
from speakerbench_plugins.kernels.jit import fast_kernel, inner_kernel
from speakerbench_plugins.kernels.sifting_vectors import (
    COMPARED,
    EVALUATED,
    rising_bits,
    subtract_cubic,
)

# Two maxima and two minima beyond each end.
_MIRRORED = 4
_FEWEST_EXTREMA = 3


def decompose(
    signal: sb.Float32 | sb.Float64, modes: int = 8, sifts: int = 10, tolerance: float = 0.2
) -> sb.Float64:
    """`modes` rows, the fastest first, and the residue in one more. They sum to the signal.

    Sifting stops after `sifts` rounds, or when the envelopes' mean has less than `tolerance` of the
    energy; 0 turns that test off. Modes that the signal has too few extrema for are zero.
    """
    count = len(signal)
    rows = np.empty((modes + 1, count))
    residue = rows[modes]
    residue[:] = signal
    # The vector operations reach past the last sample.
    drafts = np.zeros((2, count + COMPARED + EVALUATED))
    knots = np.empty((5, count + 2 * _MIRRORED))
    for mode in rows[:modes]:
        drafts[0, :count] = residue
        done = _sift(drafts, count, knots, sifts, float(tolerance))
        mode[:] = drafts[done % 2, :count] if done else 0.0
        residue -= mode
    return rows


def decompose_in_blocks(
    signal: sb.Float32, block: int, context: int, modes: int, sifts: int, tolerance: float
) -> Iterator[sb.Float64]:
    """`decompose` for each `block` samples in turn, with `context` more on both sides, cut off."""
    for start in range(0, len(signal), block):
        before = min(start, context)
        rows = decompose(signal[start - before : start + block + context], modes, sifts, tolerance)
        yield rows[:, before : before + block]


@fast_kernel
def _sift(drafts: sb.Float64, count: int, knots: sb.Float64, sifts: int, tolerance: float) -> int:
    """Sift from one row of `drafts` into the other, by turns. Returns the number of rounds."""
    times, heights, bends = knots[0], knots[1], knots[2]
    for done in range(sifts):
        old, new = drafts[done % 2], drafts[1 - done % 2]
        extrema = _find_extrema(old, count, times[_MIRRORED:], heights[_MIRRORED:])
        if extrema < _FEWEST_EXTREMA:
            return done
        size = extrema + 2 * _MIRRORED
        for outer, inwards, end in ((_MIRRORED, 1, 0), (size - _MIRRORED - 1, -1, count - 1)):
            _mirror(times, heights, outer, inwards, extrema, end, old[end])
        _solve_envelopes(times[:size], heights, bends, knots[3], knots[4])
        _mean_at_knots(times[:size], heights, bends, knots[3], knots[4])
        _subtract_spline(old, new, count, times[1 : size - 1], knots[3], knots[4])
        if tolerance > 0:
            removed = energy = 0.0
            for i in range(count):
                removed += (old[i] - new[i]) * (old[i] - new[i])
                energy += old[i] * old[i]
            if removed < tolerance * energy:
                return done + 1
    return sifts


@inner_kernel
def _find_extrema(signal: sb.Float64, count: int, times: sb.Float64, heights: sb.Float64) -> int:
    """Where the signal starts or stops rising. Bit masks spare a mispredicted branch a sample."""
    found = 0
    was_rising = int(signal[1] > signal[0])
    for start in range(0, count - 1, COMPARED):
        rising = rising_bits(signal, start)
        turns = rising ^ (rising << 1 | was_rising)
        was_rising = rising >> (COMPARED - 1) & 1
        if count - 1 - start < COMPARED:
            turns &= ~(-1 << (count - 1 - start))
        while turns:
            at = start + trailing_zeros(turns)
            # Unsigned, or numba tests each index for counting from the end.
            times[np.uintp(found)] = at
            heights[np.uintp(found)] = signal[np.uintp(at)]
            found += 1
            turns &= turns - 1
    return found


@inner_kernel
def _mirror(
    times: sb.Float64,
    heights: sb.Float64,
    outer: int,
    inwards: int,
    extrema: int,
    end_time: float,
    end_height: float,
) -> None:
    """Reflect knots about the outermost extremum, after Rilling, Flandrin and Gonçalves, 2003.

    Where those would not enclose the end sample, it becomes an extremum and the axis itself.
    """
    enclosed = (
        extrema > _MIRRORED
        and (end_height > heights[outer + inwards]) == (heights[outer] > end_height)
        and (2 * times[outer] - times[outer + 3 * inwards] - end_time) * inwards < 0
    )
    axis = outer if enclosed else outer - inwards
    if not enclosed:
        times[axis], heights[axis] = end_time, end_height
    for step in range(1, _MIRRORED + enclosed):
        times[axis - step * inwards] = 2 * times[axis] - times[axis + step * inwards]
        heights[axis - step * inwards] = heights[axis + step * inwards]


@inner_kernel
def _solve_envelopes(
    times: sb.Float64,
    heights: sb.Float64,
    bends: sb.Float64,
    slopes: sb.Float64,
    factors: sb.Float64,
) -> None:
    """Fill `bends`, a sixth of each envelope's second derivative, by Thomas's algorithm."""
    size = len(times)
    for k in range(size - 2):
        slopes[k] = (heights[k + 2] - heights[k]) / (times[k + 2] - times[k])
    # The envelopes take turns, so that one's division runs while the other's is awaited.
    factor = bend = other_factor = other_bend = 0.0
    for k in range(size - 4):
        left, right = times[k + 2] - times[k], times[k + 4] - times[k + 2]
        inverse = 1 / (2 * (left + right) - left * factor)
        factor, other_factor = other_factor, right * inverse
        bend, other_bend = other_bend, (slopes[k + 2] - slopes[k] - left * bend) * inverse
        factors[k + 2], bends[k + 2] = other_factor, other_bend
    bends[0] = bends[1] = bends[size - 2] = bends[size - 1] = bend = other_bend = 0.0
    for back in range(size - 4):
        at = np.uintp(size - 3 - back)
        bend, other_bend = other_bend, bends[at] - factors[at] * bend
        bends[at] = other_bend


@inner_kernel
def _mean_at_knots(
    times: sb.Float64,
    heights: sb.Float64,
    bends: sb.Float64,
    mean_heights: sb.Float64,
    mean_bends: sb.Float64,
) -> None:
    """At each inner knot, average its own envelope with the one through its two neighbours."""
    for k in range(len(times) - 2):
        left, right = times[k + 1] - times[k], times[k + 2] - times[k + 1]
        span = left + right
        sag = left * right * ((span + right) * bends[k] + (span + left) * bends[k + 2])
        height = (right * heights[k] + left * heights[k + 2] - sag) / span
        bend = (right * bends[k] + left * bends[k + 2]) / span
        mean_heights[k] = (heights[k + 1] + height) / 2
        mean_bends[k] = (bends[k + 1] + bend) / 2


@inner_kernel
def _subtract_spline(
    old: sb.Float64,
    new: sb.Float64,
    count: int,
    times: sb.Float64,
    heights: sb.Float64,
    bends: sb.Float64,
) -> None:
    """Each interval writes whole vectors. The next one overwrites what ran past its end."""
    start = 0
    for k in range(len(times) - 1):
        width = times[k + 1] - times[k]
        cubic = (
            (bends[k + 1] - bends[k]) / width,
            3 * bends[k],
            (heights[k + 1] - heights[k]) / width - width * (2 * bends[k] + bends[k + 1]),
            heights[k],
        )
        stop = min(count, int(times[k + 1]))
        at = start
        while at < stop:
            subtract_cubic(old, new, at, at - times[k], cubic)
            at += EVALUATED
        start = max(start, stop)
