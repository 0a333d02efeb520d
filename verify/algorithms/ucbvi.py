"""UCBVI (Lecture 11, Algorithm 1). It redoes a backup only when one of its inputs has changed."""

import math
from typing import NamedTuple

import numpy as np

from verify.agent import Compiled, Plan, Task
from verify.arrays import Array, Floats, Ints
from verify.jit import inline

_NONE, _ALL = -1, -2  # in `stale`, beside the number of a state
_MODEL_ENTRIES = 4096  # P_hat is exposed for models up to this size


class State(NamedTuple):
    """A cell lists its successors in `seen` and `hits` until they are full, and then uses its row of `dense`.

    The operating system backs only those rows with memory, so a sparse model costs what its non-zeros do.
    """

    r: Floats
    radius: float  # the bonus of an unvisited cell, before the clip
    visits: Ints  # [H, S, A]
    share: Floats  # 1 / visits
    listed: Array  # [H, S, A]: the number of successors listed, or -1 once the row is dense
    seen: Array  # [H, S, A, width]
    hits: Array
    dense: Array  # [H, S, A, S]
    stale: Ints  # [H]: the state whose data changed since the last plan
    policy: Array
    V: Floats
    Q: Floats
    bonus: Floats
    P_hat: Floats  # empty for a large model


@inline
def _empirical_mean(state: State, h: int, s: int, a: int, f: Floats, unvisited: float) -> float:
    total, listed = 0.0, state.listed[h, s, a]
    if listed < 0:
        for t in range(len(f)):
            total += state.dense[h, s, a, t] * f[t]
    elif listed == 0:
        return unvisited
    else:
        for i in range(listed):
            total += state.hits[h, s, a, i] * f[np.uint32(state.seen[h, s, a, i])]
    return total * float(state.share[h, s, a])


@inline
def plan_ucbvi(state: State) -> None:
    H, S, A = state.r.shape
    moved = False  # whether V changed at the stage after this one
    for h in range(H - 1, -1, -1):
        stale, later = state.stale[h], state.V[min(h + 1, H - 1)]
        first, end = (0, S) if moved or stale == _ALL else (max(stale, 0), stale + 1)
        uniform, moved = 0.0, False  # an unvisited cell is given the uniform model
        for t in range(S):
            uniform += later[t]
        uniform /= S
        for unsigned in range(np.uint64(first), np.uint64(end)):
            s, best, top = np.int64(unsigned), 0, -np.inf
            for a in range(A):
                Q = state.r[h, s, a] + state.bonus[h, s, a]
                if h < H - 1:
                    Q += _empirical_mean(state, h, s, a, later, uniform)
                state.Q[h, s, a] = Q
                best = a if Q > top else best
                top = Q if Q > top else top
            V = min(top, H - h)
            moved |= V != state.V[h, s]
            state.V[h, s], state.policy[h, s] = V, best
        state.stale[h] = _NONE


@inline
def _count(state: State, h: int, s: int, a: int, t: int) -> None:
    listed = state.listed[h, s, a]
    for i in range(listed):
        if state.seen[h, s, a, i] == t:
            state.hits[h, s, a, i] += 1
            return
    if 0 <= listed < state.seen.shape[3]:
        state.seen[h, s, a, listed], state.hits[h, s, a, listed] = t, 1
        state.listed[h, s, a] += 1
        return
    for i in range(listed):
        state.dense[h, s, a, state.seen[h, s, a, i]] = state.hits[h, s, a, i]
    state.listed[h, s, a] = -1
    state.dense[h, s, a, t] += 1


@inline
def observe_ucbvi(state: State, states: Ints, actions: Ints, rewards: Floats) -> None:
    H, S, _ = state.r.shape
    for h in range(H):
        s, a = states[h], actions[h]
        _count(state, h, s, a, states[h + 1])
        state.visits[h, s, a] += 1
        N = state.visits[h, s, a]
        share = state.share[h, s, a] = 1 / N
        state.bonus[h, s, a] = min(H - h, state.radius / math.sqrt(N + 1))
        state.stale[h] = s if state.stale[h] == _NONE else _ALL
        if len(state.P_hat):
            for t in range(S):
                state.P_hat[h, s, a, t] = state.dense[h, s, a, t] * share


class UCBVI(Compiled):
    """`bonus_scale` multiplies the bonus before it is clipped. Ties go to the first action."""

    family = "ucbvi"
    plan_kernel = plan_ucbvi
    observe_kernel = observe_ucbvi

    def __init__(self, task: Task, *, bonus_scale: float = 1.0):
        H, S, A = cells = task.H, task.S, task.A
        radius = bonus_scale * 2 * H * math.sqrt(math.log(2 * S * A * H * task.K / task.delta))
        small = H * S * A * S <= _MODEL_ENTRIES
        width = 0 if small else min(16, S // 4)
        self.state = state = State(
            r=np.array(task.rewards, dtype=np.float64, order="C"),
            radius=radius,
            visits=np.zeros(cells, dtype=np.int64),
            share=np.zeros(cells),
            listed=np.zeros(cells, dtype=np.int32),
            seen=np.zeros((*cells, width), dtype=np.int32),
            hits=np.zeros((*cells, width), dtype=np.int32),
            dense=np.zeros((*cells, S), dtype=np.int32),
            stale=np.full(H, _ALL),
            policy=np.zeros((H, S), dtype=np.int32),
            V=np.zeros((H, S)),
            Q=np.zeros(cells),
            bonus=np.minimum(np.arange(H, 0, -1)[:, None, None], np.full(cells, radius)),
            P_hat=np.full((H * small, S, A, S), 1 / S),
        )
        self.exposed = Plan(state.policy, state.V, state.Q, state.bonus, state.P_hat if small else None)
