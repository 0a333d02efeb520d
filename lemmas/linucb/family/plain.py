"""LinUCB in plain NumPy, with a method for each choice. The bugs and the variants each override one."""

import numpy as np

from verify import Plan, Task
from verify.typing import Array

from ..notation import beta, width


class Plain:
    """It inverts each design matrix afresh, and its bonus is `task.beta` widths."""

    family = "linucb"
    per_arm = False

    def __init__(self, task: Task) -> None:
        self.task, self.x = task, np.asarray(task.features)
        models, d = task.A if self.per_arm else 1, self.x.shape[2]
        self.model = np.arange(task.A) % models  # of each arm
        self.design: Array = np.tile(self.penalty() * np.eye(d), (models, 1, 1))
        self.paid: Array = np.zeros((models, d))
        self.k = 0

    def penalty(self) -> float:
        return float(self.task.ridge or 0)

    def inverse(self) -> Array:
        return np.linalg.inv(self.design)

    def multiple(self) -> Array | float:
        return float(self.task.beta or 0)

    def bonus(self, squared_width: Array) -> Array:
        return np.asarray(self.multiple() * np.sqrt(squared_width))

    def shown(self, estimate: Array, bonus: Array) -> Plan:
        Q = estimate + bonus
        return Plan(Q.argmax(axis=2), Q.max(axis=2), Q, bonus)

    def plan(self) -> Plan:
        solved = np.einsum("sai,aij->saj", self.x, self.inverse()[self.model])[None]
        return self.shown(
            (solved * self.paid[self.model]).sum(axis=3), self.bonus((solved * self.x).sum(axis=3))
        )

    def observe(self, states: Array, actions: Array, rewards: Array) -> None:
        self.k += 1
        self.learn(self.model[actions[0]], self.x[states[0], actions[0]], rewards[0])

    def learn(self, model: int, x: Array, reward: float) -> None:
        self.design[model] += np.outer(x, x)
        self.paid[model] += reward * x


class Undeclared(Plain):
    """The least bonus that the proof allows, beta_k widths, but with no formula for it."""

    def multiple(self) -> Array | float:
        gain = np.linalg.slogdet(self.design / self.penalty()).logabsdet
        radius = np.sqrt(gain + 2 * np.log(len(gain) / self.task.delta)) / 2
        return np.asarray(radius[self.model] + np.sqrt(self.penalty()) * self.task.extras["Theta"])


class Tight(Undeclared):
    """The same, with its formula."""

    bonus_formula = beta * width


class Library(Plain):
    """As libraries have it: a model for each arm, and a bonus of one width."""

    per_arm = True
    bonus_formula = width

    def multiple(self) -> Array | float:
        return 1.0
