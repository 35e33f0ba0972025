"""What the classifiers that learn one model from each speaker's own vectors have in common."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

import speakerbench as sb

T = TypeVar("T")
_MOST_NAMED = 5


def fit_each(
    training: sb.Training,
    size: int,
    vectors_each: int,
    parts: str,
    fit: Callable[[sb.Float32, int, np.random.Generator], T],
) -> list[T]:
    """Fit each model with `size` parts, or with as many as have `vectors_each` vectors.

    A model's randomness owes nothing to its position or to who else is enrolled. It is seeded by
    the number of its vectors, not their bits, which another processor would round differently.
    """
    draw = int(training.rng.integers(2**63))
    fitted, reduced = [], {}
    for model, vectors in zip(training.models, training.vectors_by_model(), strict=True):
        afforded = affordable(size, len(vectors), vectors_each)
        fitted.append(fit(vectors, afforded, np.random.default_rng([draw, len(vectors)])))
        if afforded < size:
            reduced[model] = afforded
    if reduced:
        fewest = sorted(reduced, key=reduced.__getitem__)[:_MOST_NAMED]
        named = ", ".join(f"{model} has {reduced[model]}" for model in fewest)
        training.note(
            f"Too few vectors for {size} {parts}: {len(reduced)} of {len(fitted)} models have "
            f"fewer ({named}{', ...' if len(reduced) > _MOST_NAMED else ''})."
        )
    return fitted


def affordable(size: int, vectors: int, vectors_each: int) -> int:
    return max(1, min(size, vectors // vectors_each))
