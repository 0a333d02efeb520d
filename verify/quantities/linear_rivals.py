"""Feasible points of Chapter 3's program that the checker finds itself. A maximiser is worth no less."""

import itertools
from collections.abc import Iterable

import numpy as np

from verify.base.arrays import Array, Floats, Ints
from verify.claims.quantity import intermediate, quantity
from verify.episodic.mdp import MDP
from verify.measures.linear_values import reachable
from verify.quantities import linear_values as chapter
from verify.quantities.linear_values import Means

# For the parameters below to name.
W_star, history, tau = chapter.W_star, chapter.history, chapter.tau
phi_cell, phi_state = chapter.phi_cell, chapter.phi_state

_EARLY = 8  # rounds that are searched one by one; after them, each power of two
_MOST_PATTERNS = 16
_MISS = 1e-8  # by which a point may break a constraint


@intermediate
def kinds(phi_cell: Floats, phi_state: Floats) -> tuple[Ints, Floats]:
    """One state for each set with proportional features, and its rows (-phi(s, a), phi(s)), normalised."""
    rows = np.concatenate([-phi_cell, np.repeat(phi_state[:, None], phi_cell.shape[1], axis=1)], axis=2)
    sizes = np.abs(rows).max(axis=(1, 2))
    found = {((rows[s] / sizes[s]).round(12) + 0.0).tobytes(): s for s in np.flatnonzero(sizes)}
    states = np.array(list(found.values()), dtype=np.int64)
    return states, rows[states] / sizes[states, None, None]


@quantity(r"\max_{W'} \langle \theta', \phi(s_0) \rangle", "episode")
def rival_value(
    mdp: MDP,
    policy: Array,
    k: Ints,
    history: Means,
    kinds: tuple[Ints, Floats],
    phi_cell: Floats,
    phi_state: Floats,
    W_star: Floats,
    tau: float,
) -> Floats:
    """The best start value among the feasible points found: the maximum itself on small early programs."""
    objective = np.concatenate([0 * phi_state[mdp.start], phi_state[mdp.start]])
    (states, rows), stages = kinds, reachable(mdp)[:-1].argmax(axis=0)
    optimal = (phi_cell[states] @ W_star[: phi_cell.shape[2]]).argmax(axis=1)
    values = np.zeros(len(k))
    for i, t in enumerate(k.tolist()):
        past, points = Means(history.X[:t], history.r[:t]), [W_star]
        if t < _EARLY or t.bit_count() == 1:
            patterns = _patterns(rows, policy[i, stages[states], states], optimal)
            points += [_best_point(objective, rows, np.array(p, dtype=int), past, tau) for p in patterns]
        values[i] = max((objective @ z for z in points if _feasible(z, rows, past, tau)), default=-np.inf)
    return values


def _patterns(rows: Floats, own: Array, optimal: Array) -> Iterable[Iterable[int]]:
    """Which action is greedy in each kind of state: all ways if few, or else the agent's and the true one."""
    count, A, _ = rows.shape
    return itertools.product(range(A), repeat=count) if A**count <= _MOST_PATTERNS else [own, optimal]


def _feasible(z: Floats, rows: Floats, past: Means, tau: float) -> bool:
    return bool(
        np.linalg.norm(z.reshape(2, -1), axis=1).max() <= 1 + _MISS
        and np.abs((rows @ z).min(axis=1)).max(initial=0) <= _MISS
        and np.linalg.norm(past.X @ z - past.r, axis=0).max() <= tau + _MISS
    )


def _best_point(objective: Floats, rows: Floats, pattern: Ints, past: Means, tau: float) -> Floats:
    """With the greedy actions fixed the program is convex. The caller checks what the solver returns."""
    import clarabel
    from scipy import sparse

    n, greedy = len(objective), np.arange(rows.shape[1]) == pattern[:, None]
    balls = [(half, np.zeros(n // 2), 1.0) for half in np.split(np.eye(n), 2)]
    balls += [(past.X[:, h], past.r[:, h], tau) for h in range(past.r.shape[1]) if len(past.r)]
    matrix = np.vstack([-rows[greedy], -rows[~greedy], *(np.vstack([np.zeros(n), M]) for M, _, _ in balls)])
    limits = np.concatenate([np.zeros(greedy.size), *([radius, *centre] for _, centre, radius in balls)])
    cones = [clarabel.ZeroConeT(len(rows)), clarabel.NonnegativeConeT(greedy.size - len(rows))]
    cones += [clarabel.SecondOrderConeT(len(M) + 1) for M, _, _ in balls]
    options = clarabel.DefaultSettings()
    options.verbose = False
    problem = sparse.csc_matrix((n, n)), -objective, sparse.csc_matrix(matrix), limits, cones
    return np.array(clarabel.DefaultSolver(*problem, options).solve().x)
