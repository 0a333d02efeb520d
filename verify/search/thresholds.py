"""Where a refuted lemma starts to fail: for each number among its inputs, how far the violations reach.

A search that finds nothing beyond an edge may just be weak. So an edge counts only if searches from scratch
find a violation each time just inside it, and never just beyond. How near they can come gives its digits.
"""

from collections.abc import Sequence
from contextlib import suppress

from verify.claims.inputs import EmptyRangeError, Point
from verify.claims.terms import Term
from verify.search import candidates
from verify.search.attack import Attempt
from verify.search.budget import Budget
from verify.search.domains import numbers
from verify.search.inputs import InputSearch, work

_WORK = 30_000
_ROUNDS = 12
_CLOSE = 1e-4  # a search just beyond an edge is this far from it, relatively
_DIGITS = (3, 6)
_REPEATS = 3  # of a search on each side of an edge


def thresholds(search: InputSearch, failing: Sequence[Attempt]) -> list[str]:
    """One sentence for each end of a range that the violations do not reach. Real numbers come first."""
    domain, budget = search.domain, Budget(_WORK, 0.6 * search.budget.seconds, search.budget.show)
    own, known = InputSearch(search.examiner, budget), [x.point for x in reversed(failing)]
    edges: list[_Edge] = []
    with budget.phase(1):
        for name, key in sorted(numbers(domain).items(), key=lambda pair: domain.ranges[pair[1]].whole):
            for direction in (1, -1):
                edge = _Edge(own, name, key, direction, known)
                if edge.locate():
                    edges.append(edge)
    search.budget.cut_short |= budget.cut_short
    return [edge.sentence() for edge in edges if not edge.overtaken()]


class _Edge:
    """Bisects with the other inputs held, then lets a search move them from just beyond, and so on.

    `known` holds the points at which the lemma fails, and gains those that are found here.
    """

    def __init__(self, search: InputSearch, name: str, key: Term, direction: int, known: list[Point]):
        self.search, self.name, self.key, self.direction, self.known = search, name, key, direction, known
        self.point = self._furthest()
        self.extent = search.domain.extent(key, self.point)
        self.whole = search.domain.ranges[key].whole
        self.end = self.extent.high if direction > 0 else self.extent.low
        self.digits = 0  # to which it is confirmed

    @property
    def value(self) -> float:
        return float(self.point[self.key])

    def locate(self) -> bool:
        """Whether the violations that can be found stop before the end of the range."""
        if self.value == self.end or self._moved_to(self.end):
            return False
        safe = self.end
        for _ in range(_ROUNDS):
            self._bisect(safe)
            if not self._moved_to(self.value + self._step(_CLOSE)):
                self.digits = self._confirmed_digits()
                if not self.overtaken():
                    break
                self.point, self.digits = self._furthest(), 0
            if self.direction * (safe - self.value) <= 0:
                safe = self.end
            if not self._moved_to(middle := self._between(self.value, safe)):
                safe = middle
        return self.value != self.end

    def overtaken(self) -> bool:
        """Whether a violation is known that lies further out, by more than its last digit."""
        gap = float(self._furthest()[self.key]) - self.value
        return abs(gap) >= abs(self._step(10.0 ** -(self.digits or _DIGITS[0])))

    def sentence(self) -> str:
        reach, beyond = ("up to", "above") if self.direction > 0 else ("down to", "below")
        value = f"{self.value:.0f}" if self.whole else f"{self.value:.{self.digits or _DIGITS[0]}g}"
        if self.digits:
            return f"it fails {reach} {self.name} = {value}, and no violation was found {beyond}"
        return f"it fails at {self.name} = {value}, and the search cannot tell whether it does {beyond}"

    def _furthest(self) -> Point:
        return max(self.known, key=lambda point: self.direction * point[self.key])

    def _step(self, relative: float) -> float:
        return self.direction * (1 if self.whole else relative * (abs(self.value) or relative))

    def _confirmed_digits(self) -> int:
        confirmed = 0
        for digits in _DIGITS[:1] if self.whole else _DIGITS:
            step = self._step(10.0**-digits)
            inside = self.value if self.whole else self.value - step
            if not all(self._violation(inside, None) for _ in range(_REPEATS)):
                break
            if any(self._violation(self.value + step, None) for _ in range(_REPEATS)):
                break
            confirmed = digits
        return confirmed

    def _between(self, a: float, b: float) -> float:
        shares = candidates.share(self.extent, a), candidates.share(self.extent, b)
        middle = float(candidates.spread(self.extent, sum(shares) / 2))
        middle = middle if min(a, b) + self.whole <= middle <= max(a, b) - self.whole else (a + b) / 2
        return round(middle) if self.whole else middle

    def _bisect(self, safe: float) -> None:
        for _ in range(60):
            middle = self._between(self.value, safe)
            if middle in (self.value, safe) or abs(safe - self.value) < 1e-9 * abs(safe):
                return
            with suppress(EmptyRangeError):
                point = self.search.domain.fitted(self.point | {self.key: middle})
                found = self.search.examiner.attempt(point)
                self.search.budget.tick(work(found))
                if point[self.key] == middle and found.fails:
                    self.point = point
                    self.known.append(point)
                    continue
            safe = middle

    def _moved_to(self, value: float) -> bool:
        """Whether a search from the edge fails the lemma at `value`, which lies further out."""
        if self.direction * (value - self.value) > 0 and (found := self._violation(value, self.point)):
            self.point = found.point
            return True
        return False

    def _violation(self, value: float, near: Point | None) -> Attempt | None:
        if found := self.search.violation_at(self.key, value, near):
            self.known.append(found.point)
        return found
