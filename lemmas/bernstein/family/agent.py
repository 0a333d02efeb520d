"""The built-in, compiled. It redoes a backup only when one of its inputs has changed."""

import math
from typing import NamedTuple

import numpy as np

from verify import Plan, Task
from verify.kernels import Compiled, kernel, part
from verify.typing import Array

_END = 0  # of a list, so entry 0 is never used
_NEXT_STATE, _COUNT, _LINK = range(3)


class State(NamedTuple):
    """Each cell has a linked list of the next states that it has seen, so a sparse model stays small."""

    r: Array  # [H, S, A]
    L: float
    scale: float
    visits: Array  # [H, S, A]
    heads: Array  # [H, S, A]: the first entry of each list
    entries: Array  # [room, 3]: a next state, its count, and the link to the following entry
    used: Array  # [1]: the last entry in use
    stale: Array  # [H, S]: whether the state was visited since the last plan
    policy: Array  # [H, S]
    V: Array  # [H, S]
    Q: Array  # [H, S, A]
    bonus: Array  # [H, S, A]


@part
def _moments(state: State, h: int, s: int, a: int) -> tuple[float, float]:
    """The empirical mean and variance of the next value, by Welford's update."""
    seen, mean, squares = 0.0, 0.0, 0.0
    entry = state.heads[h, s, a]
    while entry != _END:
        value, count = state.V[h + 1, state.entries[entry, _NEXT_STATE]], state.entries[entry, _COUNT]
        offset, share = value - mean, count / (seen + count)
        squares += seen * share * offset**2
        mean += share * offset
        seen += count
        entry = state.entries[entry, _LINK]
    return mean, squares / seen


@part
def _back_up(state: State, h: int, s: int, a: int) -> None:
    R = len(state.V) - h - 1
    mean, variance = _moments(state, h, s, a) if R else (0.0, 0.0)
    x = state.L / state.visits[h, s, a]
    state.bonus[h, s, a] = state.scale * (max(math.sqrt(2 * x * variance), 2 * R * x) + 3 * R * x)
    state.Q[h, s, a] = min(R + 1, state.r[h, s, a] + mean + state.bonus[h, s, a])


@kernel
def _plan(state: State) -> None:
    H, S, A = state.Q.shape
    moved = False  # whether a value of this stage has changed
    for h in range(H - 1, -1, -1):
        later_moved, moved = moved, False
        for s in range(S):
            if not (later_moved or state.stale[h, s]):
                continue
            best = 0
            for a in range(A):
                if state.visits[h, s, a]:
                    _back_up(state, h, s, a)
                if state.Q[h, s, a] > state.Q[h, s, best]:
                    best = a
            moved |= state.V[h, s] != state.Q[h, s, best]
            state.policy[h, s], state.V[h, s], state.stale[h, s] = best, state.Q[h, s, best], False


@kernel
def _observe(state: State, states: Array, actions: Array, rewards: Array) -> None:
    for h in range(len(actions)):
        s, a = states[h], actions[h]
        state.visits[h, s, a] += 1
        state.stale[h, s] = True
        entry = state.heads[h, s, a]
        while entry != _END and state.entries[entry, _NEXT_STATE] != states[h + 1]:
            entry = state.entries[entry, _LINK]
        if entry == _END:
            entry = state.used[0] = state.used[0] + 1
            state.entries[entry, _NEXT_STATE] = states[h + 1]
            state.entries[entry, _LINK] = state.heads[h, s, a]
            state.heads[h, s, a] = entry
        state.entries[entry, _COUNT] += 1


class BernsteinUCBVI(Compiled):
    """`bonus_scale` multiplies the bonus. An unvisited cell has its cap, and ties go to the first action."""

    family = "bernstein"
    plan_kernel = _plan
    observe_kernel = _observe

    def __init__(self, task: Task, *, bonus_scale: float = 1.0) -> None:
        H, S, A = shape = task.H, task.S, task.A
        caps = np.arange(H, 0, -1.0).repeat(S * A).reshape(shape)
        self.state = state = State(
            r=np.array(task.rewards, dtype=np.float64, order="C"),
            L=math.log(2 * S * A * H * task.K / task.delta),
            scale=float(bonus_scale),
            visits=np.zeros(shape, dtype=np.int64),
            heads=np.full(shape, _END, dtype=np.int64),
            entries=np.zeros((1, 3), dtype=np.int64),
            used=np.zeros(1, dtype=np.int64),
            stale=np.zeros((H, S), dtype=np.bool_),
            policy=np.zeros((H, S), dtype=np.int32),
            V=caps.max(axis=2),
            Q=caps.copy(),
            bonus=caps.copy(),
        )
        self.exposed = Plan(state.policy, state.V, state.Q, state.bonus)

    def reserve(self, episodes: int) -> None:
        state = self.state
        needed = int(state.used[0]) + episodes * len(state.V) + 1  # a step takes at most one entry
        if needed > len(state.entries):
            self.state = state._replace(entries=np.pad(state.entries, [(0, needed), (0, 0)]))
