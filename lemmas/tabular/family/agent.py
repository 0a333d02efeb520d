"""UCBVI (Lecture 11, Algorithm 1). It redoes a backup only when one of its inputs has changed."""

import math
from typing import Any, NamedTuple

import numpy as np

from verify import Plan, Task
from verify.kernels import (
    Compiled,
    first,
    four,
    inline,
    kernel,
    lanes,
    lazy_zeros,
    load,
    load_where,
    short,
    some,
    store,
    store_first,
    total,
    where,
)
from verify.typing import Array, Floats, Ints

_NONE, _ALL = -1, -2  # in `stale`, beside the number of a state
_END, _DENSE = 0, -1  # in `heads` and `links`, beside the number of a slab
_GROUP = 16  # cells of one stage that are backed up together
_LISTED_FROM = 32  # states; with fewer, every group is dense from the start
_DENSE_UP_TO = 2**26  # entries; in a larger model, the lists stay lists
_EXPOSED = 2**12  # the most entries of a model that is shown as P_hat


class State(NamedTuple):
    """Cell (s, a) of a stage is number s * A + a, and the tables of counts pad a stage to whole groups.

    So that a sparse model costs what its non-zeros do, a group starts as a linked list of slabs. The first
    holds the first successor of each cell, the next the second, and so on. When its list grows long, the
    group moves to `dense`.
    """

    r: Floats  # [H, S * A]
    radius: float  # the bonus of an unvisited cell, before the clip
    visits: Array  # [H, cells]
    heads: Array  # [H, groups]
    slabs: Array  # [room, 2, _GROUP]: for each cell, a successor and its count
    links: Array  # [room]: the next slab, but for entry 0, which is the last slab in use
    dense: Array  # [H or 0, groups, S, _GROUP]: a backup runs along the cells, and sums across no lanes
    P_hat: Floats  # [H or 0, S * A, S]
    stale: Ints  # [H]: the state whose data changed since the last plan
    sums: Floats  # [cells]: room for the sums of V over the transitions counted at one stage
    policy: Array
    V: Floats
    Q: Floats  # [H, S * A]
    bonus: Floats


@inline
def _at(f: Floats, states: Array, i: int) -> Any:
    a, b = np.uint32(states[i]), np.uint32(states[i + 1])
    c, d = np.uint32(states[i + 2]), np.uint32(states[i + 3])
    return lanes(f[a], f[b], f[c], f[d])


@inline
def _sum_group(x: State, h: Any, group: Any, f: Floats) -> None:
    a = b = c = d = four(0.0)
    slab = x.heads[h, group]
    for t in range(len(f) if slab == _DENSE else 0):
        short()
        counts = x.dense[h, group, t]
        a, b = a + f[t] * load(counts, 0), b + f[t] * load(counts, 4)
        c, d = c + f[t] * load(counts, 8), d + f[t] * load(counts, 12)
    while slab > _END:
        states, counts = x.slabs[slab, 0], x.slabs[slab, 1]
        a, b = a + _at(f, states, 0) * load(counts, 0), b + _at(f, states, 4) * load(counts, 4)
        c, d = c + _at(f, states, 8) * load(counts, 8), d + _at(f, states, 12) * load(counts, 12)
        slab = x.links[slab]
    sums = x.sums[group * np.uint64(_GROUP) :]
    store(sums, 0, a)
    store(sums, 4, b)
    store(sums, 8, c)
    store(sums, 12, d)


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
            _sum_group(x, h, np.uint64(group), f)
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


@inline
def _list(x: State, h: int, group: Any, i: Any, t: int) -> None:
    """Count a transition to state t in the list of cell i of a group."""
    last, slab, length = _END, x.heads[h, group], 0
    while slab != _END and x.slabs[slab, 1, i] and x.slabs[slab, 0, i] != t:
        last, slab, length = slab, x.links[slab], length + 1
    if slab == _END:
        slab = x.links[0] = x.links[0] + 1
        if last == _END:
            x.heads[h, group] = slab
        else:
            x.links[last] = slab
    x.slabs[slab, 0, i] = t
    x.slabs[slab, 1, i] += 1
    if len(x.dense) and length >= x.V.shape[1] // 8:  # from here on the list would be the slower
        slab, x.heads[h, group] = x.heads[h, group], _DENSE
        while slab != _END:
            for j in range(_GROUP):
                x.dense[h, group, x.slabs[slab, 0, j], j] += x.slabs[slab, 1, j]
            slab = x.links[slab]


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
        if x.heads[h, group] == _DENSE:
            x.dense[h, group, target, i] += 1
        else:
            _list(x, h, group, i, states[h + 1])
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
        cells, groups = H * S * A, -(-S * A // _GROUP)
        small = cells * S <= _EXPOSED
        self._listed = S >= _LISTED_FROM and not small
        densifies = not self._listed or cells * S <= _DENSE_UP_TO
        self.state = x = State(
            r=np.array(task.rewards, dtype=np.float64, order="C").reshape(H, -1),
            radius=radius,
            visits=np.zeros((H, groups * _GROUP), dtype=np.int32),
            heads=np.full((H, groups), _END if self._listed else _DENSE, dtype=np.int32),
            slabs=np.zeros((1, 2, _GROUP), dtype=np.int32),
            links=np.zeros(1, dtype=np.int32),
            dense=lazy_zeros((H * densifies, groups, S, _GROUP), np.int32),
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

    def reserve(self, episodes: int) -> None:
        x = self.state
        needed = int(x.links[0]) + episodes * len(x.V) + 1  # a step takes at most one slab
        if self._listed and needed > len(x.links):
            slabs, links = np.pad(x.slabs, [(0, needed), (0, 0), (0, 0)]), np.pad(x.links, (0, needed))
            self.state = x._replace(slabs=slabs, links=links)
