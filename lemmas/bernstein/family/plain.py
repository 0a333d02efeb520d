"""The algorithm in plain NumPy, with a method for each choice. A bug or a variant overrides one."""

import numpy as np

from verify import Plan, Task
from verify.typing import Array


class Plain:
    """The same agent as the built-in."""

    family = "bernstein"

    def __init__(self, task: Task) -> None:
        self.task, self.H = task, task.H
        self.L = self.logarithm()
        self.counts: Array = np.zeros((task.H, task.S, task.A, task.S))
        self.earned = np.zeros((task.H, task.S, task.A))

    def logarithm(self) -> float:
        task = self.task
        return float(np.log(2 * task.S * task.A * task.H * task.K / task.delta))

    def top(self, h: int) -> float:
        """The cap of stage h."""
        return self.H - h

    def rewards(self, h: int, N: Array) -> Array:
        means: Array = self.earned[h] / N if self.task.rewards is None else self.task.rewards[h]
        return means

    def model(self, h: int, N: Array) -> Array:
        P_hat: Array = self.counts[h] / N[..., None]
        return P_hat

    def variance(self, P_hat: Array, later: Array, N: Array) -> Array:
        variance: Array = (P_hat * (later - (P_hat @ later)[..., None]) ** 2).sum(axis=2)
        return variance

    def bonus(self, h: int, variance: Array, N: Array) -> Array:
        R, x = self.H - h - 1, self.L / N
        bonus: Array = np.maximum(np.sqrt(2 * x * variance), 2 * R * x) + 3 * R * x
        return bonus

    def later(self, h: int, V: Array) -> Array:
        """The values after stage h. `V` has a last row of zeros."""
        later: Array = V[h + 1]
        return later

    def unvisited(self, h: int) -> Array | float:
        return self.top(h)

    def clip(self, h: int, Q: Array) -> Array:
        clipped: Array = np.minimum(self.top(h), Q)
        return clipped

    def value(self, h: int, Q: Array) -> Array:
        value: Array = Q.max(axis=1)
        return value

    def choose(self, Q: Array) -> Array:
        policy: Array = Q.argmax(axis=2)
        return policy

    def plan(self) -> Plan:
        visits = self.counts.sum(axis=3)
        V, Q, bonus = np.zeros((self.H + 1, self.task.S)), np.empty(visits.shape), np.empty(visits.shape)
        for h in reversed(range(self.H)):
            N = np.maximum(visits[h], 1)
            P_hat, later = self.model(h, N), self.later(h, V)
            bonus[h] = self.bonus(h, self.variance(P_hat, later, N), N)
            backup = self.rewards(h, N) + P_hat @ later + bonus[h]
            Q[h] = self.clip(h, np.where(visits[h] > 0, backup, self.unvisited(h)))
            V[h] = self.value(h, Q[h])
        return Plan(self.choose(Q), V[:-1], Q, bonus)

    def observe(self, states: Array, actions: Array, rewards: Array | None = None) -> None:
        stages = np.arange(self.H)
        self.counts[stages, states[:-1], actions, states[1:]] += 1
        if rewards is not None:
            self.earned[stages, states[:-1], actions] += rewards
