"""Solves the non-convex program of Chapter 3, Algorithm 2 to global optimality, by branch and bound.

The unknown is z = (w, theta). Asking only theta.phi(s) >= w.phi(s, a) for each action leaves a cone program.
A branch names the action that attains the maximum in one state. No status of the solver is believed: each
point is checked against the constraints, and each bound is recomputed from a dual vector.
"""

import heapq
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from verify.typing import Bools, Floats

FEASIBILITY = 1e-7  # by how much an accepted point may miss a constraint
GAP = 1e-6  # a branch that cannot beat the best point by this much is dropped


class Solution(NamedTuple):
    z: Floats | None  # None if no point was found
    value: float
    bound: float  # no feasible point has a larger value; minus infinity proves that there is none
    nodes: int


@dataclass(frozen=True, eq=False)
class ConeProgram:
    """Maximise `objective.z` over consistent z in two unit balls, with each |block (z, -1)| <= radius."""

    objective: Floats  # [2d]
    leads: Floats  # [states, A, 2d]: `leads @ z` is theta.phi(s) - w.phi(s, a)
    blocks: list[Floats]  # each [rounds, 2d + 1]
    radius: float

    @cached_property
    def balls(self) -> list[tuple[Floats, Floats]]:
        """Each second-order constraint as (A, b), meaning that b - A z lies in the cone."""
        n = len(self.objective)
        halves = [(np.eye(n // 2, n + 1, first), 1.0) for first in (0, n // 2)]
        data = [(np.linalg.qr(block).R, self.radius) for block in self.blocks if len(block)]
        return [(np.vstack([np.zeros(n), M[:, :n]]), np.r_[radius, M[:, n]]) for M, radius in halves + data]

    def excess(self, z: Floats) -> float:
        """The most by which z breaks a constraint."""
        slacks = [b - A @ z for A, b in self.balls]
        inconsistency = np.abs((self.leads @ z).min(axis=1))
        return float(np.max([*inconsistency, *(np.linalg.norm(s[1:]) - s[0] for s in slacks)]))


def consistency_leads(features: Floats, state_features: Floats) -> Floats:
    """The `leads` of a ConeProgram. States whose features are positive multiples of each other count once."""
    leads = np.concatenate([-features, np.broadcast_to(state_features[:, None], features.shape)], axis=2)
    sizes = np.linalg.norm(leads, axis=2).max(axis=1)
    leads = leads[sizes > 0] / sizes[sizes > 0, None, None]
    distinct: Floats = leads[np.sort(np.unique(leads.round(12) + 0.0, axis=0, return_index=True)[1])]
    return distinct


def solve(program: ConeProgram) -> Solution:
    """Best bound first, and among equal bounds the deepest branch."""
    best, value, closed, nodes = None, -np.inf, -np.inf, 0
    order = itertools.count()
    root = np.zeros(program.leads.shape[:2], dtype=np.bool_)
    queue = [(0, 0, next(order), float(np.linalg.norm(program.objective)) * 2, root)]
    while queue:
        *_, bound, tight = heapq.heappop(queue)
        if bound > value + GAP:
            z, certified = relax(program, tight)
            bound, nodes = min(bound, certified), nodes + 1
            if program.excess(z) <= FEASIBILITY and program.objective @ z > value:
                best, value = z, float(program.objective @ z)
            if bound > value + GAP and not tight.any(axis=1).all():
                for child in _branches(program, z, tight):
                    heapq.heappush(queue, (-round(bound / GAP), -int(child.sum()), next(order), bound, child))
                continue
        closed = max(closed, bound)
    return Solution(best, value, max(closed, value), nodes)


def _branches(program: ConeProgram, z: Floats, tight: Bools) -> Iterator[Bools]:
    """One for each action of the open state where z is least consistent, the greedy action first."""
    leads = program.leads @ z
    state = np.where(tight.any(axis=1), -np.inf, leads.min(axis=1)).argmax()
    for action in leads[state].argsort():
        child = tight.copy()
        child[state, action] = True
        yield child


def relax(program: ConeProgram, tight: Bools) -> tuple[Floats, float]:
    """A point and a certified upper bound for the cone program in which the `tight` leads are zero."""
    import clarabel
    from scipy.sparse import csc_matrix

    equalities, n = int(tight.sum()), len(program.objective)
    A = np.vstack([-program.leads[tight], -program.leads[~tight], *(A for A, _ in program.balls)])
    b = np.concatenate([np.zeros(tight.size), *(b for _, b in program.balls)])
    cones = [clarabel.ZeroConeT(equalities), clarabel.NonnegativeConeT(tight.size - equalities)]
    cones += [clarabel.SecondOrderConeT(len(b)) for _, b in program.balls]
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    answer = clarabel.DefaultSolver(
        csc_matrix((n, n)), -program.objective, csc_matrix(A), b, cones, settings
    ).solve()
    y = _into_dual_cone(np.nan_to_num(answer.z, posinf=0.0, neginf=0.0), program, equalities)
    infeasible = _dual_bound(np.zeros(n), A, b, y) < 0
    z: Floats = np.nan_to_num(answer.x, posinf=0.0, neginf=0.0).clip(-2, 2)
    return z, -np.inf if infeasible else _dual_bound(program.objective, A, b, y)


def _into_dual_cone(y: Floats, program: ConeProgram, equalities: int) -> Floats:
    first = program.leads.shape[0] * program.leads.shape[1]
    y[equalities:first] = np.maximum(y[equalities:first], 0)
    for _, b in program.balls:
        y[first] = max(y[first], float(np.linalg.norm(y[first + 1 : first + len(b)])))
        first += len(b)
    return y


def _dual_bound(objective: Floats, A: Floats, b: Floats, y: Floats) -> float:
    """For y in the dual cone, objective.z <= b.y + (objective - A'y).z, where |w|, |theta| <= 1."""
    rounding = 1e-13 * np.abs(y).sum()
    return float(b @ y + np.linalg.norm((objective - A.T @ y).reshape(2, -1), axis=1).sum() + rounding)
