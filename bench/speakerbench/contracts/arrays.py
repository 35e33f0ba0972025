"""Names for the arrays and units in the contracts."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Seconds: TypeAlias = float
Float32: TypeAlias = NDArray[np.float32]
Float64: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]


def read_only(values: ArrayLike, dtype: DTypeLike) -> NDArray[Any]:
    """A contiguous view that cannot be written through, so that methods can share one array."""
    view = np.asarray(values, dtype, order="C").view()
    view.setflags(write=False)
    return view
