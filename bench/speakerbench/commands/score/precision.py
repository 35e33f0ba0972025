"""Scores as 32-bit floats, with no tie that they did not have."""

import numpy as np

from speakerbench.contracts.arrays import Float32, Float64

_LARGEST = float(np.finfo(np.float32).max)
# Subnormal numbers are passed over: a library may set the processor to read them as zero.
_SUBNORMALS = 2**23 - 1
_LAST_STEP = int(np.float32(_LARGEST).view(np.int32)) - _SUBNORMALS


def narrowed(scores: Float64) -> tuple[Float32, int]:
    """Also how many were moved, by the fewest steps up that keep them apart and in order."""
    result = _rounded(scores)
    ordered = np.sort(scores)
    rises, rounded = ordered[1:] > ordered[:-1], _rounded(ordered)
    del ordered
    if not (rises & (rounded[1:] == rounded[:-1])).any():
        return result, 0
    rank = np.append(np.int32(0), rises.cumsum(dtype=np.int32))
    failed = int(rounded.searchsorted(np.float32(-np.inf), "right"))
    finite, rank = rounded[failed:], rank[failed:] - rank[failed]
    steps = (np.abs(finite).view(np.int32) - np.int32(_SUBNORMALS)).clip(min=0).astype(np.int64)
    np.negative(steps, out=steps, where=finite < 0)
    steps -= rank
    np.maximum.accumulate(steps, out=steps)
    steps.clip(max=_LAST_STEP - int(rank[-1]), out=steps)
    steps += rank
    apart = (np.abs(steps).astype(np.int32) + np.int32(_SUBNORMALS) * (steps != 0)).view(np.float32)
    np.negative(apart, out=apart, where=steps < 0)
    del steps, rank
    moved = int(np.count_nonzero(apart != finite))
    result[scores.argsort()[failed:]] = apart
    return result, moved


def moved_note(moved: int) -> str:
    return (
        f"Some scores differ by less than 32-bit floats can show. {moved:,} were moved just enough "
        "to keep their order."
    )


def _rounded(scores: Float64) -> Float32:
    with np.errstate(over="ignore", under="ignore"):
        rounded = scores.astype(np.float32)
    rounded.clip(-_LARGEST, _LARGEST, out=rounded, where=np.isfinite(scores))
    rounded[np.abs(rounded) < np.finfo(np.float32).smallest_normal] = 0
    return rounded
