"""Checks a set of lemmas on one run."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

import numpy as np

from verify.base.arrays import Floats
from verify.base.errors import InputError
from verify.claims import tally, terms
from verify.claims.evaluate import Action, Block, Pass, Program
from verify.claims.functions import RUNNING_SUM, select
from verify.claims.lemma import Assumption, Lemma, with_events
from verify.claims.printing import text
from verify.claims.quantity import Defined, Quantity, is_intermediate
from verify.claims.tally import Locate, Tally
from verify.claims.terms import Axes, Operand, Term, ordered, term

RTOL = 4096 * float(np.finfo(np.float64).eps)  # 9e-13, relative to the size of the operands
RTOL_SINGLE = 32 * float(np.finfo(np.float32).eps)  # 4e-6, where the agent's arrays are float32
_ALWAYS = term(0) <= 1


@dataclass
class Outcome:
    """What one run showed of one lemma."""

    tallies: list[Tally] = field(default_factory=list)  # one for each link
    skipped: str = ""  # why it was not checked
    outside: str = ""  # the assumption in spite of which it was checked
    events_until: float = math.inf  # the first episode in which one of its events failed or was not known
    claimed: float | None = None  # the failure probability that it allows
    tested: float | None = None
    series: list[Floats] = field(default_factory=list)  # the totals of its waterfall, on the grid

    @property
    def first_violation(self) -> float:
        first: float = math.inf
        for counter in self.tallies:
            if tally.FIRST in counter.marks:
                first = min(first, counter.marks[tally.FIRST].at.get("episode", 0))
        return first

    @property
    def failed(self) -> bool:
        return self.first_violation < math.inf


class Statements:
    """Lemmas as a program over the keys that runs supply. Building it takes longer than a short run does, so
    it serves one run after another. `fixed` are the keys whose values last for a run.
    """

    def __init__(self, library: Mapping[str, Term], fixed: Collection[str], supplied: Collection[str]):
        self.program, self.available = Program(library, fixed), {*fixed, *supplied}
        self.missing, self.link = cache(self._missing), cache(self._link)

    def _missing(self, lemma: Lemma) -> frozenset[str]:
        slots = [self.program.add(x) for x in lemma.terms if not is_intermediate(x)]
        return self.program.reads(*slots) - self.available

    def _link(self, lemma: Lemma, i: int, H: int) -> tuple[Axes, tuple[int, ...]]:
        """The axes of link `i`, and the slots of what a `Tally` takes for it."""
        operands = operands_of(lemma, i, _bounded_size(lemma.links[i], H))
        axes = ordered(axis for x in operands for axis in x.axes)
        return axes, tuple(self.program.spread(x, axes) for x in operands)


@dataclass(frozen=True)
class Setting:
    """What a checker needs to know of the run."""

    statements: Statements
    fixed: Block  # values that last for the run
    sizes: Mapping[str, int]
    episodes: int
    single: Collection[str]  # the keys that have been float32 so far, before they were recorded
    locate: Locate
    unavailable: Callable[[str], str]  # says why a key is missing
    despite_assumptions: bool


class Checker:
    """Call it on each block in turn, then read `outcomes`, which also holds the events of the lemmas."""

    def __init__(self, lemmas: Sequence[Lemma], setting: Setting):
        self.setting, self._asked = setting, set(lemmas)
        self.outcomes = {lemma: Outcome() for lemma in with_events(lemmas)}
        self._program = setting.statements.program
        self._actions: list[Action] = []
        self._constants: dict[Term, Any] = {}
        self._pass: Pass | None = None
        self._screen()
        needed = {
            event for lemma in lemmas if not self.outcomes[lemma].skipped for event in with_events([lemma])
        }
        for lemma, outcome in self.outcomes.items():
            if not outcome.skipped and lemma in needed:
                self._watch(lemma, outcome)

    @property
    def reads(self) -> frozenset[Any]:
        """The keys of a block that are needed."""
        return self._program.reads(*(slot for _, slots in self._actions for slot in slots))

    def record(self, x: Term) -> Floats:
        """An array that is filled with `x`, summed over all but episodes, at the ends of `tally.grid`."""
        ends = tally.grid(self.setting.episodes)
        series = np.full(len(ends), np.nan)

        def take(block: Block, sizes: dict[str, int], value: Any) -> None:
            k = block["k"]
            low, high = ends.searchsorted([k[0] + 1, k[-1] + 2])
            if low == high:
                return
            rows = value[ends[low:high] - 1 - k[0]] if "episode" in x.axes else np.asarray(value)[None]
            series[low:high] = rows.sum(axis=tuple(range(1, rows.ndim)))

        self._actions.append((take, (self._program.add(x),)))
        return series

    def __call__(self, block: Block) -> None:
        self._pass = self._pass or Pass(self._program, sizes=self.setting.sizes, actions=self._actions)
        self._pass({**self.setting.fixed, **block})

    def close(self) -> None:
        """Free the run's tables now. The actions refer to the checker, so they would await a collection."""
        self._pass, self._actions = None, []

    def _screen(self) -> None:
        """Skip the lemmas that lack a field, an assumption or an event, and note each failure probability."""
        for lemma, outcome in self.outcomes.items():
            outcome.skipped = self._unmet(lemma)
            if self.setting.despite_assumptions:
                outcome.outside, outcome.skipped = outcome.skipped, ""
            if not outcome.skipped and (missing := self.setting.statements.missing(lemma)):
                outcome.skipped = self.setting.unavailable(min(missing))
            unknown = next((event for event in lemma.given if self.outcomes[event].skipped), None)
            if unknown is not None and lemma.fails_at_most is None:
                outcome.skipped = outcome.skipped or self.outcomes[unknown].skipped
            if not outcome.skipped and lemma.fails_at_most is not None:
                outcome.claimed = outcome.tested = self._probability(lemma, lemma.fails_at_most)
                if lemma.proven_at_most is not None:
                    outcome.tested = min(outcome.claimed, self._probability(lemma, lemma.proven_at_most))

    def _constant(self, x: Term) -> Any:
        """The value of a term that lasts for the run, or None where something that it needs is missing."""
        if x not in self._constants:
            slot = self._program.raw(x)
            known = self._program.reads(slot) <= set(self.setting.fixed)
            self._constants[x] = Pass(self._program, [slot])(self.setting.fixed)[0] if known else None
        return self._constants[x]

    def _probability(self, lemma: Lemma, bound: Operand) -> float:
        value = self._constant(term(bound))
        if value is None or np.ndim(value) or not value >= 0:
            raise InputError(f"{lemma.id}: a failure probability is one number from 0 to 1, such as delta.")
        return min(1.0, float(value))

    def _unmet(self, lemma: Lemma) -> str:
        for assumption in lemma.assumes:
            if isinstance(assumption, Assumption):
                if witness := self._constant(assumption.unmet):
                    return f"it assumes {assumption.text}, but {witness}"
            elif (met := self._constant(assumption)) is None:
                raise InputError(f"{lemma.id}: {text(assumption)} changes during a run. Put it in `where`.")
            elif not np.all(met):
                return f"it assumes {text(assumption)}"
        return ""

    def _watch(self, lemma: Lemma, outcome: Outcome) -> None:
        for i, link in enumerate(lemma.links):
            axes, slots = self.setting.statements.link(lemma, i, self.setting.sizes["stage"])
            counter = Tally(axes, identity=link.op is terms.EQ, episodes=self.setting.episodes)
            outcome.tallies.append(counter)
            self._actions.append(
                (partial(self._take, lemma, counter, self._program.reads(*slots), {}), slots)
            )
        outcome.series = [self.record(total) for _, total in lemma.waterfall]

    def _take(
        self,
        lemma: Lemma,
        counter: Tally,
        reads: frozenset[Any],
        tiles: dict[int, Any],
        block: Block,
        sizes: dict[str, int],
        *operands: Any,
    ) -> bool:
        """Whether it is done: its events have failed, or it is itself only an event and has failed."""
        outcome = self.outcomes[lemma]
        if lemma.given:
            outcome.events_until = min(map(self._holds_until, lemma.given))
        until = outcome.events_until if lemma.fails_at_most is None else math.inf
        rtol = RTOL if reads.isdisjoint(self.setting.single) else RTOL_SINGLE
        counter.add(block, sizes, operands, rtol, until, self.setting.locate, tiles)
        return until < math.inf or (lemma not in self._asked and outcome.failed)

    def _holds_until(self, event: Lemma) -> float:
        outcome = self.outcomes[event]
        if outcome.skipped:
            return 0
        return min(outcome.first_violation, outcome.events_until if event.fails_at_most is None else math.inf)


_EPISODE = Quantity("k", axes="episode")


def _bounded_size(link: Term, H: int) -> Term:
    """On a run, computing the size of the operands would double the work, so it is bounded: values reach H,
    and a sum has that much for each of its terms.
    """
    names = {x.op.name for x in link.walk()}
    size = term(H * H if "sum_over" in names else H)
    return size * (_EPISODE + 1) if RUNNING_SUM.name in names else size


def operands_of(lemma: Lemma, i: int, size: Term) -> tuple[Term, ...]:
    """What a `Tally` takes for link `i`. Rounding is judged by `size`, that of its operands."""
    trivial = lemma.trivial if i == 0 else None
    return (
        *lemma.links[i].args,
        term(math.inf) if trivial is None else _just_below(term(trivial)),
        size if lemma.scale is None else size + lemma.scale,
        _ALWAYS if lemma.where is None else lemma.where,
        _ALWAYS if lemma.live_when is None or i > 0 else lemma.live_when,
    )


def computed_size(link: Term) -> Term:
    size = _magnitude(link.args[0]) + _magnitude(link.args[1])
    return select(size < math.inf, size, 0)


def _just_below(trivial: Term) -> Term:
    """A bound that only rounding has taken below the trivial one is not live."""
    return trivial - RTOL_SINGLE * abs(trivial)


def _magnitude(x: Term) -> Term:
    """What `x` would come to if nothing in it cancelled."""
    if isinstance(x, Defined):
        return _magnitude(x.args[0])
    if x.op in (terms.ADD, terms.SUB):
        return _magnitude(x.args[0]) + _magnitude(x.args[1])
    if x.op in (terms.NEG, terms.ABS, terms.LOG):
        return _magnitude(x.args[0]) if x.op is not terms.LOG else abs(x) + 1
    if x.op is terms.DIV:
        return _magnitude(x.args[0]) / abs(x.args[1])
    if x.op is terms.MUL or x.op.name in ("sum_over", "running_sum"):
        return Term(x.op, map(_magnitude, x.args), x.axes, **x.options)
    return abs(x)
