"""GOLF (Lecture 11, Algorithm 3) on a finite product class, which it never enumerates.

The confidence set constrains neighbouring stages only. So a member of F_h belongs to some tail
(f_h, ..., f_{H-1}) that passes all its tests exactly when it passes beside a member of F_{h+1} that does: one
backward pass finds these members, and one forward walk picks the most optimistic function.
"""

from typing import NamedTuple

import numpy as np

from verify import InputError, Plan, Task
from verify.kernels import Compiled, inline, kernel
from verify.typing import Array, Floats, Ints


class State(NamedTuple):
    """Stages are padded to the n members of the largest. Stage H has one member, the function 0.

    Members of a stage with the same maxima set the same regression problem, a *target*, which is solved once.
    Losses leave out the sum of the squared targets, which the test subtracts anyway.
    """

    sizes: Ints  # [H + 1]: members
    widths: Ints  # [H + 1]: targets
    table: Floats  # [H, S * A, n]: the members, with the best start value first at stage 0
    greedy: Array  # [H, n, S]
    target_of: Ints  # [H + 1, n]
    next_value: Floats  # [H, S, n]: max_a f_{h+1}, by target
    rewards: Floats  # [H, S, A]
    beta: float
    episodes: Ints  # [1]
    last_cell: Ints  # [H]: s * A + a, in the latest episode
    last_target: Floats  # [H, n]: r + max_a f_{h+1}(s', a) in that episode, by target
    visits: Floats  # [H, S * A]
    sums: Floats  # [H, S * A, n]: of those numbers over all episodes
    loss: Floats  # [H, n, n]: by target and member
    age: Ints  # [H, n]: the number of episodes that each target's losses cover
    limit: Floats  # [H, n]: the largest loss that passes, by target
    margin: Floats  # [H, n]: at most 0 for a member that starts a passing tail
    wanted: Ints  # [H + 1, n]: 1 for the target of such a member
    chosen: Ints  # [H]
    policy: Array
    V: Floats
    Q: Floats


# The helpers take arrays and not the state, which would double the time to compile.
@inline
def _add_sample(loss: Floats, f: Floats, size: int, target: float) -> None:
    """Add one sample to a target's losses."""
    for i in range(size):
        loss[np.uint64(i)] += f[np.uint64(i)] * (f[np.uint64(i)] - 2.0 * target)


@inline
def _rebuild(loss: Floats, table: Floats, size: int, visits: Floats, sums: Floats, j: int) -> None:
    """Sum target j's losses afresh. They lapse while no passing member sets that target."""
    for i in range(size):
        loss[i] = 0.0
    for cell in range(len(visits)):
        for i in range(size):
            loss[i] += table[cell, i] * (visits[cell] * table[cell, i] - 2.0 * sums[cell, j])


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
def _admit(loss: Floats, size: int, beta: float, margin: Floats) -> float:
    """Lower the margins of the members that pass beside one target. Returns the largest loss that does."""
    limit = _least(loss, size) + beta
    for i in range(size):
        margin[np.uint64(i)] = min(margin[np.uint64(i)], loss[np.uint64(i)] - limit)
    return limit


@inline
def _want(margin: Floats, size: int, target_of: Ints, wanted: Ints) -> None:
    """Mark the targets of the members that pass."""
    for i in range(size):
        wanted[i] = 0
    for i in range(size):
        wanted[np.uint64(target_of[i])] |= margin[i] <= 0


@inline
def _adopt(table: Floats, i: int, greedy: Array, Q: Floats, policy: Array, V: Floats) -> None:
    S, A = Q.shape
    for s in range(S):
        for a in range(A):
            Q[s, a] = table[s * A + a, i]
        policy[s], V[s] = greedy[s], Q[s, greedy[s]]


@kernel
def _plan(g: State) -> None:
    H, episodes = len(g.chosen), g.episodes[0]
    for h in range(H - 1, -1, -1):
        size, margin, cell = g.sizes[h], g.margin[h], g.last_cell[h]
        for i in range(size):
            margin[i] = 1.0
        for j in range(g.widths[h + 1]):
            if g.wanted[h + 1, j]:
                if g.age[h, j] == episodes - 1:
                    _add_sample(g.loss[h, j], g.table[h, cell], size, g.last_target[h, j])
                elif g.age[h, j] < episodes:
                    _rebuild(g.loss[h, j], g.table[h], size, g.visits[h], g.sums[h], j)
                g.age[h, j], g.limit[h, j] = episodes, _admit(g.loss[h, j], size, g.beta, margin)
        if h > 0:
            _want(margin, size, g.target_of[h], g.wanted[h])
    # Some member always passes, since the chain of best fits does.
    for h in range(H):
        for i in range(g.sizes[h]):
            j = g.target_of[h, i]
            if g.margin[h, i] <= 0 and (h == 0 or g.loss[h - 1, j, g.chosen[h - 1]] <= g.limit[h - 1, j]):
                if i != g.chosen[h]:
                    _adopt(g.table[h], i, g.greedy[h, i], g.Q[h], g.policy[h], g.V[h])
                g.chosen[h] = i
                break


@kernel
def _observe(g: State, states: Ints, actions: Ints, rewards: Floats) -> None:
    g.episodes[0] += 1
    for h in range(len(actions)):
        cell = g.last_cell[h] = states[h] * g.rewards.shape[2] + actions[h]
        g.visits[h, cell] += 1.0
        r, value = g.rewards[h, states[h], actions[h]], g.next_value[h, states[h + 1]]
        for j in range(g.widths[h + 1]):
            g.last_target[h, j] = r + value[j]
            g.sums[h, cell, j] += g.last_target[h, j]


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
        table=np.zeros((H, S * A, n)),
        greedy=np.zeros((H, n, S), dtype=np.int32),
        target_of=np.zeros((H + 1, n), dtype=np.int64),
        next_value=np.zeros((H, S, n)),
        rewards=np.array(rewards, dtype=np.float64, order="C"),
        beta=float(beta),
        episodes=np.zeros(1, dtype=np.int64),
        last_cell=np.zeros(H, dtype=np.int64),
        last_target=np.zeros((H, n)),
        visits=np.zeros((H, S * A)),
        sums=np.zeros((H, S * A, n)),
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
        g.table[h, :, : len(F)], g.greedy[h, : len(F)] = F.reshape(len(F), -1).T, F.argmax(axis=2)
        values, g.target_of[h, : len(F)] = np.unique(F.max(axis=2), axis=0, return_inverse=True)
        g.widths[h] = len(values)
        if h > 0:
            g.next_value[h - 1, :, : len(values)] = values.T
    return g
