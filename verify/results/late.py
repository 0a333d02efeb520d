"""Whether long runs end worse than the baseline's: an exact rank test, which asks for the runs that it needs.

Where a change leaves the distribution of a run alone, all orders of the n old runs and m independent new ones
are equally likely. All but j of the new ones then exceed every old one in a share C(n + j, j) / C(n + m, n).
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from statistics import median

from verify.results.records import Finding, Repeats

_MISSES = (0, 2)  # at each of its looks, the new runs that may stay below the bar
_WORTH_A_NOTE = 3  # runs above the bar; one or two are common where regret comes in bursts
_FACTOR, _FLOOR = 2, 1.0  # the bar is this far above the worst old run


@dataclass(frozen=True)
class RankTest:
    before: Sequence[float]
    level: float

    @property
    def bar(self) -> float:
        return _FACTOR * max(self.before) + _FLOOR

    def chance(self, runs: int, misses: int) -> float:
        n = len(self.before)
        return math.comb(n + misses, misses) / math.comb(n + runs, n)

    def misses(self, after: Sequence[float]) -> int:
        return sum(x <= self.bar for x in after)

    @property
    def looks(self) -> dict[int, int]:
        """The fewest runs that reach its share of the level, by their misses."""
        share = self.level / len(_MISSES)
        return {j: next(m for m in count(j + 1) if self.chance(m, j) <= share) for j in _MISSES}

    def rejects(self, after: Sequence[float]) -> bool:
        return any(len(after) >= m and self.misses(after[:m]) <= j for j, m in self.looks.items())

    def wanted(self, after: Sequence[float]) -> int:
        """How many runs to play next: none once it has decided, or once more would hardly let it."""
        misses = self.misses(after)
        within_reach = [m for j, m in self.looks.items() if misses <= j]
        if self.rejects(after) or not within_reach or 2 * misses >= len(after) > 0:
            return 0
        return min(max(1, len(after)), min(within_reach) - len(after))


def findings(old: Repeats, new: Repeats, level: float) -> list[Finding]:
    test = RankTest(old.regret, level)
    misses, runs = test.misses(new.regret), len(new.regret)
    if runs - misses < _WORTH_A_NOTE:
        return []
    fails = test.rejects(new.regret)
    before, after = median(old.regret), median(new.regret)
    evidence = f"p = {test.chance(runs, misses):.1g}" if fails else "which may be chance"
    return [
        Finding(
            kind="regret" if fails else "note",
            subject=new.family,
            message=f"in its last quarter, a long run has over {_FACTOR} times the regret of the baseline's "
            f"worst of {len(old.regret)}, in {runs - misses} of {runs} runs on {old.batch} "
            f"(median {before:.3g} -> {after:.3g}, {evidence})",
            fails=fails,
            series="regret",
            before=before,
            after=after,
        )
    ]
