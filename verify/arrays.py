"""Names for the array types that the package passes around, and how a model is laid in memory."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Bools: TypeAlias = NDArray[np.bool_]


def aligned(x: Array) -> Floats:
    """A flat float64 copy that starts on a cache line, so that fewer loads straddle two."""
    room = np.empty(x.size + 7)
    start = -room.ctypes.data % 64 // 8
    room[start : start + x.size] = x.ravel()
    return room[start : start + x.size]
