"""From a power spectrum to cepstra, their deltas, and the rows that hold speech."""

from functools import cache

import numpy as np

import speakerbench as sb

_FLOOR = 1e-10
_SMALLEST = 1e-30


@cache
def triangular_filters(
    bins: int, bin_hz: float, filters: int, low_hz: float, high_hz: float
) -> sb.Float32:
    """`weights[bin, filter]`: triangles of height 1, evenly spaced in HTK's mels."""
    corners = np.geomspace(700 + low_hz, 700 + high_hz, filters + 2) - 700
    frequencies = np.arange(bins)[:, None] * bin_hz
    rising = (frequencies - corners[:-2]) / np.diff(corners)[:-1]
    falling = (corners[2:] - frequencies) / np.diff(corners)[1:]
    return np.asarray(np.maximum(0, np.minimum(rising, falling)), np.float32)


@cache
def cosine_basis(filters: int, first: int, last: int) -> sb.Float32:
    """`basis[filter, coefficient]` of the orthonormal DCT-II, from c`first` to c`last`."""
    orders = np.arange(first, last + 1)
    basis = np.cos(np.pi / filters * np.outer(np.arange(filters) + 0.5, orders))
    return np.asarray(basis * np.sqrt(np.where(orders, 2, 1) / filters), np.float32)


def relative_power(power: sb.Float32, floor: float) -> sb.Float32:
    """Powers over their mean, plus `floor`, so that neither gain nor silence matters."""
    mean = float(power.sum()) / max(1, power.size)
    relative = power * np.float32(1 / max(mean, _SMALLEST))
    relative += floor
    return relative


def relative_log(energies: sb.Float32) -> sb.Float32:
    """The natural log of energies over their mean, floored 100 dB below it."""
    return np.log(relative_power(energies, _FLOOR))


def cepstra(power: sb.Float32, filters: sb.Float32, first: int, last: int) -> sb.Float32:
    """c`first` to c`last` of each frame. c0 is relative to the mean level of all the frames."""
    return relative_log(power @ filters) @ cosine_basis(filters.shape[1], first, last)


def with_deltas(vectors: sb.Float32, orders: int = 1, width: int = 5) -> sb.Float32:
    """The vectors, then their slopes over `width` frames, then those slopes' slopes, and so on."""
    layers = [vectors]
    for _ in range(orders):
        layers.append(_slopes(layers[-1], width // 2))
    return np.concatenate(layers, axis=1, dtype=np.float32)


def speech_rows(
    vectors: sb.Float32, times: sb.Float64, speech: sb.Segments, centred: range = range(0)
) -> sb.Features:
    """The rows in the speech, with the columns `centred` minus their mean over those rows."""
    keep = speech.contains(times)
    rows = vectors.compress(keep, axis=0)
    if len(rows) and centred:
        # Whole rows, as NumPy is several times slower on a part of each.
        means = np.ones(len(rows)) @ rows.astype(np.float64) / len(rows)
        means[: centred.start] = means[centred.stop :] = 0
        rows -= means.astype(np.float32)
    return sb.Features(rows, times[keep])


def _slopes(vectors: sb.Float32, reach: int) -> sb.Float32:
    """By least squares over `reach` rows on each side, the first and last row being repeated."""
    padded = np.concatenate([vectors[:1]] * reach + [vectors] + [vectors[-1:]] * reach)
    slopes, count = np.zeros_like(vectors), len(vectors)
    for step in range(1, reach + 1):
        weight = 3 * step / (reach * (reach + 1) * (2 * reach + 1))
        slopes += weight * (padded[reach + step :][:count] - padded[reach - step :][:count])
    return slopes
