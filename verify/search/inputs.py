"""The search over a lemma's inputs: structured points, Hypothesis, a sweep over each size, and optimisers."""

from contextlib import suppress
from itertools import count

import numpy as np

from verify.claims.inputs import EmptyRangeError, Inputs, Point
from verify.claims.printing import text
from verify.claims.terms import Term
from verify.results.records import Growth
from verify.search import candidates
from verify.search.attack import Attempt, Examiner
from verify.search.budget import Budget
from verify.search.domains import narrowed, numbers
from verify.search.landmarks import landmarks
from verify.search.optimisers import polish, targeted

_GRID = 7  # values of each size
_NUMBERS, _DRAWS = 2000, 20_000  # in the inputs and in the samples, that count as one more evaluation


class _RefutedError(Exception):
    pass


def work(attempt: Attempt) -> float:
    """What it cost, in evaluations of a small point."""
    size = sum(np.size(value) for value in attempt.point.values())
    return 1 + size // _NUMBERS + attempt.draws / _DRAWS


class InputSearch:
    """`run` starts from the attempts in `kept`, and adds those that are worth reporting."""

    def __init__(self, examiner: Examiner, budget: Budget):
        self.examiner, self.domain, self.rng, self.budget = examiner, examiner.domain, examiner.rng, budget
        links = examiner.lemma.links
        self.links = [i for i, link in enumerate(links) if link.op.name != "eq"]  # an identity has no slope
        self.sizes = [key for key in numbers(self.domain).values() if self.domain.ranges[key].whole]
        self.kept: list[Attempt] = []
        self.best: dict[int, Attempt] = {}  # by link
        self.by_size: dict[tuple[int, int], Attempt] = {}  # by the place of a size, and its value
        self.grids: dict[int, list[int]] = {}

    def run(self) -> None:
        self.examiner.watch = self._note
        with suppress(_RefutedError), self.budget.phase(1):
            for attempt in list(self.kept):
                if attempt.fails or self.domain.can_vary(attempt.point):
                    self._note(attempt)
            self._survey()
            self._sweep_sizes()
            self._restart()
        self.examiner.watch = self._record
        if any(x.fails for x in self.best.values()):
            with suppress(Exception), self.budget.phase(0.1):  # no error may cost the violation
                self._improve(self.domain, self._start(self.domain, 100), 0, 400)
                self._improve(self.domain, self.best[0], 0, 1000)
        self.examiner.watch = lambda attempt: None
        shown = [self.by_size.get((i, value)) for i, grid in self.grids.items() for value in grid]
        tops = [x for x in dict.fromkeys([*self.best.values(), *shown]) if x is not None]
        self.kept += [self.examiner.attempt(x.point) for x in tops]

    def growth(self) -> list[Growth]:
        def ratio(i: int, value: int) -> float | None:
            best = self.by_size.get((i, value))
            if best is not None and best.chancy:  # the best of many pilots is biased upwards
                best = self.examiner.confirm(best.point, brief=True)
            return best.ratio if best else None

        return [
            Growth(size=text(self.sizes[i]), values=list(grid), ratios=[ratio(i, x) for x in grid])
            for i, grid in self.grids.items()
        ]

    def _record(self, attempt: Attempt) -> None:
        for link in {0, *self.links}:
            if link not in self.best or attempt.score(link) > self.best[link].score(link):
                self.best[link] = attempt
        for cell in ((i, int(attempt.point[key])) for i, key in enumerate(self.sizes)):
            if cell not in self.by_size or attempt.score() > self.by_size[cell].score():
                self.by_size[cell] = attempt
        self.budget.tick(work(attempt))

    def _note(self, attempt: Attempt) -> None:
        if attempt.fails:
            self.kept.append(attempt)
            self.best = {0: attempt} if self.domain.can_vary(attempt.point) else {}
            raise _RefutedError
        self._record(attempt)

    def _survey(self) -> None:
        with self.budget.phase(0.1):
            for point in candidates.corners(self.domain, self.rng, 64):
                self.kept.append(self.examiner.glance(point))
            for point in landmarks(self.examiner.lemma, self.domain, self.rng):
                self.examiner.glance(point)
            for i in count():
                self.examiner.glance(candidates.candidate(self.domain, self.rng, structure=0.4 * (i % 3)))
        with self.budget.phase(0.05):
            targeted(self.examiner, min(150, self.budget.work // 100 + 1))

    def _sweep_sizes(self) -> None:
        for i, key in enumerate(self.sizes if self.best else ()):
            low, high, _ = self.domain.extent(key, self.best[0].point)
            if low < high:
                steps = (
                    np.geomspace(1, high - low + 1, _GRID)
                    if high - low >= _GRID
                    else range(1, int(high - low) + 2)
                )
                self.grids[i] = sorted({int(low) - 1 + round(step) for step in steps})
        cells = [(i, value) for i, grid in self.grids.items() for value in grid]
        for i, value in cells:
            domain = narrowed(self.domain, self.sizes[i], value, value)
            with suppress(EmptyRangeError), self.budget.phase(0.3 / len(cells)):
                effort = max(20, self.budget.work // (10 * len(cells)))
                self.examiner.glance(domain.fitted(self.best[0].point))
                self._start(domain, effort // 2, like=self.best[0].point)
                for _ in range(3):
                    self._improve(domain, self.by_size[i, value], 0, min(effort // 2, 200))
                    self._descend(domain, 0, effort)

    def _restart(self) -> None:
        """In turn: the best point, a structured one, and drawn ones that SciPy alone improves."""
        for turn in count():
            if not self.links or not self.best:
                self._start(self.domain, 100)
                continue
            link = self.links[turn // 2 % len(self.links)] if turn % 2 else self.links[0]
            self._improve(self.domain, self.best[link], link, max(50, 400 // (1 + turn)))
            self._improve(self.domain, self._start(self.domain, 30, link, self.best[link].point), link, 100)
            for _ in range(4):
                self._descend(self.domain, link, 2000)

    def _descend(self, domain: Inputs, link: int, effort: int) -> None:
        """From a generic point: structured ones are often tight, and so are optima that hide a violation."""
        start = self.examiner.glance(candidates.candidate(domain, self.rng, structure=0))
        polish(self.examiner, domain, start, link, effort)

    def _start(self, domain: Inputs, tries: int, link: int = 0, like: Point | None = None) -> Attempt:
        found = (
            self.examiner.glance(candidates.candidate(domain, self.rng, like=like)) for _ in range(tries)
        )
        return max(found, key=lambda x: x.score(link))

    def _improve(self, domain: Inputs, start: Attempt, link: int, effort: int) -> Attempt:
        return polish(self.examiner, domain, self.examiner.climb(start, effort, link, domain), link, effort)

    def violation_at(self, key: Term, value: float, near: Point | None) -> Attempt | None:
        """A short search with one number fixed, from a point or from scratch."""
        domain = narrowed(self.domain, key, value, value)

        def stop(attempt: Attempt) -> None:
            self.budget.tick(work(attempt))
            if attempt.fails and (sure := self.examiner.attempt(attempt.point)).fails:
                found.append(sure)
                raise _RefutedError

        found: list[Attempt] = []
        self.examiner.watch = stop
        try:
            with suppress(_RefutedError, EmptyRangeError):
                if near is not None:
                    self._improve(domain, self.examiner.glance(domain.fitted(near)), 0, 150)
                self._improve(domain, self._start(domain, 200, like=near), 0, 120)
        finally:
            self.examiner.watch = lambda attempt: None
        return found[0] if found else None
