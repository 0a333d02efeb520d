"""The algorithm, and a bug that its lemmas must catch. Stages count from 0."""

import numpy as np

from verify import Plan, Task
from verify.typing import Array


class Agent:
    """Plans in the empirical model, with the bonus (H - h - 1) min(1, sqrt(L / 2N))."""

    family = "my-paper"

    def __init__(self, task: Task, bonus_scale: float = 1.0) -> None:
        assert task.rewards is not None
        H, S, A = task.rewards.shape
        self.rewards, self.bonus_scale = task.rewards, bonus_scale
        self.L = S * np.log(2) + np.log(S * A * H * task.K / task.delta)
        self.counts = np.zeros((H, S, A, S))

    def radius(self, N: Array) -> Array:
        radius: Array = np.sqrt(self.L / np.maximum(2 * N, self.L))
        return radius

    def plan(self) -> Plan:
        """Called before each episode."""
        H, S, _ = self.rewards.shape
        N = self.counts.sum(axis=3)
        P_hat = self.counts / np.maximum(N, 1)[..., None]
        bonus = self.bonus_scale * self.radius(N)
        Q, V = self.rewards.copy(), np.zeros((H + 1, S))
        for h in reversed(range(H)):
            Q[h] += (H - h - 1) * bonus[h] + P_hat[h] @ V[h + 1]
            V[h] = np.minimum(H - h, Q[h].max(axis=1))
        return Plan(policy=Q.argmax(axis=2), V=V[:H], Q=Q)

    def observe(self, states: Array, actions: Array) -> None:
        """Called after each episode, with its H + 1 states and H actions."""
        self.counts[np.arange(len(actions)), states[:-1], actions, states[1:]] += 1


class NoSquareRoot(Agent):
    """The bonus shrinks as 1 / N."""

    def radius(self, N: Array) -> Array:
        return super().radius(N) ** 2
