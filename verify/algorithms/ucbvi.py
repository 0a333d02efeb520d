"""UCBVI (Lecture 11, Algorithm 1). It redoes a backup only when one of its inputs has changed."""

import math
from typing import Any, NamedTuple

import numpy as np

from verify.agent import Compiled, Plan, Task
from verify.arrays import Array, Floats, Ints
from verify.jit import inline, kernel, part
from verify.simd import first, four, lanes, load, load_where, short, some, store, store_first, total, where

_NONE, _ALL = -1, -2  # in `stale`, beside the number of a state
_GROUP = 16  # cells of one stage that are backed up together
_LISTED_FROM = 32  # states; with fewer, every group is dense
_EXPOSED = 2**12  # the most entries of a model that is shown as P_hat


class State(NamedTuple):
    """Cell (s, a) of a stage is number s * A + a, and the tables of counts pad a stage to whole groups.

    A cell lists its successors in `seen` and `hits`. Once one list is full, its group moves to `dense`. The
    operating system backs only what is used with memory, so a sparse model costs what its non-zeros do.
    """

    r: Floats  # [H, S * A]
    radius: float  # the bonus of an unvisited cell, before the clip
    visits: Array  # [H, cells]
    depth: Array  # [H, groups]: the length of the longest list, or -1 once the group is dense
    seen: Array  # [rank in the list, H, cells]
    hits: Array
    dense: Array  # [H, groups, S, _GROUP]: a backup runs along the cells, and sums across no lanes
    P_hat: Floats  # [H or 0, S * A, S]
    stale: Ints  # [H]: the state whose data changed since the last plan
    sums: Floats  # [cells]: room for the sums of V over the transitions counted at one stage
    policy: Array
    V: Floats
    Q: Floats  # [H, S * A]
    bonus: Floats


@inline
def _dense_sums(counts: Array, f: Floats, sums: Floats, cell: int) -> None:
    a = b = c = d = four(0.0)
    for t in range(len(f)):
        short()
        row = counts[t]
        a, b = a + f[t] * load(row, 0), b + f[t] * load(row, 4)
        c, d = c + f[t] * load(row, 8), d + f[t] * load(row, 12)
    store(sums, cell, a)
    store(sums, cell + 4, b)
    store(sums, cell + 8, c)
    store(sums, cell + 12, d)


@inline
def _listed_sums(x: State, h: int, depth: int, f: Floats, cell: int) -> None:
    for at in range(cell, cell + _GROUP, 4):
        sums = four(0.0)
        for rank in range(depth):
            short()
            seen = x.seen[rank, h]
            a, b = f[np.uint32(seen[np.uint64(at)])], f[np.uint32(seen[np.uint64(at + 1)])]
            c, d = f[np.uint32(seen[np.uint64(at + 2)])], f[np.uint32(seen[np.uint64(at + 3)])]
            sums = sums + load(x.hits[rank, h], at) * lanes(a, b, c, d)
        store(x.sums, at, sums)


@inline
def _mean(f: Floats) -> float:
    sums = load_where(f, len(f) & -4, first(len(f) & 3))
    for t in range(len(f) >> 2):
        short()
        sums = sums + load(f, 4 * t)
    return total(sums) / len(f)


@inline
def _back_up(x: State, h: Any, start: int, end: int) -> None:
    """Q at the cells of stage h from `start` to `end`, and perhaps a few beside them."""
    r, bonus, Q, visits, uniform = x.r[h], x.bonus[h], x.Q[h], x.visits[h], 0.0
    last = h == len(x.V) - 1
    if not last:
        f = x.V[np.uint64(h + 1)]
        uniform = _mean(f)  # the model of an unvisited cell
        for group in range(start // _GROUP, (end - 1) // _GROUP + 1):
            depth = x.depth[h, np.uint64(group)]
            if depth < 0:
                _dense_sums(x.dense[h, np.uint64(group)], f, x.sums, group * _GROUP)
            else:
                _listed_sums(x, h, depth, f, group * _GROUP)
    for quarter in range(start >> 2, (end + 3) >> 2):
        short()
        cell = 4 * quarter
        N, there = load(visits, cell), first(len(Q) - cell)
        mean = four(0.0) if last else where(N > 0, load(x.sums, cell) / N, uniform)
        store_first(
            Q, cell, load_where(r, cell, there) + load_where(bonus, cell, there) + mean, len(Q) - cell
        )


@inline
def _choose(Q: Floats, A: int, cap: int, start: int, end: int, V: Floats, policy: Array) -> bool:
    """Act greedily in the states from `start` to `end`, and say whether a value changed."""
    moved = False
    for quarter in range((end - start + 3) >> 2):
        short()
        s = start + 4 * quarter
        w, x = np.uint64(s * A), np.uint64(min(s + 1, end - 1) * A)
        y, z = np.uint64(min(s + 2, end - 1) * A), np.uint64(min(s + 3, end - 1) * A)
        best, top = four(0.0), four(-np.inf)
        for a in range(np.uint64(A)):
            short()
            values = lanes(Q[w + a], Q[x + a], Q[y + a], Q[z + a])
            best, top = where(values > top, np.int64(a), best), where(values > top, values, top)
        top, there = where(top > cap, cap, top), first(end - s)
        moved |= some(there & ~(top == load_where(V, s, there)))
        store_first(V, s, top, end - s)
        store_first(policy, s, best, end - s)
    return moved


@kernel
def plan_ucbvi(x: State) -> None:
    H, S = x.V.shape
    A, moved = x.Q.shape[1] // S, False  # whether V changed at the stage after this one
    for remaining in range(1, H + 1):
        h = np.uint64(H - remaining)
        start, end = (0, S) if moved or x.stale[h] == _ALL else (max(x.stale[h], 0), x.stale[h] + 1)
        _back_up(x, h, start * A, end * A)
        moved = _choose(x.Q[h], A, remaining, start, end, x.V[h], x.policy[h])
        x.stale[h] = _NONE


@part
def _list(seen: Array, hits: Array, depth: Array, dense: Array, h: int, cell: Any, t: int) -> bool:
    """Count a transition to state t in a cell's list. If that is full, move its group to `dense` instead."""
    group = cell // _GROUP
    for rank in range(len(seen)):
        if hits[rank, h, cell] == 0 or seen[rank, h, cell] == t:
            seen[rank, h, cell] = t
            hits[rank, h, cell] += 1
            depth[h, group] = max(depth[h, group], rank + 1)
            return True
    for rank in range(len(seen)):
        for i in range(_GROUP):
            dense[h, group, seen[rank, h, group * _GROUP + i], i] += hits[rank, h, group * _GROUP + i]
    depth[h, group] = -1
    return False


@kernel
def observe_ucbvi(x: State, states: Ints, actions: Ints, rewards: Floats) -> None:
    H, S = x.V.shape
    A = x.Q.shape[1] // S
    for h in range(H):
        cell, target = np.uint64(states[h] * A + actions[h]), np.uint64(states[h + 1])
        group, i = cell // np.uint64(_GROUP), cell % np.uint64(_GROUP)
        N = x.visits[h, cell] = x.visits[h, cell] + 1
        x.bonus[h, cell] = min(H - h, x.radius / math.sqrt(N + 1))
        x.stale[h] = states[h] if x.stale[h] == _NONE else _ALL
        if x.depth[h, group] < 0 or not _list(
            x.seen, x.hits, x.depth, x.dense, h, np.int64(cell), states[h + 1]
        ):
            x.dense[h, group, target, i] += 1
        share = 1 / N
        for t in range(S if len(x.P_hat) else 0):
            short()
            x.P_hat[h, cell, t] = x.dense[h, group, t, i] * share


class UCBVI(Compiled):
    """`bonus_scale` multiplies the bonus before it is clipped. Ties go to the first action."""

    family = "ucbvi"
    plan_kernel = plan_ucbvi
    observe_kernel = observe_ucbvi

    def __init__(self, task: Task, *, bonus_scale: float = 1.0):
        H, S, A = shape = task.H, task.S, task.A
        radius = bonus_scale * 2 * H * math.sqrt(math.log(2 * S * A * H * task.K / task.delta))
        groups, small = -(-S * A // _GROUP), H * S * A * S <= _EXPOSED
        listed = S >= _LISTED_FROM and not small
        lists = (S // 8 * listed, H, groups * _GROUP)  # a longer list would be slower than a dense row
        self.state = x = State(
            r=np.array(task.rewards, dtype=np.float64).reshape(H, -1),
            radius=radius,
            visits=np.zeros(lists[1:], dtype=np.int32),
            depth=np.full((H, groups), 0 if listed else -1, dtype=np.int32),
            seen=np.zeros(lists, dtype=np.int32),
            hits=np.zeros(lists, dtype=np.int32),
            dense=np.zeros((H, groups, S, _GROUP), dtype=np.int32),
            P_hat=np.full((H * small, S * A, S), 1 / S),
            stale=np.full(H, _ALL),
            sums=np.zeros(groups * _GROUP),
            policy=np.zeros((H, S), dtype=np.int32),
            V=np.zeros((H, S)),
            Q=np.zeros((H, S * A)),
            bonus=np.minimum(np.arange(H, 0, -1), float(radius)).repeat(S * A).reshape(H, -1),
        )
        P_hat = x.P_hat.reshape(*shape, S) if small else None
        self.exposed = Plan(x.policy, x.V, x.Q.reshape(shape), x.bonus.reshape(shape), P_hat)
