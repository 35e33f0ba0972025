"""From a power spectrum to cepstra, their deltas, and the rows that hold speech."""

import math
from functools import cache
from typing import Literal

import numpy as np

import speakerbench as sb
from speakerbench_plugins.kernels.blocks import fill_blocks
from speakerbench_plugins.kernels.jit import fast_kernel, inline_kernel, kernel, read_only
from speakerbench_plugins.kernels.simd import LANES, fma, load, log2, spread, store

_FLOOR = 1e-10
_SMALLEST = 1e-30


@cache
def triangular_filters(
    bins: int,
    bin_hz: float,
    filters: int,
    low_hz: float,
    high_hz: float,
    scale: Literal["mel", "linear"] = "mel",
) -> sb.Float32:
    """`weights[bin, filter]`: triangles of height 1, evenly spaced in hertz or in HTK's mels."""
    if scale == "mel":
        corners = np.geomspace(700 + low_hz, 700 + high_hz, filters + 2) - 700
    else:
        corners = np.linspace(low_hz, high_hz, filters + 2)
    frequencies = np.arange(bins)[:, None] * bin_hz
    rising = (frequencies - corners[:-2]) / np.diff(corners)[:-1]
    falling = (corners[2:] - frequencies) / np.diff(corners)[1:]
    return read_only(np.maximum(0, np.minimum(rising, falling)).astype(np.float32))


@cache
def cosine_basis(filters: int, first: int, last: int) -> sb.Float32:
    """`basis[filter, coefficient]` of the orthonormal DCT-II, from c`first` to c`last`."""
    orders = np.arange(first, last + 1)
    basis = np.cos(np.pi / filters * np.outer(np.arange(filters) + 0.5, orders))
    return read_only((basis * np.sqrt(np.where(orders, 2, 1) / filters)).astype(np.float32))


def relative_log(energies: sb.Float32) -> sb.Float32:
    """The natural log of energies over their mean, floored 100 dB below it. Overwrites them."""
    _to_relative(energies.reshape(-1), _FLOOR)
    return np.log(energies, out=energies)


def relative_power(power: sb.Float32, floor: float) -> sb.Float32:
    """Powers over their mean, plus `floor`, so that neither gain nor silence matters."""
    relative = power.copy()
    _to_relative(relative.reshape(-1), floor)
    return relative


def cepstra(power: sb.Float32, filters: sb.Float32, first: int, last: int) -> sb.Float32:
    """c`first` to c`last` of each frame. c0 is relative to the mean level of all the frames."""
    if power.shape[1] != len(filters):
        raise ValueError(f"the spectrum has {power.shape[1]} bins, and the filters {len(filters)}")
    basis = cosine_basis(filters.shape[1], first, last)
    return _cepstra(read_only(power), read_only(filters), basis)


def with_deltas(vectors: sb.Float32, orders: int = 1, width: int = 5) -> sb.Float32:
    """The vectors, then their slopes over `width` frames, then those slopes' slopes, and so on."""
    if not orders:
        return vectors
    count, size = vectors.shape
    layers = np.empty((count, orders + 1, size), np.float32)
    layer = np.ascontiguousarray(vectors, np.float32)
    layers[:, 0] = layer
    for order in range(1, orders + 1):
        slopes = np.zeros((count, size), np.float32)
        _add_slopes(read_only(layer).reshape(-1), size, width // 2, slopes.reshape(-1))
        layers[:, order] = layer = slopes
    return layers.reshape(count, (orders + 1) * size)


def speech_rows(
    vectors: sb.Float32, times: sb.Float64, speech: sb.Segments, centred: range = range(0)
) -> sb.Features:
    """The rows in the speech, with the columns `centred` less their mean over those rows."""
    if len(times) and len(speech) == 1:
        start, end = speech.bounds[0].tolist()
        if not centred and start <= times[0] and times[-1] < end:
            return sb.Features(vectors, times)
    keep = speech.contains(times)
    rows = vectors.compress(keep, axis=0)
    if len(rows) and centred:
        _centre(rows, centred.start, centred.stop)
    return sb.Features(rows, times[keep])


@kernel
def _filter_energies(power: sb.Float32, filters: sb.Float32) -> tuple[sb.Float32, float]:
    """`energies[block, filter, lane]`, and their sum."""
    bins, bands = filters.shape
    # A filter is 0 outside a few bins.
    low, high = np.full(bands, bins, np.int32), np.zeros(bands, np.int32)
    for index in range(bins):
        for band in range(bands):
            used = filters[index, band] != 0
            low[band] = min(low[band], np.int32(index if used else bins))
            high[band] = max(high[band], np.int32(index + 1 if used else 0))
    energies = np.empty((math.ceil(len(power) / LANES), bands, LANES), np.float32)
    frames, whole = np.empty((1, bins, LANES), np.float32), 0.0
    for block in range(len(energies)):
        fill_blocks(power, block * LANES, frames)
        sums = spread(0.0)
        for band in range(bands):
            energy = spread(0.0)
            for index in range(low[band], high[band]):
                energy = fma(load(frames, (0, index)), filters[np.uintp(index), band], energy)
            store(energies, (block, band), energy)
            sums = sums + energy
        store(frames, (0, 0), sums)
        for lane in range(min(LANES, len(power) - block * LANES)):
            whole += frames[0, 0, lane]
    return energies, whole


@kernel
def _cepstra(power: sb.Float32, filters: sb.Float32, basis: sb.Float32) -> sb.Float32:
    count, (bands, size) = len(power), basis.shape
    energies, whole = _filter_energies(power, filters)
    gain = _gain(whole, count * bands)
    found, columns = np.empty((count, size), np.float32), np.empty((size, LANES), np.float32)
    for block in range(len(energies)):
        for band in range(bands):
            relative = fma(load(energies, (block, band)), gain, _FLOOR)
            store(energies, (block, band), log2(relative) * math.log(2.0))
        for order in range(size):
            coefficient = spread(0.0)
            for band in range(bands):
                coefficient = fma(load(energies, (block, band)), basis[band, order], coefficient)
            store(columns, (order,), coefficient)
        for lane in range(min(LANES, count - block * LANES)):
            for order in range(size):
                found[np.uintp(block * LANES + lane), order] = columns[order, lane]
    return found


@inline_kernel
def _gain(whole: float, count: int) -> np.float32:
    return np.float32(1 / max(whole / max(count, 1), _SMALLEST))


@fast_kernel
def _to_relative(values: sb.Float32, floor: float) -> None:
    level = 0.0
    for index in range(len(values)):
        level += values[index]
    gain = _gain(level, len(values))
    for index in range(len(values)):
        values[index] = values[index] * gain + np.float32(floor)


@fast_kernel
def _add_slopes(values: sb.Float32, size: int, reach: int, slopes: sb.Float32) -> None:
    """Least-squares slopes of flattened rows of `size`, the first and last row being repeated."""
    length = len(values)
    for step in range(1, reach + 1):
        weight = np.float32(3 * step / (reach * (reach + 1) * (2 * reach + 1)))
        gap = min(step * size, length)
        later, earlier, shifted = values[gap:], values[: length - gap], slopes[gap:]
        for index in range(length - gap):
            slopes[index] += weight * later[index]
        for index in range(gap):
            slopes[length - gap + index] += weight * values[length - size + index % size]
            slopes[index] -= weight * values[index % size]
        for index in range(length - gap):
            shifted[index] -= weight * earlier[index]


@fast_kernel
def _centre(rows: sb.Float32, start: int, stop: int) -> None:
    # Whole rows vectorise better than the few columns wanted.
    count, size = rows.shape
    sums, means = np.zeros(size), np.zeros(size, np.float32)
    for row in range(count):
        for column in range(size):
            sums[column] += rows[row, column]
    for column in range(start, min(stop, size)):
        means[column] = sums[column] / count
    for row in range(count):
        for column in range(size):
            rows[row, column] -= means[column]
