"""Terms for the three layers by which a family checks an agent with constants of its own.

Its structure must be exact for `own_bonus`, which must be enough for optimism, and not too much for the
bound on regret. What follows from a declared formula is worked out before the run, over all counts up to K.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from verify.base.arrays import Array, Floats
from verify.claims.functions import Min, select
from verify.claims.lemma import Assumption
from verify.claims.printing import text
from verify.claims.quantity import Quantity, Shown, intermediate, quantity
from verify.claims.terms import Op, Operand, Term, term
from verify.quantities.common import A, H, K, Q_hat, S
from verify.quantities.declarations import (
    Declarations,
    bonus_is_told,
    declared_bonus,
    own_bonus,
    r_hat,
    seen_Q,
    value_cap,
)

__all__ = [
    "MOST_UNTOLD",
    "Declarations",
    "Grid",
    "as_clipped",
    "bonus_factor",
    "bonus_in",
    "bonus_is_told",
    "cap_at_most",
    "count_grid",
    "declared_bonus",
    "declares",
    "excess_power",
    "has_formula",
    "hoeffding_risk",
    "in_counts",
    "own_bonus",
    "power_of_growth",
    "r_hat",
    "seen_Q",
    "value_cap",
]

# Where a proof leaves the bonus's constant free, V shows it once V leaves its cap. Up to this multiple of the
# printed one it need not be told. Without a limit, values that never leave their cap would pass.
MOST_UNTOLD = 8

_COUNTS = ("N", "k", "h")
_ALL_UP_TO, _STEP = 128, 1.01  # larger counts are taken in stretches, each this much longer than the last
_MOMENTS = 12  # episodes at which a formula is tried for each count
# Between these counts, a power of the logarithm looks like a power of the count that is 100 times smaller.
_FAR, _FARTHER, _GROWING = 1e30, 1e60, 0.04


def _clipped(target: Array, Q: Array, *caps: Array) -> Array:
    at_cap = Q == caps[0]
    for cap in caps[1:]:
        at_cap |= Q == cap
    return np.where(at_cap & (Q < target), Q, target)


_CLIPPED = Op("clipped_as_shown", _clipped, "{0}", "{0}")


def as_clipped(target: Term) -> Term:
    """`target`, but for the cells in which the agent has clipped its Q, at its cap or at H."""
    at_cap = (Q_hat == value_cap) | (Q_hat == H)
    return Shown(select(at_cap, Min(Q_hat, target), target), Term(_CLIPPED, (target, Q_hat, value_cap, H)))


@quantity(r"\mathbf{1}[b\ \mathrm{declared}]", nature="count")
def declares(declarations: Declarations) -> int:
    """1 for an agent that has a `bonus_formula`, and 0 for any other."""
    return int(declarations.declared)


def _stretches(last: float) -> tuple[Floats, Floats]:
    """The whole numbers from 1 to `last`, as the first and the last of each stretch."""
    further = np.ceil(_ALL_UP_TO * _STEP ** np.arange(np.log(max(last / _ALL_UP_TO, 1)) / np.log(_STEP)))
    firsts = np.unique(np.append(np.arange(1.0, _ALL_UP_TO + 1), further))
    firsts = firsts[firsts <= last]
    return firsts, np.append(firsts[1:] - 1, last)


@dataclass(frozen=True)
class Grid:
    """All that a run can put into a formula, along the axes stage, count and episode."""

    h: Floats
    first: Floats  # count of a stretch
    last: Floats
    earliest: Floats  # episode in which a cell can have that first count
    K: int

    def episodes(self, delay: float = 0) -> Floats:
        return np.maximum(self.earliest + delay, np.geomspace(1, max(self.K - 1, 1), _MOMENTS))

    def least_bonus(self, declarations: Declarations, k: Floats, **others: Any) -> Floats:
        """Of the formula over each stretch, in the episodes `k`."""
        ends = (declarations.bonus_at(N=N, k=k, h=self.h, **others) for N in (self.first, self.last))
        return np.asarray(np.minimum(*ends))

    def total(self, chances: Floats) -> float:
        """Over all stages and counts, from the `[stage, stretch]` chances of one count."""
        return float((chances * (self.last - self.first + 1)[:, 0]).sum())


@intermediate
def count_grid(stationary: bool, H: Any = H, K: Any = K) -> Grid:
    each = H if stationary else 1  # visits that an episode can add to a cell
    first, last = (x[:, None] for x in _stretches(max(1, each * (K - 1))))
    return Grid(np.arange(float(H))[:, None, None], first, last, np.ceil(first / each), K)


def _own_and_in_counts(declarations: Declarations) -> bool:
    return declarations.declared and declarations.follows_from(*_COUNTS)


def bonus_in(*names: str) -> Assumption:
    """That a declared formula varies only with the terms of these names."""

    @intermediate
    def unmet(declarations: Declarations) -> str | None:
        if declarations.declared and not declarations.follows_from(*names):
            return f"the agent's is {declarations.texts['bonus_formula']}"
        return None

    return Assumption(f"a bonus that follows from {', '.join(names)} and the sizes", unmet)


in_counts = bonus_in(*_COUNTS)


@intermediate
def _declares_none(declarations: Declarations) -> str | None:
    return None if declarations.declared else "the agent has none"


has_formula = Assumption("a `bonus_formula`", _declares_none)


def hoeffding_risk(spread: Operand, *, delay: Operand = 0, each_round: bool = False) -> Quantity:
    """What a declared bonus owes: a bound on the chance that some cell's mean ever falls short by more.

    It adds up Hoeffding's bound over cells and counts, for samples whose range is `spread`, a term in h and
    the sizes. A count matters from `delay` episodes after it can first occur. With `each_round` it adds up
    over the episodes too, and so bounds the mean number of those in which that happens.

    It is 0 for the printed bonus and for one that is not `in_counts`, which are held to their delta.
    """

    @quantity(r"\sum_k \delta_k" if each_round else r"\delta_b")
    def risk(declarations: Declarations, grid: Any = count_grid, cells: Any = S * A) -> float:
        """What the declared bonus owes by Hoeffding's inequality, or 0 for the printed one."""
        if not _own_and_in_counts(declarations):
            return 0.0
        width, later = (declarations.at(term(x), h=grid.h) for x in (spread, delay))

        def chance(k: Floats) -> Floats:
            """Of each count in a stretch, in the episodes `k`."""
            b = grid.least_bonus(declarations, k)
            tail = np.where(b > 0, np.exp(-2 * grid.first * (b / width) ** 2), 1.0)
            possible = (grid.earliest + later <= k) & (k < grid.K)
            return np.asarray(np.where(possible & ~(b >= width), tail, 0.0) * np.ones_like(grid.h))

        unvisited = declarations.bonus_at(N=0, k=np.append(later, grid.episodes()[0]), h=grid.h)
        if np.any(unvisited < width):
            return np.inf  # it can fall short before the first sample
        if each_round:
            first, last = _stretches(grid.K)
            ends = [np.clip(grid.earliest + later, first, last), np.minimum(last, grid.K - 1)]
            chances = (np.maximum(*map(chance, ends)) * (last - first + 1)).sum(axis=2)
        else:
            chances = chance(grid.episodes(later)).max(axis=2)
        return float(cells * grid.total(chances))

    risk.name = "round_risks" if each_round else "risk"
    return risk


def bonus_factor(rate: Term, *, at_most: Operand = np.inf) -> Quantity:
    """The least constant from 1 up for which the declared bonus stays below that multiple of `rate`.

    `rate` is the printed bonus as a term in N, h and the sizes, and the declared one counts up to `at_most`.
    A lemma that has this factor assumes `in_counts`.
    """

    @quantity("c_b")
    def factor(declarations: Declarations, grid: Any = count_grid) -> float:
        """How many times the printed bonus the declared one can be in this run, and at least 1."""
        if not _own_and_in_counts(declarations):
            return 1.0
        at = {"h": grid.h, "k": grid.episodes()}
        b = np.maximum(*(declarations.bonus_at(N=N, **at) for N in (grid.first, grid.last)))
        b = np.minimum(b, declarations.at(term(at_most), **at))
        return float(np.fmax.reduce(b / declarations.at(rate, N=grid.last, **at), axis=None, initial=1.0))

    return factor


def power_of_growth(f: Callable[[float], Any]) -> float:
    """The largest power of n by which an entry of f(n) grows, or 0. Logarithms do not count."""
    with np.errstate(all="ignore"):
        powers = np.log(np.divide(f(_FARTHER), f(_FAR))) / np.log(_FARTHER / _FAR)
    power = np.fmax.reduce(powers, axis=None, initial=0.0)
    return round(float(power), 2) if power > _GROWING else 0.0


def excess_power(rate: Term) -> Quantity:
    """The power of N by which the declared bonus outgrows `rate` as N, k and K rise together, or else 0.

    Logarithms do not count. Unless it is 0, `bonus_factor` rises as a power of K, and is no constant.
    """

    @quantity(r"\gamma_b", nature="drawn")
    def excess_power(declarations: Declarations, grid: Any = count_grid) -> float:
        """The power of N by which the declared bonus shrinks more slowly than the printed one, or 0."""
        if not _own_and_in_counts(declarations):
            return 0.0

        def ratio(N: float) -> Any:
            at = {"N": N, "k": N, "K": N, "h": grid.h}
            return declarations.bonus_at(**at) / declarations.at(rate, **at)

        return power_of_growth(ratio)

    return excess_power


def cap_at_most(bound: Term) -> Assumption:
    """That the agent clips its values at `bound`, a term in h and the sizes, or lower."""

    @intermediate
    def unmet(declarations: Declarations, grid: Any = count_grid) -> str | None:
        if "value_cap" not in declarations.own:
            return None
        cap = declarations.at(declarations.own["value_cap"], h=grid.h)
        if cap is not None and np.all(cap <= declarations.at(bound, h=grid.h)):
            return None
        return f"the agent's is {declarations.texts['value_cap']}"

    return Assumption(f"a cap of at most {text(bound)}", unmet)
