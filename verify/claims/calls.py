"""Calls the function of a quantity that an author wrote, so that its common slips give no wrong verdict."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from numbers import Real
from operator import is_, le
from typing import Any

import numpy as np

from verify.base.arrays import copied
from verify.base.errors import InputError
from verify.claims.quantity import Quantity

Function = Callable[..., Any]
_REMEMBERED = 16  # sets of whole numbers that did not wrap
_CLOSE = 1e-6  # two evaluations that differ by less, relatively, differ by rounding


def on_copies(function: Function) -> Function:
    """It may then sort or overwrite its arrays, which other terms read too."""
    return lambda *args: function(*map(copied, args))


def as_numbers(x: Quantity, value: Any) -> Any:
    """What a function returned, unless that is no real number and no array of them."""
    if isinstance(value, int) and abs(value) >= 2**1023:
        return np.inf if value > 0 else -np.inf
    if isinstance(value, Real | np.bool_):
        return value
    try:
        array = np.asarray(value)
        if array.dtype.kind == "c" and not array.imag.any():
            return array.real
        if array.dtype.kind in "biufO":
            array.astype(np.float64)
            return value
    except (ValueError, TypeError):
        pass
    raise InputError(f"the quantity {x.name} returned {value!r:.60}. Return real numbers.")


class WithoutWrapping:
    """NumPy's integers wrap in silence, as in 2**S. So a function of whole numbers is also given Python's
    integers, and floats, and its answer to those counts where it differs. That is spared where it has agreed
    on larger numbers, and never differed.
    """

    def __init__(self, function: Function):
        self.function, self.wrapped = function, False
        self._safe: list[list[int]] = []

    def __call__(self, *args: Any) -> Any:
        sizes = [n for x in args if _is_whole(x) for n in (x.size, int(abs(x).max(initial=0)))]
        if not sizes:
            return self.function(*args)
        try:
            value = self.function(*args)
        except (ValueError, OverflowError):  # such as 2**-S
            return self.function(*map(_unbounded, args))
        if not self.wrapped and any(all(map(le, sizes, safe)) for safe in self._safe):
            return value
        for widen in (_unbounded, _floating):
            if all(map(is_, wider := [widen(x) for x in args], args)):
                continue
            with suppress(Exception):  # it is not written for such numbers
                if _differ(value, other := self.function(*wider)):
                    self.wrapped = True
                    return other
                if not isinstance(other, np.ndarray | np.generic):  # NumPy had no part in it
                    break
        self._safe = [sizes, *(safe for safe in self._safe[:_REMEMBERED] if not all(map(le, safe, sizes)))]
        return value


def _is_whole(x: Any) -> bool:
    return isinstance(x, np.ndarray | np.generic) and x.dtype.kind == "i"


def _unbounded(x: Any) -> Any:
    return int(x) if _is_whole(x) and np.ndim(x) == 0 and abs(x) <= 10**6 else x  # 2**x must fit in memory


def _floating(x: Any) -> Any:
    return x.astype(np.float64) if _is_whole(x) else x


def _differ(a: Any, b: Any) -> bool:
    if isinstance(b, int):
        return bool(a != b) if abs(b) < 2**63 else True
    if np.array_equal(a, b):
        return False
    a, b = np.asarray(a, dtype=np.float64), np.asarray(b, dtype=np.float64)
    return a.shape != b.shape or not np.allclose(a, b, _CLOSE, 0, equal_nan=True)


def episode_by_episode(x: Quantity, function: Function, varying: Sequence[int]) -> Function:
    """A function with no `memory` must not look from one episode to another, as `cumsum` does: its values
    would depend on where the blocks of a run begin. So it is also given the two halves of the first block,
    and of ever fewer of the later ones. The result takes the block's episodes as a first argument.
    """
    axis = (x.layout or ()).index("episode")

    def call(k: Any, *args: Any) -> Any:
        value, block = function(*args), k[0] // len(k)
        if len(k) < 2 or block & (block - 1) or np.shape(value)[axis : axis + 1] != (len(k),):
            return value
        for half in (slice(len(k) // 2), slice(len(k) // 2, None)):
            alone = function(*(arg[half] if i in varying else arg for i, arg in enumerate(args)))
            within = np.asarray(value, dtype=np.float64)[(slice(None),) * axis + (half,)]
            size = np.max(abs(within), where=np.isfinite(within), initial=1)
            if np.shape(alone) != within.shape or not np.allclose(alone, within, 0, _CLOSE * size, True):
                raise InputError(
                    f"the quantity {x.name} looks from one episode to another, or draws at random. A run "
                    "arrives in blocks of episodes, so its values would be wrong. Use running_sum, "
                    "running_max or previous, or carry its state in a parameter `memory`."
                )
        return value

    return call
