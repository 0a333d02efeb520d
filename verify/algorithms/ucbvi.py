"""UCBVI (Lecture 11, Algorithm 1). It redoes a backup only when one of its inputs has changed."""

import math
from typing import NamedTuple

import numpy as np

from verify.agent import Compiled, Plan, Task
from verify.arrays import Array, Floats, Ints
from verify.jit import inline, kernel

_NONE, _ALL = -1, -2  # in `stale`, beside the number of a state
_KEPT, _EXPOSED = 2**16, 2**12  # the most entries of a model that is kept whole, and that is shown as P_hat


class State(NamedTuple):
    """Tables of cells are flat: (h, s, a) is number (h * S + s) * A + a.

    A small model is kept whole. In a large one, a cell lists its successors in `seen` and `hits` until
    they are full, and then uses its row of `dense`. The operating system backs only the rows that are used
    with memory, so a sparse model costs what its non-zeros do.
    """

    r: Floats
    radius: float  # the bonus of an unvisited cell, before the clip
    visits: Ints
    listed: Array  # the number of successors listed, or -1 once the row is dense
    seen: Array  # [cells, width]
    hits: Array
    dense: Array  # [cells, S]
    model: Floats  # [H or 0, S, S * A]: the next state comes first, so that a backup runs along the cells
    P_hat: Floats  # [cells or 0, S]
    stale: Ints  # [H]: the state whose data changed since the last plan
    means: Floats  # [S * A]: room for the means of one stage
    policy: Array
    V: Floats
    Q: Floats
    bonus: Floats


@inline
def _modelled_means(model: Floats, first: int, f: Floats, means: Floats) -> None:
    for cell in range(len(means)):
        means[cell] = 0.0
    whole = len(f) // 4 * 4
    for t in range(0, whole, 4):  # four states at a time save three in four stores
        p, q, r, s = model[t, first:], model[t + 1, first:], model[t + 2, first:], model[t + 3, first:]
        w, x, y, z = f[t], f[t + 1], f[t + 2], f[t + 3]
        for cell in range(len(means)):
            means[cell] += w * p[cell] + x * q[cell] + y * r[cell] + z * s[cell]
    for t in range(whole, len(f)):
        p, w = model[t, first:], f[t]
        for cell in range(len(means)):
            means[cell] += w * p[cell]


@kernel
def _counted_means(
    visits: Ints, listed: Array, seen: Array, hits: Array, dense: Array, f: Floats, means: Floats
) -> None:
    uniform = 0.0  # the model of an unvisited cell
    for t in range(len(f)):
        uniform += f[t] / len(f)
    for cell in range(len(means)):
        total = 0.0
        for t in range(len(f) if listed[cell] < 0 else 0):
            total += dense[cell, t] * f[t]
        for i in range(listed[cell]):
            total += hits[cell, i] * f[np.uint32(seen[cell, i])]
        means[cell] = total / visits[cell] if visits[cell] else uniform


@inline
def _choose(
    r: Floats, bonus: Floats, means: Floats, A: int, cap: int, Q: Floats, V: Floats, policy: Array
) -> bool:
    """Back up some states, and say whether a value changed."""
    moved = False
    for i in range(len(Q)):
        Q[i] = r[i] + bonus[i] + means[i]
    for s in range(len(V)):
        best, top = 0, -np.inf
        for a in range(A):
            value = Q[np.uint64(s * A + a)]
            best, top = a if value > top else best, value if value > top else top
        moved |= min(top, cap) != V[s]
        V[s], policy[s] = min(top, cap), best
    return moved


@inline
def plan_ucbvi(x: State) -> None:
    H, S = x.V.shape
    A, moved = len(x.means) // S, False  # whether V changed at the stage after this one
    for h in range(H - 1, -1, -1):
        first, end = (0, S) if moved or x.stale[h] == _ALL else (max(x.stale[h], 0), x.stale[h] + 1)
        at = slice((h * S + first) * A, (h * S + end) * A)
        means = x.means[: (end - first) * A]
        if h == H - 1:
            for cell in range(len(means)):
                means[cell] = 0.0
        elif len(x.model):
            _modelled_means(x.model[h], first * A, x.V[h + 1], means)
        else:
            _counted_means(x.visits[at], x.listed[at], x.seen[at], x.hits[at], x.dense[at], x.V[h + 1], means)
        moved = _choose(
            x.r[at], x.bonus[at], means, A, H - h, x.Q[at], x.V[h, first:end], x.policy[h, first:end]
        )
        x.stale[h] = _NONE


@kernel
def _count(listed: int, seen: Array, hits: Array, dense: Array, t: int) -> int:
    """Count one cell's transition to state t, and return its new `listed`."""
    for i in range(listed):
        if seen[i] == t:
            hits[i] += 1
            return listed
    if 0 <= listed < len(seen):
        seen[listed], hits[listed] = t, 1
        return listed + 1
    for i in range(listed):
        dense[seen[i]] = hits[i]
    dense[t] += 1
    return -1


@inline
def observe_ucbvi(x: State, states: Ints, actions: Ints, rewards: Floats) -> None:
    H, S = x.V.shape
    A = len(x.means) // S
    for h in range(H):
        cell, target = np.uint64((h * S + states[h]) * A + actions[h]), states[h + 1]
        N = x.visits[cell] = x.visits[cell] + 1
        x.bonus[cell] = min(H - h, x.radius / math.sqrt(N + 1))
        x.stale[h] = states[h] if x.stale[h] == _NONE else _ALL
        if len(x.model):
            x.dense[cell, np.uint64(target)] += 1
            share, within = 1 / N, np.uint64(states[h] * A + actions[h])
            for t in range(S):
                x.model[h, t, within] = x.dense[cell, t] * share
            for t in range(S if len(x.P_hat) else 0):
                x.P_hat[cell, t] = x.dense[cell, t] * share
        else:
            x.listed[cell] = _count(x.listed[cell], x.seen[cell], x.hits[cell], x.dense[cell], target)


class UCBVI(Compiled):
    """`bonus_scale` multiplies the bonus before it is clipped. Ties go to the first action."""

    family = "ucbvi"
    plan_kernel = plan_ucbvi
    observe_kernel = observe_ucbvi

    def __init__(self, task: Task, *, bonus_scale: float = 1.0):
        H, S, A = shape = task.H, task.S, task.A
        radius = bonus_scale * 2 * H * math.sqrt(math.log(2 * S * A * H * task.K / task.delta))
        cells, width = H * S * A, min(16, S // 4)
        small = cells * S <= _EXPOSED
        self.state = x = State(
            r=np.array(task.rewards, dtype=np.float64).ravel(),
            radius=radius,
            visits=np.zeros(cells, dtype=np.int64),
            listed=np.zeros(cells, dtype=np.int32),
            seen=np.zeros((cells, width), dtype=np.int32),
            hits=np.zeros((cells, width), dtype=np.int32),
            dense=np.zeros((cells, S), dtype=np.int32),
            model=np.full((H * (cells * S <= _KEPT), S, S * A), 1 / S),
            P_hat=np.full((cells * small, S), 1 / S),
            stale=np.full(H, _ALL),
            means=np.zeros(S * A),
            policy=np.zeros((H, S), dtype=np.int32),
            V=np.zeros((H, S)),
            Q=np.zeros(cells),
            bonus=np.minimum(np.arange(H, 0, -1), float(radius)).repeat(S * A),
        )
        P_hat = x.P_hat.reshape(*shape, S) if small else None
        self.exposed = Plan(x.policy, x.V, x.Q.reshape(shape), x.bonus.reshape(shape), P_hat)
