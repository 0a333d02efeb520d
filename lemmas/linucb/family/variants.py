"""Agents that differ from the built-in only where the proof leaves a choice."""

import numpy as np

from verify import Plan, Task, log, sqrt
from verify.typing import Array

from ..notation import n, width
from .plain import Library, Plain, Tight


class PerArm(Tight):
    """Each arm has a model, with the proved width."""

    per_arm = True


class OwnRidge(Library):
    """It keeps a ridge of its own, whatever it is told."""

    ridge = 0.7

    def penalty(self) -> float:
        return self.ridge


class LogarithmicMultiple(Plain):
    """The multiple of the width is sqrt(2 ln n), as in UCB1."""

    bonus_formula = sqrt(2 * log(n)) * width

    def multiple(self) -> float:
        return float(np.sqrt(2 * np.log(self.k + 1)))


class ClippedWithRandomTies(Plain):
    """It clips the indices to [0, 1] before it chooses, and breaks ties at random."""

    def shown(self, estimate: Array, bonus: Array) -> Plan:
        Q = np.clip(estimate + bonus, 0, 1)
        V = Q.max(axis=2)
        return Plan(((Q == V[..., None]) * (1 + self.task.rng.random(Q.shape))).argmax(axis=2), V, Q, bonus)


class OnlyPolicyAndV(Plain):
    """It shows neither Q nor its bonus."""

    def shown(self, estimate: Array, bonus: Array) -> Plan:
        plan = super().shown(estimate, bonus)
        return Plan(plan.policy, plan.V)


class RankOneUpdates(Plain):
    """It keeps the inverse by the Sherman-Morrison formula."""

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.kept = super().inverse()

    def inverse(self) -> Array:
        return self.kept

    def learn(self, model: int, x: Array, reward: float) -> None:
        super().learn(model, x, reward)
        solved = self.kept[model] @ x
        self.kept[model] -= np.outer(solved, solved) / (1 + x @ solved)


class SinglePrecision(Plain):
    """Its sums and its plan are float32."""

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.x, self.design, self.paid = (y.astype(np.float32) for y in (self.x, self.design, self.paid))


VARIANTS = [
    Plain,
    Tight,
    PerArm,
    Library,
    OwnRidge,
    LogarithmicMultiple,
    ClippedWithRandomTies,
    OnlyPolicyAndV,
    RankOneUpdates,
    SinglePrecision,
]
