"""The built-in: Algorithm 1, compiled."""

import math
from typing import NamedTuple

import numpy as np

from verify import InputError, Plan, Task
from verify.kernels import Compiled, kernel
from verify.typing import Array


class State(NamedTuple):
    r: Array  # [H, S, A]
    visits: Array  # [H, S, A]
    first_bonus: float
    policy: Array  # [H, S]
    V: Array  # [H, S]
    Q: Array  # [H, S, A]
    bonus: Array  # [H, S, A]: what the next visit will add


@kernel
def _keep_plan(state: State) -> None:
    """Each update leaves the plan up to date."""


@kernel
def _update(state: State, states: Array, actions: Array, rewards: Array) -> None:
    H, _, A = state.Q.shape
    for h in range(H):
        s, a = states[h], actions[h]
        state.visits[h, s, a] += 1
        t = state.visits[h, s, a]
        later = state.V[h + 1, states[h + 1]] if h + 1 < H else 0.0
        target = state.r[h, s, a] + later + state.bonus[h, s, a]
        state.Q[h, s, a] += (H + 1) / (H + t) * (target - state.Q[h, s, a])
        state.bonus[h, s, a] = state.first_bonus / math.sqrt(t + 1)
        best = 0
        for other in range(1, A):
            if state.Q[h, s, other] > state.Q[h, s, best]:
                best = other
        state.policy[h, s] = best
        state.V[h, s] = min(H, state.Q[h, s, best])


class QLearning(Compiled):
    """Q-learning with the step size (H + 1) / (H + t) and the bonus c sqrt(H^3 L / t)."""

    family = "q-learning"
    plan_kernel = _keep_plan
    observe_kernel = _update

    def __init__(self, task: Task, *, c: float = 0.5) -> None:
        if not 0 <= c < math.inf:
            raise InputError(f"{self.family}: c is {c}. Make it 0 or more.")
        H, S, A = shape = task.H, task.S, task.A
        first_bonus = c * math.sqrt(H**3 * math.log(2 * S * A * H * task.K / task.delta))
        policy, V = np.zeros((H, S), dtype=np.int32), np.full((H, S), float(H))
        Q, bonus = np.full(shape, float(H)), np.full(shape, first_bonus)
        self.state = State(np.array(task.rewards), np.zeros(shape), first_bonus, policy, V, Q, bonus)
        self.exposed = Plan(policy, V, Q, bonus)
