"""An utterance as the mean activity of a small network that names the speaker of each frame.

The idea is the d-vector of Variani, Lei, McDermott, Lopez Moreno and Gonzalez-Dominguez, "Deep
Neural Networks for Small Footprint Text-Dependent Speaker Verification", 2014.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

import speakerbench as sb
from speakerbench_plugins.kernels.jit import fast_kernel
from speakerbench_plugins.robust.augmented_features import AugmentedFeatures

_BATCH = 512
_FEWEST_STEPS, _MOST_EPOCHS = 20, 2
_LEARNING_RATE, _WEIGHT_DECAY, _WARM_UP_SHARE = 4e-3, 0.05, 0.07
_INPUT_NOISE = 0.25
_SHRINKAGE = 0.15
_BLOCK_ROWS = 4096


@dataclass(frozen=True, eq=False)
class Layer:
    weights: sb.Float32
    biases: sb.Float32

    def linear(self, inputs: sb.Float32) -> sb.Float32:
        outputs = inputs @ self.weights
        outputs += self.biases
        return outputs


@dataclass(frozen=True, eq=False)
class FrameNetwork:
    """Hidden layers, and the map that whitens their pooled activity within speakers."""

    layers: tuple[Layer, ...]
    centre: sb.Float32
    whitening: sb.Float32

    def embed(self, vectors: sb.Float32) -> sb.Float32:
        return (_pooled(self.layers, vectors) - self.centre) @ self.whitening


def learn_network(
    augmented: AugmentedFeatures, width: int, steps: int, whiten: bool, rng: np.random.Generator
) -> tuple[FrameNetwork, sb.Float32]:
    """The embedding, and each enrolled speaker in it."""
    layers = _trained(augmented, width, steps, rng)[:-1]
    means, scatter = [], np.zeros((2 * width, 2 * width))
    for own in augmented.by_speaker()[: augmented.enrolled]:
        # Neighbouring frames overlap, so every other one says nearly as much.
        pooled = np.array([_pooled(layers, augmented[version][::2]) for version in own])
        means.append(pooled.mean(axis=0))
        pooled -= means[-1]
        scatter += pooled.T @ pooled
    whitening = np.eye(2 * width)
    if whiten and (variance := np.trace(scatter) / len(scatter)):
        lower = np.linalg.cholesky(scatter / variance + _SHRINKAGE * whitening)
        whitening = np.linalg.inv(lower).T
    network = FrameNetwork(
        layers, np.mean(means, axis=0), np.ascontiguousarray(whitening, np.float32)
    )
    return network, (np.array(means) - network.centre) @ network.whitening


def gradients(layers: tuple[Layer, ...], inputs: sb.Float32, labels: sb.Indices) -> list[Layer]:
    """The gradients of the summed cross-entropy, in the layers' own shapes."""
    seen = [inputs, *_activity(layers[:-1], inputs)]
    logits = layers[-1].linear(seen[-1])
    logits -= logits.max(axis=1, keepdims=True)
    # The floor keeps denormal numbers, which are slow, out of the products.
    errors = np.exp(logits.clip(-30, out=logits))
    errors /= errors.sum(axis=1, keepdims=True)
    errors[np.arange(len(labels)), labels] -= 1
    slopes = []
    for layer, below in zip(layers[::-1], seen[::-1], strict=True):
        slopes.append(Layer(below.T @ errors, errors.sum(axis=0)))
        if below is not inputs:
            errors = errors @ layer.weights.T
            errors *= below > 0
    return slopes[::-1]


def _trained(
    augmented: AugmentedFeatures, width: int, steps: int, rng: np.random.Generator
) -> tuple[Layer, ...]:
    """AdamW on batches in which each enrolled speaker is as likely as any other."""
    columns = augmented.rows.shape[1]
    layers = tuple(
        Layer(rng.standard_normal(shape, np.float32) / math.sqrt(shape[0]), np.zeros(shape[1], "f"))
        for shape in pairwise((columns, width, width, augmented.enrolled))
    )
    values = _flat(layers)
    moments = [np.zeros((2, len(array)), np.float32) for array in values]
    firsts = augmented.edges[augmented.speakers.searchsorted(np.arange(augmented.enrolled + 1))]
    steps = min(steps, max(_FEWEST_STEPS, _MOST_EPOCHS * int(firsts[-1]) // _BATCH))
    batch = min(_BATCH, int(firsts[-1]))
    jitter = _jitter(augmented, min(steps, 40) * batch, rng)
    for step in range(steps):
        labels = rng.integers(augmented.enrolled, size=batch)
        inputs = augmented.rows[rng.integers(firsts[labels], firsts[labels + 1])]
        start = rng.integers(len(jitter) - batch + 1)
        inputs += jitter[start : start + batch]
        rate = _LEARNING_RATE * min(1, (step + 1) / (_WARM_UP_SHARE * steps)) * (1 - step / steps)
        slopes = _flat(gradients(layers, inputs, labels))
        for array, slope, (mean, square) in zip(values, slopes, moments, strict=True):
            _adam_step(array, slope, mean, square, rate)
    return layers


def _jitter(augmented: AugmentedFeatures, count: int, rng: np.random.Generator) -> sb.Float32:
    """Rows to add to inputs: noise, and the shift of some copy from the mean of its piece's copies.

    Each frame is thus seen in the sessions and noises of all the copies, not only its own.
    """
    shifts = np.array([augmented[version].mean(axis=0) for version in range(len(augmented))])
    for of_one_piece in np.split(shifts, np.flatnonzero(np.diff(augmented.pieces)) + 1):
        of_one_piece -= of_one_piece.mean(axis=0)
    noise = rng.standard_normal((count, shifts.shape[1]), np.float32)
    return np.asarray(_INPUT_NOISE * noise + rng.choice(shifts, count), np.float32)


def _activity(layers: tuple[Layer, ...], inputs: sb.Float32) -> list[sb.Float32]:
    outputs = []
    for layer in layers:
        inputs = layer.linear(inputs)
        outputs.append(np.maximum(inputs, 0, out=inputs))
    return outputs


def _pooled(layers: tuple[Layer, ...], vectors: sb.Float32) -> sb.Float32:
    """The square root of each unit's mean, which evens out their variances."""
    sums = [
        np.concatenate([part.sum(axis=0) for part in _activity(layers, vectors[start:stop])])
        for start, stop in pairwise(range(0, len(vectors) + _BLOCK_ROWS, _BLOCK_ROWS))
    ]
    return np.asarray(np.sqrt(np.sum(sums, axis=0) / len(vectors)), np.float32)


def _flat(layers: Sequence[Layer]) -> list[sb.Float32]:
    return [array.reshape(-1) for layer in layers for array in (layer.weights, layer.biases)]


@fast_kernel
def _adam_step(
    values: sb.Float32, slopes: sb.Float32, means: sb.Float32, squares: sb.Float32, rate: float
) -> None:
    single = np.float32
    for i in range(len(values)):
        # The small terms keep a dead unit's moments from decaying into denormal numbers.
        means[i] = single(0.9) * means[i] + single(0.1) * slopes[i] + single(1e-20)
        squares[i] = single(0.99) * squares[i] + single(0.01) * slopes[i] ** 2 + single(1e-12)
        change = means[i] / np.sqrt(squares[i]) + single(_WEIGHT_DECAY) * values[i]
        values[i] -= single(rate) * change
