"""Evaluates one lemma on points of its inputs. The program is built once, so a point costs microseconds."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from verify.base.arrays import Array, Bools
from verify.base.errors import InputError
from verify.claims import terms
from verify.claims.check import RTOL, Outcome, computed_size, operands_of
from verify.claims.evaluate import Pass, Program
from verify.claims.inputs import Point
from verify.claims.lemma import Assumption, Lemma
from verify.claims.printing import text
from verify.claims.quantity import Quantity
from verify.claims.tally import Tally
from verify.claims.terms import Axes, Term, ordered, term


class Noise(NamedTuple):
    """The randomness of a lemma about samples: this many independent trials, from this seed."""

    seed: int
    trials: int


@dataclass
class Sides:
    """The checks of one relation at one point. The arrays broadcast to `shape`."""

    axes: Axes
    identity: bool
    lhs: Array
    rhs: Array
    trivial: Array
    size: Array
    applies: Array
    counts: Array
    rtol: float = RTOL

    @property
    def operands(self) -> tuple[Array, ...]:
        return self.lhs, self.rhs, self.trivial, self.size, self.applies, self.counts

    @property
    def shape(self) -> tuple[int, ...]:
        return np.broadcast(*self.operands).shape

    @cached_property
    def failed(self) -> Bools:
        """As a `Tally` judges them."""
        with np.errstate(all="ignore"):
            slack = -abs(self.rhs - self.lhs) if self.identity else self.rhs - self.lhs
            within = slack > -self.rtol * (abs(self.lhs) + abs(self.rhs) + self.size)
        return np.asarray(np.logical_and(self.applies, ~(within | (self.lhs == self.rhs))))


@dataclass
class Reading:
    """What one point shows of a lemma."""

    links: list[Sides] = field(default_factory=list)
    skipped: str = ""
    outside: str = ""
    events_until: float = math.inf
    claimed: float | None = None
    tested: float | None = None

    @property
    def failed(self) -> bool:
        return any(sides.failed.any() for sides in self.links)

    @property
    def failed_trials(self) -> Bools:
        """For each trial, whether any check failed in it. Without samples there is one."""
        found = np.zeros(1, dtype=bool)
        for sides in self.links:
            rows = sides.shape[0] if sides.axes[:1] == ("trial",) else 1
            found = found | np.broadcast_to(sides.failed, sides.shape).reshape(rows, -1).any(axis=1)
        return found

    def outcome(self) -> Outcome:
        found = Outcome([], self.skipped, self.outside, self.events_until, self.claimed, self.tested)
        for sides in self.links:
            sizes = dict(zip(sides.axes, sides.shape, strict=True))
            counter = Tally(sides.axes, identity=sides.identity, episodes=max(sizes.get("episode", 1), 1))
            counter.add({}, sizes, sides.operands, sides.rtol, math.inf, None, {})
            found.tallies.append(counter)
        return found


class Probe:
    """`lemma` on points that have a value for each of `keys`."""

    def __init__(
        self,
        lemma: Lemma,
        keys: Collection[Term],
        library: Mapping[str, Term],
        despite_assumptions: bool = False,
    ):
        self.lemma, self.keys, self.despite_assumptions = lemma, keys, despite_assumptions
        self.library = {**library, **{key.name: key for key in keys if isinstance(key, Quantity)}}
        self._events = [Probe(event, keys, library, despite_assumptions) for event in lemma.given]
        self._sequence = next((x for x in keys if isinstance(x, Quantity) and "episode" in x.axes), None)
        available = {*keys, "rng", "trials", *["k"] * (self._sequence is not None)}
        self._program = Program(self.library, supplied=keys)
        self._axes: list[Axes] = []
        self._slots = [slot for i in range(len(lemma.links)) for slot in self._link(i)]
        bounds = [x for x in (lemma.fails_at_most, lemma.proven_at_most) if x is not None]
        self._slots += [self._program.add(term(x)) for x in bounds]
        reads = self._program.reads(*self._slots)
        self.missing = sorted(map(str, reads - available))  # names that it needs and no input supplies
        self.sampled = "rng" in reads
        self._assumptions = [(x, self._compiled(x, available)) for x in lemma.assumes]

    @property
    def assumed_in_floats(self) -> list[str]:
        """The hypotheses that are checked by a function or as events, and so have no ball form."""
        found = [x.text for x, check in self._assumptions if check and isinstance(x, Assumption)]
        return found + [event.id for event in self.lemma.given]

    def _link(self, i: int) -> list[int]:
        operands = operands_of(self.lemma, i, computed_size(self.lemma.links[i]))
        self._axes.append(ordered(axis for x in operands for axis in x.axes))
        return [self._program.spread(x, self._axes[-1]) for x in operands]

    def _compiled(self, x: Assumption | Term, available: set[Any]) -> Callable[[Any], Any] | None:
        """None for an assumption on the instance or the agent, of which inputs have neither."""
        program = Program(self.library, supplied=self.keys)
        slot = program.raw(x.unmet if isinstance(x, Assumption) else x)
        if lacking := program.reads(slot) - available:
            self.missing += sorted(map(str, lacking)) * isinstance(x, Term)
            return None
        return lambda block: Pass(program, [slot])(block)[0]

    def block(self, point: Point, noise: Noise | None = None) -> dict[Any, Any]:
        block: dict[Any, Any] = dict(point)
        if (key := self._sequence) is not None and np.ndim(point[key]) == len(key.layout or ()):
            block["k"] = np.arange(np.shape(point[key])[(key.layout or ()).index("episode")])
        if self.sampled and noise is not None:
            block |= {"rng": np.random.default_rng(noise.seed), "trials": noise.trials}
        return block

    def read(self, point: Point, noise: Noise | None = None) -> Reading:
        if self.missing:
            return Reading(skipped=f"nothing supplies {self.missing[0]}")
        block = self.block(point, noise)
        unmet = self._unmet(block)
        if unmet and not self.despite_assumptions:
            return Reading(skipped=unmet)
        values = self._values(block)
        reading = Reading(outside=unmet)
        for i, (link, axes) in enumerate(zip(self.lemma.links, self._axes, strict=True)):
            reading.links.append(Sides(axes, link.op is terms.EQ, *values[6 * i : 6 * i + 6]))
        if self.lemma.fails_at_most is not None:
            bounds = self._probabilities(values[6 * len(self._axes) :])
            reading.claimed, reading.tested = bounds[0], min(bounds)
        return self._on_events(reading, point, noise) if self._events else reading

    def _values(self, block: dict[Any, Any]) -> list[Any]:
        try:
            return Pass(self._program, self._slots)(block)
        except InputError as error:
            raise InputError(f"{self.lemma.id}: {error}") from error.__cause__
        except ValueError as error:
            raise InputError(
                f"{self.lemma.id}: its arrays do not fit together ({error}). Give axes of different lengths "
                "different names."
            ) from None

    def _unmet(self, block: dict[Any, Any]) -> str:
        for assumption, check in self._assumptions:
            value = check(block) if check else None
            if isinstance(assumption, Assumption):
                if value:
                    return f"it assumes {assumption.text}, but {value}"
            elif not np.all(value):
                return f"it assumes {text(assumption)}"
        return ""

    def _probabilities(self, values: Sequence[Any]) -> list[float]:
        if any(np.ndim(value) or not value >= 0 for value in values):
            raise InputError(
                f"{self.lemma.id}: a failure probability is one number from 0 to 1, such as delta."
            )
        return [min(1.0, float(value)) for value in values]

    def _on_events(self, reading: Reading, point: Point, noise: Noise | None) -> Reading:
        """A sure claim applies only for as long as its events have held, in each trial on its own."""
        events = [probe.read(point, noise) for probe in self._events]
        if self.lemma.fails_at_most is not None:
            reading.events_until = 0 if any(x.skipped or x.failed for x in events) else math.inf
            return reading
        if unknown := next((event.skipped for event in events if event.skipped), ""):
            return Reading(skipped=unknown)
        for sides in reading.links:
            for broken in (link for event in events for link in event.links):
                sides.applies = np.logical_and(sides.applies, ~_broken_by_then(broken, sides.axes))
        return reading


def _broken_by_then(event: Sides, axes: Axes) -> Bools:
    """Whether `event` has failed by each trial and episode among `axes`, ready to broadcast over them."""
    kept = [axis for axis in ("trial", "episode") if axis in axes and axis in event.axes]
    others = tuple(i for i, axis in enumerate(event.axes) if axis not in kept)
    broken = np.broadcast_to(event.failed, event.shape).any(axis=others)
    if "episode" in kept:
        broken = np.logical_or.accumulate(broken, axis=-1)
    return np.asarray(broken)[tuple(slice(None) if axis in kept else None for axis in axes)]
