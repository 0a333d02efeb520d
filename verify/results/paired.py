"""Whether paired runs got worse: an exact sign test on the pairs that changed materially.

Where the two runs of a pair are exchangeable, it is as likely to get better as worse, whatever their
distribution. Independent runs with one distribution are. So are two on the same instance and noise that
differ only by independent random draws, but not two that each break ties in a fixed order of their own.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Self

_FLOOR = 0.01  # a smaller difference is never material
_MAJORITY = 3  # with very many runs, a small shift in wide noise is significant, and still not material


@dataclass(frozen=True)
class Shift:
    """The pairs (before, after) that went up and down. A run with nothing live has infinite slack."""

    up: list[tuple[float, float]]
    down: list[tuple[float, float]]
    runs: int

    @classmethod
    def of(cls, before: Sequence[float | None], after: Sequence[float | None], margin: float) -> Self:
        def above(a: float, b: float) -> bool:
            return a > b + margin * abs(b) + _FLOOR

        return cls._by(above, before, after)

    @classmethod
    def across(cls, before: Sequence[float | None], after: Sequence[float | None], cut: float) -> Self:
        """Only a pair with one run on each side of `cut` has changed."""
        return cls._by(lambda a, b: a > cut >= b, before, after)

    @classmethod
    def _by(
        cls,
        above: Callable[[float, float], bool],
        before: Sequence[float | None],
        after: Sequence[float | None],
    ) -> Self:
        old, new = ([math.inf if x is None else x for x in series] for series in (before, after))
        pairs = list(zip(old, new, strict=True))
        return cls([p for p in pairs if above(p[1], p[0])], [p for p in pairs if above(*p)], len(pairs))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        up, down = [p for x in parts for p in x.up], [p for x in parts for p in x.down]
        return cls(up, down, sum(x.runs for x in parts))

    def reversed(self) -> Self:
        return type(self)(self.down, self.up, self.runs)

    @property
    def changed(self) -> int:
        return len(self.up) + len(self.down)

    @property
    def p_value(self) -> float:
        ways: int = 2**self.changed
        return sum(math.comb(self.changed, i) for i in range(len(self.down) + 1)) / ways

    def rose(self, level: float) -> bool:
        return len(self.up) > _MAJORITY * len(self.down) and self.p_value <= level

    @property
    def medians(self) -> tuple[float, float]:
        """Before and after, over the pairs that went up."""
        return median(pair[0] for pair in self.up), median(pair[1] for pair in self.up)


def level(shifts: Sequence[Shift], budget: float) -> float:
    """The level for each test at which all together raise a false alarm with probability at most `budget`.

    It is Bonferroni's, over only the tests that have enough changed pairs to reach it (Tarone's rule).
    """
    tests = 1
    while sum(0.5**shift.changed <= budget / tests for shift in shifts) > tests:
        tests += 1
    return budget / tests
