"""The global random generators of Python, numpy and torch, which a plugin may draw from."""
# ruff: noqa: NPY002

import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from speakerbench.cache.keys import key_of


def seed_globals(*parts: str | int) -> None:
    seed = int(key_of(*parts)[-8:], 16)
    random.seed(seed)
    np.random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.manual_seed(seed)


def were_drawn_from(*parts: str | int) -> bool:
    """Since they were seeded with these parts."""

    def next_draws() -> tuple[float, ...]:
        torch = sys.modules.get("torch")
        return random.random(), np.random.random(), float(torch.rand(())) if torch else 0.0

    drawn = next_draws()
    seed_globals(*parts)
    return drawn != next_draws()


@contextmanager
def globals_restored() -> Iterator[None]:
    torch = sys.modules.get("torch")
    states = random.getstate(), np.random.get_state(), torch and torch.get_rng_state()
    try:
        yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])
        if torch:
            torch.set_rng_state(states[2])


@contextmanager
def fixed_globals(*parts: str) -> Iterator[None]:
    """For loading a plugin: weights that it draws then are the same in every run and worker."""
    with globals_restored():
        seed_globals("loading", *parts)
        yield
