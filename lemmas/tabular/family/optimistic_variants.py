"""Optimistic algorithms that the printed proof does not cover. They owe only the guarantees."""

import numpy as np

from verify import Plan, Task
from verify.typing import Array

from .plain import PlainUCBVI


class TightHoeffding(PlainUCBVI):
    """The one-sided radius for a next value of range H - h - 1, with delta spread over SAHK events."""

    family = "optimistic"

    def radius(self, N: Array) -> Array:
        radius = (self.remaining - 1)[:, None, None] * np.sqrt((self.L - np.log(2)) / (2 * np.maximum(N, 1)))
        return np.where(N > 0, radius, np.inf)


class QLearning:
    """Q-learning with the step (H + 1) / (H + t) and a Hoeffding bonus. It has no model."""

    family = "optimistic"

    def __init__(self, task: Task) -> None:
        self.task, self.stages = task, np.arange(task.H)
        self.caps = np.arange(task.H, -1, -1.0)
        self.Q = np.tile(self.caps[:-1, None, None], (1, task.S, task.A))
        self.N = np.zeros(self.Q.shape)
        self.V = np.tile(self.caps[:, None], (1, task.S))
        self.L = np.log(2 * self.Q.size * task.K / task.delta)

    def plan(self) -> Plan:
        return Plan(policy=self.Q.argmax(axis=2), V=self.V[:-1])

    def observe(self, states: Array, actions: Array) -> None:
        H, cells = self.task.H, (self.stages, states[:-1], actions)
        self.N[cells] += 1
        t = self.N[cells]
        # Azuma's radius, as the squared weights sum to at most 2H / t. Earlier bonuses were larger.
        bonus = self.caps[1:] * np.sqrt(H * self.L / t)
        assert self.task.rewards is not None
        target = self.task.rewards[cells] + self.V[self.stages + 1, states[1:]] + bonus
        self.Q[cells] += (H + 1) / (H + t) * (target - self.Q[cells])
        self.V[:-1] = np.minimum(self.caps[:-1, None], self.Q.max(axis=2))


VARIANTS: list[type] = [TightHoeffding, QLearning]
