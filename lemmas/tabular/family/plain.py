"""A correct UCBVI in plain NumPy, cut into methods so small that a bug or a variant overrides only one."""

import numpy as np

from verify import Plan, Task
from verify.typing import Array


class PlainUCBVI:
    family = "ucbvi"

    def __init__(self, task: Task) -> None:
        self.task, self.H, self.S, self.A = task, task.H, task.S, task.A
        self.L = np.log(2 * task.S * task.A * task.H * task.K / task.delta)
        self.stages = np.arange(task.H)
        self.remaining: Array = np.arange(task.H, 0, -1.0)
        self.counts: Array = np.zeros((task.H, task.S, task.A, task.S))

    def rewards(self) -> Array:
        assert self.task.rewards is not None
        return self.task.rewards

    def visits(self) -> Array:
        N: Array = self.counts.sum(axis=3)
        return N

    def model(self, N: Array) -> Array:
        """An unvisited cell is given the uniform model."""
        return np.where(N[..., None] > 0, self.counts / np.maximum(N, 1)[..., None], 1 / self.S)

    def radius(self, N: Array) -> Array:
        radius: Array = 2 * self.H * np.sqrt(self.L / (N + 1))
        return radius

    def bonus(self, N: Array) -> Array:
        bonus: Array = np.minimum(self.remaining[:, None, None], self.radius(N))
        return bonus

    def future(self, h: int, P_hat: Array, V: Array) -> Array:
        """The estimated value `[S, A]` after stage h. `V` has a last row of zeros."""
        future: Array = P_hat[h] @ V[h + 1]
        return future

    def value(self, h: int, Q: Array) -> Array:
        value: Array = np.minimum(self.remaining[h], Q.max(axis=1))
        return value

    def choose(self, Q: Array) -> Array:
        policy: Array = Q.argmax(axis=2)
        return policy

    def plan(self) -> Plan:
        N = self.visits()
        P_hat, bonus = self.model(N), self.bonus(N)
        Q = self.rewards() + bonus
        V = np.zeros((self.H + 1, self.S), dtype=Q.dtype)
        for h in reversed(range(self.H)):
            Q[h] += self.future(h, P_hat, V)
            V[h] = self.value(h, Q[h])
        return Plan(self.choose(Q), V[:-1], Q, bonus, P_hat)

    def observe(self, states: Array, actions: Array, rewards: Array | None = None) -> None:
        self.counts[self.stages, states[:-1], actions, states[1:]] += 1


class LearningUCBVI(PlainUCBVI):
    """It estimates the rewards too. The printed bonus has room: a reward adds 1 to a range of H - 1."""

    learns_rewards = True

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.earned = np.zeros((task.H, task.S, task.A))

    def rewards(self) -> Array:
        means: Array = self.earned / np.maximum(self.visits(), 1)
        return means

    def observe(self, states: Array, actions: Array, rewards: Array | None = None) -> None:
        super().observe(states, actions)
        assert rewards is not None
        self.earned[self.stages, states[:-1], actions] += rewards
