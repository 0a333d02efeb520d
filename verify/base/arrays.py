"""Names for the array types that the package passes around, and how large tables are laid in memory."""

import math
import mmap
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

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


def lazy_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Aligned zeros, of which only the pages that are written take memory. NumPy's would take huge pages."""
    count = math.prod(shape)
    try:
        pages = mmap.mmap(-1, max(1, size := count * np.dtype(dtype).itemsize), access=mmap.ACCESS_COPY)
    except OSError:
        raise MemoryError(f"a table of {size / 2**30:.0f} GiB does not fit in this machine") from None
    return np.frombuffer(pages, dtype, count).reshape(shape)
