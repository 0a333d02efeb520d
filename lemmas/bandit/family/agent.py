"""UCB for a bandit, which is an MDP with one state and one stage (Lecture 11, Theorem 2)."""

import math
from typing import NamedTuple

import numpy as np

from verify import InputError, Plan, Task
from verify.kernels import Compiled, kernel
from verify.typing import Array, Floats, Ints


class State(NamedTuple):
    pulls: Floats  # [A]
    totals: Floats  # [A]
    width: float  # the bonus after one pull
    policy: Array  # [1, 1]
    V: Floats  # [1, 1]
    Q: Floats  # [1, 1, A]: the indices
    bonus: Floats  # [1, 1, A]


@kernel
def _plan(state: State) -> None:
    best = 0
    for a in range(len(state.pulls)):
        if state.Q[0, 0, a] > state.Q[0, 0, best]:
            best = a
    state.policy[0, 0] = best
    state.V[0, 0] = state.Q[0, 0, best]


@kernel
def _observe(state: State, states: Ints, actions: Ints, rewards: Floats) -> None:
    a = actions[0]
    state.pulls[a] += 1
    state.totals[a] += rewards[0]
    state.bonus[0, 0, a] = state.width / math.sqrt(state.pulls[a])
    state.Q[0, 0, a] = state.totals[a] / state.pulls[a] + state.bonus[0, 0, a]


class UCB(Compiled):
    """Pulls the arm with the largest mean + sqrt(2 ln(2 K A / delta) / N), an unpulled arm first."""

    family = "ucb"
    learns_rewards = True
    plan_kernel = _plan
    observe_kernel = _observe

    def __init__(self, task: Task, *, bonus_scale: float = 1.0) -> None:
        if (task.S, task.H) != (1, 1):
            raise InputError(
                f"ucb plays bandits, with S = H = 1, and this MDP has S = {task.S} and H = {task.H}. "
                "Try --mdp bandit:A=5,gap=0.1."
            )
        if not 0 <= bonus_scale < math.inf:
            raise InputError(f"ucb: bonus_scale is {bonus_scale}. Make it 0 or more.")
        width = bonus_scale * math.sqrt(2 * math.log(2 * task.K * task.A / task.delta))
        Q, bonus = np.full((1, 1, task.A), np.inf), np.full((1, 1, task.A), np.inf)
        policy, V = np.zeros((1, 1), dtype=np.int32), np.zeros((1, 1))
        self.state = State(np.zeros(task.A), np.zeros(task.A), width, policy, V, Q, bonus)
        self.exposed = Plan(policy, V, Q, bonus)
