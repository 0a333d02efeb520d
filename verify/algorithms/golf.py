"""GOLF (Lecture 11, Algorithm 3) on a finite product class, which it never enumerates.

The confidence set constrains neighbouring stages only. So a member of F_h belongs to some tail
(f_h, ..., f_{H-1}) that passes all its tests exactly when it passes beside a member of F_{h+1} that does: one
backward pass finds these members, and one forward walk picks the most optimistic function.
"""

from typing import NamedTuple

import numpy as np

from verify.agent import Compiled, Plan, Task
from verify.arrays import Array, Floats, Ints
from verify.errors import InputError
from verify.jit import inline, kernel


class State(NamedTuple):
    """Stages are padded to the n members of the largest. Stage H has one member, the function 0.

    Members of a stage with the same maxima set the same regression problem, a *target*, which is solved once.
    Losses leave out the sum of the squared targets, which the test subtracts anyway.
    """

    sizes: Ints  # [H + 1]: members
    widths: Ints  # [H + 1]: targets
    table: Floats  # [H, S, A, n]: the members, with the best start value first at stage 0
    greedy: Array  # [H, n, S]
    target_of: Ints  # [H + 1, n]
    next_value: Floats  # [H, S, n]: max_a f_{h+1}, by target
    rewards: Floats  # [H, S, A]
    beta: float
    episodes: Ints  # [1]
    last: Ints  # [H, 3]: the latest state, action and next state
    visits: Floats  # [H, S, A]
    sums: Floats  # [H, S, A, n]: of r + max_a f_{h+1}(s', a), by target
    loss: Floats  # [H, n, n]: by target and member
    age: Ints  # [H, n]: the number of episodes that each target's losses cover
    limit: Floats  # [H, n]: the largest loss that passes, by target
    margin: Floats  # [H, n]: at most 0 for a member that starts a passing tail
    wanted: Ints  # [H + 1, n]: 1 for the target of such a member
    chosen: Ints  # [H]
    policy: Array
    V: Floats
    Q: Floats


@inline
def _add_cell(g: State, h: int, j: int, s: int, a: int, count: float, total: float) -> None:
    """Add to target j's losses `count` samples of one cell, whose targets sum to `total`."""
    loss, f = g.loss[h, j], g.table[h, s, a]
    for i in range(g.sizes[h]):
        loss[np.uint64(i)] += f[np.uint64(i)] * (count * f[np.uint64(i)] - 2.0 * total)


@inline
def _catch_up(g: State, h: int, j: int) -> None:
    """Bring target j's losses up to date. They lapse while no passing member sets that target."""
    if g.age[h, j] == g.episodes[0] - 1:
        s, a, following = g.last[h, 0], g.last[h, 1], g.last[h, 2]
        _add_cell(g, h, j, s, a, 1.0, g.rewards[h, s, a] + g.next_value[h, following, j])
    elif g.age[h, j] < g.episodes[0]:
        for i in range(g.sizes[h]):
            g.loss[h, j, i] = 0.0
        for s in range(g.Q.shape[1]):
            for a in range(g.Q.shape[2]):
                _add_cell(g, h, j, s, a, g.visits[h, s, a], g.sums[h, s, a, j])
    g.age[h, j] = g.episodes[0]


@inline
def _least(values: Floats, count: int) -> float:
    """Four running minima, as the processor can work on them side by side."""
    a = b = c = d = values[0]
    for block in range(count // 4):
        i = np.uint64(4 * block)
        a, b = min(a, values[i]), min(b, values[i + np.uint64(1)])
        c, d = min(c, values[i + np.uint64(2)]), min(d, values[i + np.uint64(3)])
    for rest in range(count - count % 4, count):
        a = min(a, values[rest])
    return float(min(min(a, b), min(c, d)))


@inline
def _sift(g: State, h: int) -> None:
    """Find the members of stage h that pass beside some wanted target."""
    margin = g.margin[h]
    for i in range(g.sizes[h]):
        margin[i] = 1.0
    for j in range(g.widths[h + 1]):
        if g.wanted[h + 1, j]:
            _catch_up(g, h, j)
            loss = g.loss[h, j]
            limit = g.limit[h, j] = _least(loss, g.sizes[h]) + g.beta
            for i in range(g.sizes[h]):
                margin[np.uint64(i)] = min(margin[np.uint64(i)], loss[np.uint64(i)] - limit)
    if h > 0:
        for j in range(g.widths[h]):
            g.wanted[h, j] = 0
        for i in range(g.sizes[h]):
            g.wanted[h, np.uint64(g.target_of[h, i])] |= margin[i] <= 0


@inline
def _first_passing(g: State, h: int) -> int:
    """The first member of stage h that starts a passing tail and passes beside the one chosen before it."""
    for i in range(g.sizes[h]):
        if g.margin[h, i] <= 0:
            j = g.target_of[h, i]
            if h == 0 or g.loss[h - 1, j, g.chosen[h - 1]] <= g.limit[h - 1, j]:
                return i
    return 0  # never reached: the chain of best fits always passes


@inline
def _adopt(g: State, h: int, i: int) -> None:
    g.chosen[h] = i
    for s in range(g.Q.shape[1]):
        for a in range(g.Q.shape[2]):
            g.Q[h, s, a] = g.table[h, s, a, i]
        g.policy[h, s] = g.greedy[h, i, s]
        g.V[h, s] = g.Q[h, s, g.policy[h, s]]


@kernel
def _plan(g: State) -> None:
    H = len(g.chosen)
    for h in range(H - 1, -1, -1):
        _sift(g, h)
    for h in range(H):
        i = _first_passing(g, h)
        if i != g.chosen[h]:
            _adopt(g, h, i)


@kernel
def _observe(g: State, states: Ints, actions: Ints, rewards: Floats) -> None:
    g.episodes[0] += 1
    for h in range(len(actions)):
        s, a, following = states[h], actions[h], states[h + 1]
        g.last[h, 0], g.last[h, 1], g.last[h, 2] = s, a, following
        g.visits[h, s, a] += 1.0
        r, sums, value = g.rewards[h, s, a], g.sums[h, s, a], g.next_value[h, following]
        for j in range(g.widths[h + 1]):
            sums[np.uint64(j)] += r + value[np.uint64(j)]


class GOLF(Compiled):
    """Plays the most optimistic function of the confidence set. `bonus_scale` multiplies its width beta."""

    family = "golf"
    plan_kernel = _plan
    observe_kernel = _observe

    def __init__(self, task: Task, *, bonus_scale: float = 1.0) -> None:
        if task.function_class is None or task.beta is None or task.rewards is None:
            raise InputError("golf needs a function class, beta and the rewards. Try `--mdp complete`.")
        if not bonus_scale >= 0:
            raise InputError(f"golf: bonus_scale is {bonus_scale}. Give a number that is at least 0.")
        first, *later = task.function_class
        by_optimism = first[np.argsort(-first[:, task.start].max(axis=1), kind="stable")]
        self.state = _initial([by_optimism, *later], task.rewards, bonus_scale * task.beta)
        self.exposed = Plan(self.state.policy, self.state.V, self.state.Q)


def _initial(stages: list[Floats], rewards: Floats, beta: float) -> State:
    (H, S, A), n = rewards.shape, max(map(len, stages))
    g = State(
        sizes=np.array([*map(len, stages), 1]),
        widths=np.ones(H + 1, dtype=np.int64),
        table=np.zeros((H, S, A, n)),
        greedy=np.zeros((H, n, S), dtype=np.int32),
        target_of=np.zeros((H + 1, n), dtype=np.int64),
        next_value=np.zeros((H, S, n)),
        rewards=np.array(rewards, dtype=np.float64, order="C"),
        beta=float(beta),
        episodes=np.zeros(1, dtype=np.int64),
        last=np.zeros((H, 3), dtype=np.int64),
        visits=np.zeros((H, S, A)),
        sums=np.zeros((H, S, A, n)),
        loss=np.zeros((H, n, n)),
        age=np.zeros((H, n), dtype=np.int64),
        limit=np.zeros((H, n)),
        margin=np.zeros((H, n)),
        wanted=np.ones((H + 1, n), dtype=np.int64),
        chosen=np.full(H, -1),
        policy=np.zeros((H, S), dtype=np.int32),
        V=np.zeros((H, S)),
        Q=np.zeros((H, S, A)),
    )
    for h, F in enumerate(stages):
        g.table[h, :, :, : len(F)], g.greedy[h, : len(F)] = F.transpose(1, 2, 0), F.argmax(axis=2)
        values, g.target_of[h, : len(F)] = np.unique(F.max(axis=2), axis=0, return_inverse=True)
        g.widths[h] = len(values)
        if h > 0:
            g.next_value[h - 1, :, : len(values)] = values.T
    return g
