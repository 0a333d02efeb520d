"""What the manual says of each single check: whether it applies, is live and fails.

Where rounding leaves the product a choice, the answer is a `Maybe`: the pair (surely, possibly).
"""

import math
import sys
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from judge import arithmetic as ar
from judge import terms
from judge.terms import AXES, table, value

TOLERANCE = 9e-13
ROOM = 4  # ours and the product's "size of the operands" may differ by this factor
NEARLY_TRIVIAL = 1e-5  # a right side within this share of the trivial bound need not count as live
# Whole numbers, and the terms that keep them so.
WHOLE = {"K", "d", "m", "c", "t", "X", "Y", "S", "A", "H", "k", "h", "N", "n", "cell"}
WHOLE |= {"+", "-", "negative", "abs", "Min", "Max", "define", "sum_over", "running_sum", "visited"}
# Floats cannot tell whether rounding or overflow made these infinite or NaN.
FRAGILE = {"sqrt", "norm", "exp", "**", "recursion", "over_visits", "product_over", "running_product"}


class Maybe(NamedTuple):
    surely: bool
    possibly: bool

    def __and__(self, other):
        return Maybe(self.surely and other.surely, self.possibly and other.possibly)

    def __or__(self, other):
        return Maybe(self.surely or other.surely, self.possibly or other.possibly)

    def __invert__(self):
        return Maybe(not self.possibly, not self.surely)


YES, NO, OPEN = Maybe(True, True), Maybe(False, False), Maybe(False, True)


def maybe(condition):
    return OPEN if condition.error else YES if condition.value else NO


def some(maybes):
    maybes = list(maybes)
    return Maybe(any(x.surely for x in maybes), any(x.possibly for x in maybes))


class Relation(NamedTuple):
    kind: str  # "<=", "<" or "=="
    left: terms.Node
    right: terms.Node
    gives_constant: bool

    @property
    def whole(self):
        parts = [*self.left.walk(), *self.right.walk()]
        return all(x.name in WHOLE or isinstance(x.literal, int) for x in parts)

    @property
    def fragile(self):
        return any(x.name.split()[0] in FRAGILE for x in (*self.left.walk(), *self.right.walk()))


def relations(statement):
    """A chain stands for its conclusion, and then for each link."""
    found = []
    for part in statement.parts:
        first, sides = not found, part.sides[::-1] if part.relation in (">=", ">") else part.sides
        kind = {"<": "<", ">": "<", "==": "==", "Eq": "=="}.get(part.relation, "<=")
        found.append(Relation(kind, sides[0], sides[-1], first and kind != "=="))
        if len(sides) > 2:
            links = list(enumerate(pairwise(sides), 2))
            found += [Relation(kind, a, b, first and i == len(sides)) for i, (a, b) in links]
    return found


@dataclass
class Check:
    relation: int
    runs: list  # each is the point or the run, and a trial. A check without that axis belongs to all trials
    episode: int | None
    weight: int
    left: ar.Number
    right: ar.Number
    tolerance: float
    applies: Maybe
    live: Maybe
    false: Maybe  # whether the product must, or may, find its relation false
    doubtful: bool  # whether it may call it undecided
    on_events: Maybe = YES
    event_in_doubt: bool = False

    @property
    def fails(self):
        return self.applies & self.false

    @property
    def lost_in_rounding(self):
        return all(abs(x.near) <= self.tolerance and (x.value or x.error) for x in (self.left, self.right))


def decide(kind, a, b, scale, settled, on_inputs, whole, fragile):
    """Whether the relation is false, whether that is in doubt, and the tolerance.

    A statement of terms on inputs is `settled` exactly, so rounding excuses no false alarm there.
    Elsewhere a failure within `scale` must be forgiven, but `on_inputs` it may be certified.
    """
    error = a.error + b.error
    if a.unknown or b.unknown or not scale.finite or scale.error == math.inf:
        return OPEN, True, math.inf
    if not (a.finite and b.finite):
        if error == math.inf or (a.near == b.near and kind != "<="):
            return OPEN, True, math.inf
        holds = a.near <= b.near and kind != "=="
        if fragile and not settled and not (holds and a.near != b.near):
            return (NO if holds else OPEN), True, 0.0
        return (NO if holds else YES), False, 0.0
    slack, exact, jumpy = b.value - a.value, a.exact and b.exact, a.jumpy or b.jumpy
    margin = float(abs(slack) if kind == "==" else -slack)  # by how much it is false
    allowed = TOLERANCE * abs(scale.near)
    tolerance = ROOM * (TOLERANCE * (abs(a.near) + abs(b.near) + error / ar.ULP) + allowed)
    if abs(margin) > tolerance:
        return (YES if margin > 0 else NO), False, tolerance
    if jumpy and not settled:
        return OPEN, True, tolerance
    if not exact and abs(margin) <= ar.FINER * error:  # a tie, as far as 60 digits show
        return (OPEN if kind == "<" or jumpy else NO), True, tolerance
    if kind == "<" and slack == 0:
        certain = (settled and exact and not jumpy) or whole
        return (YES if certain else OPEN), not certain, tolerance
    if margin > 0:
        return (OPEN if on_inputs or margin > allowed / ROOM else NO), True, tolerance
    return NO, jumpy or not exact or (kind == "<" and not settled), tolerance


def trivial_bound(statement):
    first = relations(statement)[0]
    return statement.trivial or (None if first.kind == "==" else _free_bound(first.left))


def _free_bound(x):
    """The regret is at most H in each episode, which bounds a multiple of it too."""
    if x.name == "regret":
        return terms.apply("*", terms.Node("H"), terms.apply("+", terms.Node("k", axes=x.axes), 1))
    if x.name == "define":
        return _free_bound(x.args[0])
    for i, factor in enumerate({"*": x.args, "/": x.args[:1]}.get(x.name, ())):
        if factor.name in ("regret", "define") and (bound := _free_bound(factor)):
            return terms.apply("abs", terms.apply(x.name, bound, x.args[1 - i]))
    return None


def is_live(right, trivial, live_when):
    if right.finite and trivial.finite and 0 < trivial.near - right.near < NEARLY_TRIVIAL * abs(trivial.near):
        return ar.both(ar.UNKNOWN, live_when)
    return ar.both(ar.below(right, trivial), live_when)


def _if_same(p, q):
    return p if p.value == q.value and not q.error else ar.UNKNOWN


def checks_at(statement, point, number, settled):
    """Each check at one point, in all its trials, or on one run."""

    def optional(x, default):
        return table(default) if x is None else value(x, point)

    where, live_when = optional(statement.where, ar.ONE), optional(statement.live_when, ar.ONE)
    scale, found = optional(statement.scale, ar.ZERO), []
    broken = {}  # by run: the first episode in which an event surely fails, and that in which it may
    event_in_doubt = False
    for event in statement.given:
        for check in checks_at(event, point, number, settled=False):  # events are judged in floats
            event_in_doubt |= check.doubtful
            for run in check.runs:
                sure, possible = broken.get(run, (math.inf, math.inf))
                if check.fails.surely:
                    sure = min(sure, check.episode or 0)
                if check.fails.possibly or (check.doubtful and check.applies.possibly):
                    possible = min(possible, check.episode or 0)
                broken[run] = sure, possible
    for i, relation in enumerate(relations(statement)):
        left, right = value(relation.left, point), value(relation.right, point)
        trivial = optional(trivial_bound(statement), ar.Number(math.inf))
        live = terms.each(is_live, 3)(right, trivial, live_when) if i == 0 else table(ar.ONE)
        if i == 0 and relation.kind == "==":  # Python may hand over the sides of == in either order
            live = terms.each(_if_same, 2)(live, terms.each(is_live, 3)(left, trivial, live_when))
        traits = (
            settled,
            bool(statement.examples) and "weights" not in point,
            relation.whole,
            relation.fragile,
        )
        fields = (statement.where, *((statement.live_when, trivial_bound(statement)) if i == 0 else ()))
        axes = frozenset().union(*(x.axes for x in (relation.left, relation.right, *fields) if x))
        entries = np.broadcast(left, right, where, live, scale)
        for index, (a, b, applies, counts, size) in zip(np.ndindex(entries.shape), entries, strict=True):
            trial, episode = index[AXES.index("trial")], index[AXES.index("episode")]
            false, doubtful, tolerance = decide(relation.kind, a, b, size, *traits)
            weights = point.get("weights", [1])
            weight, trials = (weights[trial], [trial]) if "trial" in axes else (1, range(len(weights)))
            episode = episode if "episode" in axes else None
            check = Check(
                i,
                [(number, j) for j in trials],
                episode,
                weight,
                a,
                b,
                tolerance,
                maybe(applies),
                maybe(counts),
                false,
                doubtful,
            )
            ends = [broken.get(run, (math.inf, math.inf)) for run in check.runs]
            sure, possible = map(max, zip(*ends, strict=True))
            # With no episode, it is about the constants of a run, or about the whole sequence of a point.
            until = (sys.maxsize if statement.examples else 0) if episode is None else episode
            check.on_events, check.event_in_doubt = Maybe(until < possible, until < sure), event_in_doubt
            if statement.fails_at_most is None:
                check.applies &= check.on_events
            if doubtful:  # a check that is not decided is not counted
                check.applies &= OPEN
            found.append(check)
    return found
