"""Ways to write UCB that its proof still covers."""

from typing import Any, ClassVar

import numpy as np

from verify import Plan, Task, log, sqrt
from verify.quantities import N, k
from verify.typing import Array


class RandomTies:
    """Keeps running means, and draws among the arms with the largest index."""

    family = "ucb"
    dtype: Any = np.float64
    unpulled = np.inf

    def __init__(self, task: Task) -> None:
        self.task, self.pulls, self.means = task, np.zeros(task.A, self.dtype), np.zeros(task.A, self.dtype)
        self.log = self.dtype(np.log(2 * task.K * task.A / task.delta))

    def plan(self) -> Plan:
        bonus = np.where(self.pulls > 0, np.sqrt(2 * self.log / np.maximum(self.pulls, 1)), self.unpulled)
        Q = self.means + bonus
        arm = self.choose(Q)
        return Plan(np.full((1, 1), arm), Q[None, None, arm], Q[None, None], bonus[None, None])

    def choose(self, Q: Array) -> int:
        best = np.flatnonzero(Q == Q.max())
        return int(best[int(self.task.rng.random() * len(best))])

    def observe(self, states: Array, actions: Array, rewards: Array) -> None:
        arm = actions[0]
        self.pulls[arm] += 1
        self.means[arm] += (self.dtype(rewards[0]) - self.means[arm]) / self.pulls[arm]


class SinglePrecision(RandomTies):
    """All in float32."""

    dtype = np.float32


class EachArmFirst(RandomTies):
    """Pulls each arm once, from the last down, and until then shows a finite index for it."""

    unpulled = 1e6

    def choose(self, Q: Array) -> int:
        return int(Q.argmax() if self.pulls.all() else np.flatnonzero(self.pulls == 0)[-1])


class OnlyPolicyAndValue(EachArmFirst):
    """Shows no indices, and caps its value at 1, which is also what an unpulled arm is worth to it."""

    unpulled = 1.0

    def plan(self) -> Plan:
        plan = super().plan()
        return Plan(plan.policy, np.minimum(plan.V, 1))


class ClippedIndices(RandomTies):
    """Clips each index at 1, and draws among those that reach it."""

    def plan(self) -> Plan:
        plan = super().plan()
        Q = np.minimum(np.asarray(plan.Q), 1)
        return Plan(np.full((1, 1), self.choose(Q[0, 0])), Q.max(axis=2), Q, plan.bonus)


class UCB1:
    """Knows neither K nor delta, and takes any rewards. It has no index until each arm has been pulled."""

    family = "ucb"
    bonus_formula = sqrt(2 * log(k) / N)
    supports: ClassVar = {"A": (2, None), "reward_noise": ("bernoulli", "uniform", "none")}

    def __init__(self, task: Task) -> None:
        self.task, self.pulls, self.totals = task, np.zeros(task.A), np.zeros(task.A)
        self.bonus: Array = np.zeros(task.A)

    def plan(self) -> Plan:
        Q = self.totals / np.maximum(self.pulls, 1) + self.bonus
        arm = self.choose(Q) if self.pulls.all() else int(self.pulls.argmin())
        return Plan(np.full((1, 1), arm), Q[None, None, arm], Q[None, None], self.bonus[None, None])

    def choose(self, Q: Array) -> int:
        return int(Q.argmax())

    def observe(self, states: Array, actions: Array, rewards: Array) -> None:
        self.pulls[actions[0]] += 1
        self.totals[actions[0]] += rewards[0]
        if self.pulls.all():
            self.bonus = np.sqrt(2 * np.log(self.pulls.sum()) / self.pulls)


VARIANTS: list[type] = [RandomTies, SinglePrecision, EachArmFirst, OnlyPolicyAndValue, ClippedIndices, UCB1]
