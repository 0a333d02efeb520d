"""Judges claims that hold with probability 1 - delta, and asks for the further runs that this takes.

A claim is tested on all its runs together and on each group, before and after any top-up, and then on
fresh runs of the instances that failed most. Each test gets an equal share of the false-alarm budget.
"""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

from verify.campaign.cases import Case
from verify.campaign.observed import Observed
from verify.claims import statistics, tally
from verify.loading.catalogue import Entry
from verify.results.records import Probability

_LOOKS = (8, 32, 64, 128, 256, 512, 1024)  # fresh runs after which a suspect is tested
_SUSPECTS = 2
_TOP_UP = 40  # the most runs that are added just to make a rejection possible
_BUDGET = {True: 5_000_000, False: 200_000}  # fresh episodes for a suspect, for a fast and a plain agent


@dataclass(frozen=True)
class _Sample:
    observed: Sequence[Observed]

    @property
    def runs(self) -> int:
        return sum(seen.runs for seen in self.observed)

    @property
    def failures(self) -> int:
        return sum(seen.failed_runs for seen in self.observed)

    @property
    def allowed(self) -> float:
        return sum((seen.outcome.tested or 0) * seen.runs for seen in self.observed) / self.runs

    @property
    def p_value(self) -> float:
        return statistics.tail(self.failures, self.runs, self.allowed)


class Trial:
    """The evidence on one lemma. `claims` is the number of probability claims that share the budget."""

    def __init__(self, entry: Entry, observed: Sequence[Observed], claims: int):
        self.entry = entry
        self.observed = [seen for seen in observed if not seen.outcome.skipped]
        planned: dict[Hashable, list[Observed]] = {}
        fresh: dict[Hashable, list[Observed]] = {}
        for seen in self.observed:
            key = seen.case.group if seen.case else id(seen)
            (fresh if seen.case and seen.case.fresh else planned).setdefault(key, []).append(seen)
        self._planned, self._fresh = [list(map(_Sample, groups.values())) for groups in (planned, fresh)]
        self._pooled = _Sample([seen for sample in self._planned for seen in sample.observed])
        self.level = statistics.FALSE_ALARM / claims / (2 * (len(planned) + 1) + _SUSPECTS * len(_LOOKS))

    @property
    def refuted_on_events(self) -> bool:
        """Whether it failed while the events, on which it is sure, still held."""
        given = self.entry.lemma.given
        return bool(given) and any(s.outcome.first_violation < s.outcome.events_until for s in self.observed)

    @property
    def p_value(self) -> float:
        return min(sample.p_value for sample in (self._pooled, *self._planned, *self._fresh))

    @property
    def rejected(self) -> bool:
        return self.refuted_on_events or self.p_value <= self.level

    @property
    def runs_missing(self) -> float:
        """How many more runs it would take before failures could refute it."""
        if self.entry.lemma.given and any(
            0 <= seen.count(tally.FIRST_LIVE) < seen.outcome.events_until for seen in self.observed
        ):
            return 0
        samples = (self._pooled, *self._planned)
        return max(0, min(statistics.runs_to_reject(x.allowed, self.level) - x.runs for x in samples))

    def top_up(self) -> list[Case]:
        """Repeats of the run that was live first, where there were too few runs to reject the claim."""
        live = [
            (seen.count(tally.FIRST_LIVE), seen.case)
            for seen in self.observed
            if seen.case and seen.count(tally.LIVE)
        ]
        if self.rejected or not live or self.runs_missing > _TOP_UP:
            return []
        first_live, case = min(live, key=lambda pair: pair[0])
        case = replace(case, entries=(self.entry,), stop_after=min(case.episodes, 2000 + 2 * first_live))
        return [case.again("top-up", run) for run in range(int(self.runs_missing))]

    def follow_up(self) -> list[Case]:
        """The next fresh runs on the instances that failed most, until they are refuted or cleared."""
        if self.rejected:
            return []
        failing = [x for x in self._planned if x.observed[0].case and x.failures > x.runs * x.allowed / 2]
        suspects = sorted(failing, key=lambda x: (-x.failures / x.runs, x.p_value))[:_SUSPECTS]
        return [case for suspect in suspects for case in self._next_look(suspect)]

    def _next_look(self, suspect: _Sample) -> list[Case]:
        failed = sorted(
            (s for s in suspect.observed if s.outcome.failed), key=lambda s: s.outcome.first_violation
        )
        shown = failed[0].case
        assert shown is not None
        # A failure within the first episodes is a failure of the run, so the rest need not be played.
        length = min(shown.episodes, 2 * int(failed[len(failed) // 2].outcome.first_violation) + 20)
        case = replace(shown, entries=(self.entry,), stop_after=length, fresh=True)
        so_far = next(
            (x for x in self._fresh if x.observed[0].case and x.observed[0].case.group == case.group), None
        )
        done = so_far.runs if so_far else 0
        goal = next((look for look in _LOOKS if look > done), done)
        cleared = so_far is not None and done >= _LOOKS[1] and so_far.failures <= done * so_far.allowed
        if cleared or (done and goal * length > _BUDGET[case.subject.fast]):
            return []
        return [case.again("fresh", self.entry.id, run) for run in range(done, goal)]

    def record(self) -> Probability:
        pooled = self._pooled
        telling = min((*self._fresh, *self._planned), key=lambda sample: sample.p_value)
        first, note = telling.observed[0], ""
        if telling.failures:
            runs = "fresh runs" if first.case and first.case.fresh else "runs"
            where = first.label if first.case else first.instance
            note = f"{telling.failures} of {telling.runs} {runs} failed on {where}"
            note += f", where a share of {telling.allowed:.3g} may"
        return Probability(
            claimed=max(seen.outcome.claimed or 0 for seen in pooled.observed),
            tested=pooled.allowed,
            upper_bound=statistics.upper_bound(pooled.failures, pooled.runs),
            p_value=self.p_value,
            level=self.level,
            note=note,
        )

    @property
    def shortfall(self) -> str:
        """Why it is inconclusive, or nothing."""
        if self.rejected or self.runs_missing == 0:
            return ""
        if self.runs_missing == math.inf:
            return "it allows every run to fail"
        runs = self._pooled.runs
        return f"{runs} runs could not reject it even if all had failed; {runs + self.runs_missing:.0f} could"
