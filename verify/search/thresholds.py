"""Where a refuted lemma starts to fail: for each number among its inputs, how far the violations reach."""

from contextlib import suppress

from verify.claims.inputs import EmptyRangeError
from verify.claims.terms import Term
from verify.search import candidates
from verify.search.attack import Attempt
from verify.search.budget import Budget
from verify.search.domains import numbers
from verify.search.inputs import InputSearch

_EVALUATIONS = 12_000
_ROUNDS = 12
_CLOSE = 1e-4  # a search just beyond a threshold is this far from it, relatively


def thresholds(search: InputSearch, failing: Attempt) -> list[str]:
    """One sentence for each end of a range that the violations do not reach. Real numbers come first."""
    found: list[str] = []
    domain, seconds = search.domain, search.budget.seconds
    search = InputSearch(search.examiner, Budget(_EVALUATIONS, 0.6 * seconds, search.budget.show))
    with search.budget.phase(1):
        for name, key in sorted(numbers(domain).items(), key=lambda pair: domain.ranges[pair[1]].whole):
            low, high, _ = domain.extent(key, failing.point)
            for end, reach, beyond in ((high, "up to", "above"), (low, "down to", "below")):
                if (value := _Frontier(search, key, failing).towards(end)) is not None:
                    found.append(
                        f"it fails {reach} {name} = {value:.6g}, and no violation was found {beyond}"
                    )
    return found


class _Frontier:
    """Bisects with the other inputs held, then lets a search move them from just beyond, and so on."""

    def __init__(self, search: InputSearch, key: Term, failing: Attempt):
        self.search, self.key, self.point = search, key, failing.point
        self.extent = search.domain.extent(key, failing.point)
        self.whole = search.domain.ranges[key].whole

    @property
    def value(self) -> float:
        return float(self.point[self.key])

    def towards(self, end: float) -> float | None:
        """The last value at which the lemma fails, or None if that is `end` or was not pinned down."""
        if self.value == end or self._searched(end):
            return None
        for _ in range(_ROUNDS):
            self._bisect(end)
            step = 1 if self.whole else _CLOSE * (abs(self.value) or _CLOSE)
            if not self._searched(self.value + (step if end > self.value else -step), end):
                return self.value
            if not self._searched(middle := self._between(self.value, end), end):
                end = middle
        return None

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
                self.search.budget.tick()
                if point[self.key] == middle and self.search.examiner.attempt(point).fails:
                    self.point = point
                    continue
            safe = middle

    def _searched(self, value: float, end: float | None = None) -> bool:
        """Whether a search fails the lemma at `value`, which must lie before `end`."""
        if end is not None and not min(self.value, end) < value < max(self.value, end):
            return False
        if found := self.search.violation_at(self.key, value, self.point):
            self.point = found.point
        return found is not None
