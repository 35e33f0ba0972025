"""Kernels for diagonal Gaussians, with frames side by side in SIMD lanes.

`blocks[block, dimension, lane]` holds the frames, and `present[block, lane]` is 0 for padding.
A component's log₂ density is `constants[model, component]` minus the sum over dimensions of
`(x·scale + shift)²`, where `terms[model, component, dimension]` is `(scale, shift)`. That takes as
many multiplications as a matrix product on `[x, x², 1]`, and loses no digits to cancellation.
Components go `TILE` at a time, so their number is padded with ones of no weight.
"""

import math

import numpy as np

import speakerbench as sb
from speakerbench_plugins.kernels.jit import inline_kernel, inner_kernel, kernel
from speakerbench_plugins.kernels.simd import (
    LANES,
    Lanes,
    exp2,
    fma,
    load,
    log2,
    maximum,
    minimum,
    spread,
    store,
    total,
)

TILE = 4
NO_WEIGHT = -1e30
_LN2 = math.log(2)


@kernel
def standardise(
    blocks: sb.Float32, present: sb.Float32, means: sb.Float64, deviations: sb.Float64
) -> None:
    """Bring each dimension to mean 0 and deviation 1, or to 0 where it is constant."""
    count = 0.0
    for block in range(len(blocks)):
        count += total(load(present, (block,)))
    for i in range(blocks.shape[1]):
        # Sums about one of the values are exact for a constant.
        origin, offset, variance = blocks[0, i, 0], 0.0, 0.0
        for block in range(len(blocks)):
            offset += total((load(blocks, (block, i)) - origin) * load(present, (block,)))
        mean = np.float32(origin + offset / count)
        for block in range(len(blocks)):
            centred = load(blocks, (block, i)) - mean
            variance += total(centred * centred * load(present, (block,)))
        means[i], deviations[i] = mean, math.sqrt(variance / count)
        gain = 1 / deviations[i] if variance else 0.0
        for block in range(len(blocks)):
            store(blocks, (block, i), (load(blocks, (block, i)) - mean) * gain)


@kernel
def fill_terms(
    weights: sb.Float64,
    means: sb.Float64,
    variances: sb.Float64,
    terms: sb.Float32,
    constants: sb.Float32,
) -> None:
    """Write one mixture's `terms` and `constants`."""
    for component in range(len(weights)):
        constant = math.log(weights[component])
        for dimension in range(means.shape[1]):
            variance = variances[component, dimension]
            scale = np.float32(math.sqrt(0.5 / _LN2 / variance))
            terms[component, dimension, 0] = scale
            terms[component, dimension, 1] = -means[component, dimension] * scale
            constant -= 0.5 * math.log(2 * math.pi * variance)
        constants[component] = max(constant / _LN2, NO_WEIGHT)


@inline_kernel
def _distances(
    blocks: sb.Float32, block: int, terms: sb.Float32, model: int | np.intp, first: int
) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """The squared, scaled distances from one block of frames to one tile of components."""
    a = b = c = d = spread(0.0)
    k = np.uintp(first)
    for i in range(blocks.shape[1]):
        x = load(blocks, (block, i))
        p = fma(x, terms[model, k, i, 0], terms[model, k, i, 1])
        q = fma(x, terms[model, k + np.uintp(1), i, 0], terms[model, k + np.uintp(1), i, 1])
        r = fma(x, terms[model, k + np.uintp(2), i, 0], terms[model, k + np.uintp(2), i, 1])
        s = fma(x, terms[model, k + np.uintp(3), i, 0], terms[model, k + np.uintp(3), i, 1])
        a, b, c, d = fma(p, p, a), fma(q, q, b), fma(r, r, c), fma(s, s, d)
    return a, b, c, d


@inline_kernel
def _log_densities(
    blocks: sb.Float32,
    block: int,
    terms: sb.Float32,
    constants: sb.Float32,
    model: int | np.intp,
    out: sb.Float32,
    slot: int | np.intp,
) -> Lanes:
    """Write each component's log₂ density to `out[slot]`, and return the greatest."""
    peak = spread(-math.inf)
    for first in range(0, terms.shape[1], TILE):
        distances = _distances(blocks, block, terms, model, first)
        for offset in range(TILE):
            density = constants[model, first + offset] - distances[offset]
            store(out, (slot, first + offset), density)
            peak = maximum(peak, density)
    return peak


@kernel
def sum_log_likelihoods(
    blocks: sb.Float32,
    present: sb.Float32,
    terms: sb.Float32,
    constants: sb.Float32,
    models: sb.Indices,
    best_only: bool,
    densities: sb.Float32,
    sums: sb.Float64,
) -> None:
    """Add the frames' log-likelihood under each of `models`, or its best component, to `sums`."""
    for position in range(len(models)):
        model = models[position]
        if not 0 <= model < len(terms):
            raise IndexError("the bank has no model of that number")
        for block in range(len(blocks)):
            level = _log_densities(blocks, block, terms, constants, model, densities, np.intp(0))
            if not best_only:
                mass = spread(0.0)
                for component in range(terms.shape[1]):
                    mass = mass + exp2(load(densities, (0, component)) - level)
                level = level + log2(mass)
            sums[position] += _LN2 * total(level * load(present, (block,)))


@inner_kernel
def _add_moments(
    blocks: sb.Float32, start: int, stop: int, shares: sb.Float32, k: int, moments: sb.Float64
) -> None:
    """Add one tile's weighted sums of x and x² to `moments[0]` and `moments[1]`."""
    for i in range(blocks.shape[1]):
        a = b = c = d = aa = bb = cc = dd = spread(0.0)
        for slot in range(stop - start):
            x = load(blocks, (start + slot, i))
            xx = x * x
            p, q = load(shares, (slot, k)), load(shares, (slot, k + 1))
            r, s = load(shares, (slot, k + 2)), load(shares, (slot, k + 3))
            a, b, c, d = fma(p, x, a), fma(q, x, b), fma(r, x, c), fma(s, x, d)
            aa, bb, cc, dd = fma(p, xx, aa), fma(q, xx, bb), fma(r, xx, cc), fma(s, xx, dd)
        sums = total(a), total(b), total(c), total(d)
        squares = total(aa), total(bb), total(cc), total(dd)
        for offset in range(TILE):
            moments[0, np.uintp(k + offset), i] += sums[offset]
            moments[1, np.uintp(k + offset), i] += squares[offset]


@kernel
def accumulate(
    blocks: sb.Float32,
    present: sb.Float32,
    terms: sb.Float32,
    constants: sb.Float32,
    sharpness: float,
    shares: sb.Float32,
    counts: sb.Float64,
    moments: sb.Float64,
) -> float:
    """EM's expectation step. Returns the frames' log-likelihood.

    `counts` and `moments` start at 0, and end as each component's share, means and variances.
    A `sharpness` of 1 shares each frame by its posteriors. A huge one gives it to the nearest
    component, which is a step of k-means.
    """
    components, likelihood = terms.shape[1], 0.0
    for start in range(0, len(blocks), len(shares)):
        stop = min(start + len(shares), len(blocks))
        for slot in range(stop - start):
            peak = _log_densities(blocks, start + slot, terms, constants, np.intp(0), shares, slot)
            mass, real = spread(0.0), load(present, (start + slot,))
            for k in range(components):
                share = exp2((load(shares, (slot, k)) - peak) * sharpness)
                store(shares, (slot, k), share)
                mass = mass + share
            likelihood += _LN2 * total((peak + log2(mass) / sharpness) * real)
            inverse = real / mass
            for k in range(components):
                store(shares, (slot, k), load(shares, (slot, k)) * inverse)
        for k in range(components):
            count = spread(0.0)
            for slot in range(stop - start):
                count = count + load(shares, (slot, k))
            counts[k] += total(count)
        for k in range(0, components, TILE):
            _add_moments(blocks, start, stop, shares, k, moments)
    # No share is quite 0, so a component that wins no frame takes the moments of them all.
    for k in range(components):
        for i in range(blocks.shape[1]):
            moments[0, k, i] = mean = moments[0, k, i] / counts[k]
            moments[1, k, i] = moments[1, k, i] / counts[k] - mean * mean
    return likelihood


def choose_seeds(
    blocks: sb.Float32, present: sb.Float32, scales: sb.Float64, draws: sb.Float64
) -> sb.Float64:
    """Greedy k-means++: of `TILE` frames drawn by squared distance, keep the most helpful."""
    # One row for each candidate, and a last for the distances to the seeds so far.
    nearest = np.tile(present, (TILE + 1, 1, 1))
    potentials = nearest.sum(axis=2, dtype=np.float64)
    terms = np.empty((1, TILE, len(scales), 2), np.float32)
    terms[..., 0] = scales
    candidates, seeds = np.empty(TILE, np.intp), np.empty(len(draws), np.intp)
    _choose_seeds(blocks, present, scales, draws, nearest, potentials, terms, candidates, seeds)
    return np.asarray(blocks[seeds // LANES, :, seeds % LANES], np.float64)


@kernel
def _choose_seeds(
    blocks: sb.Float32,
    present: sb.Float32,
    scales: sb.Float64,
    draws: sb.Float64,
    nearest: sb.Float32,
    potentials: sb.Float64,
    terms: sb.Float32,
    candidates: sb.Indices,
    seeds: sb.Indices,
) -> None:
    least = 0.0
    for block in range(len(blocks)):
        least += potentials[TILE, block]
    for seed in range(len(seeds)):
        for candidate in range(TILE):
            block, lane, rest = 0, 0, draws[seed, candidate] * least
            while block < len(blocks) - 1 and rest >= potentials[TILE, block]:
                rest -= potentials[TILE, block]
                block += 1
            while lane < LANES - 1 and rest >= nearest[TILE, block, lane]:
                rest -= nearest[TILE, block, lane]
                lane += 1
            candidates[candidate] = block * LANES + lane
            for i in range(len(scales)):
                terms[0, candidate, i, 1] = -scales[i] * blocks[block, i, lane]
        for block in range(len(blocks)):
            distances = _distances(blocks, block, terms, 0, 0)
            for candidate in range(TILE):
                distance = distances[candidate] * load(present, (block,))
                if seed:
                    distance = minimum(distance, load(nearest, (TILE, block)))
                store(nearest, (candidate, block), distance)
                potentials[candidate, block] = total(distance)
        best, least = 0, math.inf
        for candidate in range(TILE):
            potential = 0.0
            for block in range(len(blocks)):
                potential += potentials[candidate, block]
            if potential < least:
                best, least = candidate, potential
        seeds[seed] = candidates[best]
        for block in range(len(blocks)):
            store(nearest, (TILE, block), load(nearest, (best, block)))
            potentials[TILE, block] = potentials[best, block]
