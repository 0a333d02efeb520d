"""Posterior sampling (PSRL), which on a bandit is Thompson sampling."""

from typing import NamedTuple

import numpy as np

from verify import Plan, Task
from verify.kernels import Compiled, kernel, part
from verify.typing import Array, Floats, Ints


class State(NamedTuple):
    rng: np.random.Generator
    wins: Floats  # [H, S, A]: with `losses`, the Beta posterior of each mean reward
    losses: Floats
    arrivals: Floats  # [H - 1, S, A, S]: the Dirichlet posterior of each transition
    policy: Array  # [H, S]
    V: Floats  # [H, S], in the drawn model


@part
def _drawn_mean(rng: np.random.Generator, arrivals: Floats, V: Floats) -> float:
    total, weighted = 0.0, 0.0
    for s in range(len(V)):
        weight = rng.standard_gamma(arrivals[s])
        total += weight
        weighted += weight * V[s]
    return weighted / total


@kernel
def _plan(state: State) -> None:
    H, S, A = state.wins.shape
    for h in range(H - 1, -1, -1):
        for s in range(S):
            state.V[h, s] = -1.0
            for a in range(A):
                Q = state.rng.beta(state.wins[h, s, a], state.losses[h, s, a])
                if h < H - 1:
                    Q += _drawn_mean(state.rng, state.arrivals[h, s, a], state.V[h + 1])
                if state.V[h, s] < Q:
                    state.V[h, s], state.policy[h, s] = Q, a


@kernel
def _observe(state: State, states: Ints, actions: Ints, rewards: Floats) -> None:
    for h in range(len(actions)):
        state.wins[h, states[h], actions[h]] += rewards[h]
        state.losses[h, states[h], actions[h]] += 1 - rewards[h]
        if h < len(actions) - 1:
            state.arrivals[h, states[h], actions[h], states[h + 1]] += 1


class PSRL(Compiled):
    """Draws a model from its posterior before each episode, and plays the policy that is optimal in it."""

    family = "any"
    learns_rewards = True
    plan_kernel = _plan
    observe_kernel = _observe

    def __init__(self, task: Task) -> None:
        H, S, A = task.H, task.S, task.A
        wins, losses, arrivals = np.ones((H, S, A)), np.ones((H, S, A)), np.full((H - 1, S, A, S), 1 / S)
        policy = np.zeros((H, S), dtype=np.int32)
        self.state = State(task.rng, wins, losses, arrivals, policy, np.zeros((H, S)))
        self.exposed = Plan(policy)
