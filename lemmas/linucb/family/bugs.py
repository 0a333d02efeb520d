"""Planted bugs in LinUCB. Each is one small change, and its docstring says which."""

from dataclasses import replace

import numpy as np

from verify import Plan, Task
from verify.typing import Array

from ..notation import n, told_beta, width
from .plain import Library, Plain, Tight, Undeclared

# These four are of kinds that libraries have shipped.


class UninvertedStart(Library):
    """Until an arm's first pull, its inverse is ridge I and not I / ridge, as in mabwiser."""

    def inverse(self) -> Array:
        untrained = (self.design == self.penalty() * np.eye(self.x.shape[2])).all(axis=(1, 2))
        return np.where(untrained[:, None, None], self.design, super().inverse())


class NoMultiplier(Plain):
    """The bonus has lost its multiplier, as once in contextualbandits."""

    def multiple(self) -> float:
        return 1.0


class NoSquareRoot(Plain):
    """The bonus has lost its square root, as once in contextualbandits."""

    def bonus(self, squared_width: Array) -> Array:
        return np.asarray(self.multiple() * squared_width)


class MeanTwice(Library):
    """The prediction is added to the index twice, as once in RLlib."""

    def shown(self, estimate: Array, bonus: Array) -> Plan:
        return super().shown(2 * estimate, bonus)


class ShortBonus(Undeclared):
    """The bonus is 1% below the least that the proof allows."""

    def multiple(self) -> Array | float:
        return 0.99 * super().multiple()


class LongBonus(Plain):
    """The bonus is 1% above its formula."""

    def multiple(self) -> Array | float:
        return 1.01 * super().multiple()


class NoUnionOverArms(Tight):
    """Each arm has a model, and each model spends the whole of delta."""

    per_arm = True

    def __init__(self, task: Task) -> None:
        super().__init__(replace(task, delta=task.delta * task.A))


class NoBias(Tight):
    """The radius leaves out sqrt(ridge) Theta."""

    def __init__(self, task: Task) -> None:
        super().__init__(replace(task, extras={"Theta": 0.0}))


class GrowingMultiple(Plain):
    """The multiple of the width grows as the tenth root of the round, and says so."""

    bonus_formula = told_beta * n**0.1 * width

    def multiple(self) -> Array | float:
        return float(super().multiple() * (self.k + 1) ** 0.1)


class RidgeOfOne(Plain):
    """The ridge that it is told is ignored."""

    def penalty(self) -> float:
        return 1.0


class DiagonalDesign(Plain):
    """Only the diagonal of the design matrix is inverted."""

    def inverse(self) -> Array:
        return np.linalg.inv(self.design * np.eye(self.x.shape[2]))


class StaleInverse(Plain):
    """After the thousandth round, the inverse is not computed again."""

    kept: Array

    def inverse(self) -> Array:
        if self.k <= 1000:
            self.kept = super().inverse()
        return self.kept


class LateReward(Plain):
    """Each reward enters the regression one round late."""

    owed: Array | float = 0.0

    def learn(self, model: int, x: Array, reward: float) -> None:
        super().learn(model, x, 0.0)
        self.paid[model] += self.owed
        self.owed = reward * x


class OnlySuccesses(Plain):
    """A round that pays nothing is dropped."""

    def learn(self, model: int, x: Array, reward: float) -> None:
        if reward:
            super().learn(model, x, reward)


class WholeRewards(Plain):
    """Each reward is cut to a whole number."""

    def learn(self, model: int, x: Array, reward: float) -> None:
        super().learn(model, x, int(reward))


class Forgetful(Plain):
    """The earlier rewards are discounted by 0.9999 in each round."""

    def learn(self, model: int, x: Array, reward: float) -> None:
        self.paid *= 0.9999
        super().learn(model, x, reward)


class FirstContext(Plain):
    """It learns with the features of the first context, whichever was drawn."""

    def observe(self, states: Array, actions: Array, rewards: Array) -> None:
        super().observe(0 * states, actions, rewards)


class AliasedRewards(Library):
    """The arms have a design matrix each, but one vector of rewards between them."""

    def learn(self, model: int, x: Array, reward: float) -> None:
        super().learn(model, x, 0.0)
        self.paid += reward * x


class TimidChoice(Plain):
    """The choice of arm counts the bonus at 99%."""

    def shown(self, estimate: Array, bonus: Array) -> Plan:
        return replace(super().shown(estimate, bonus), policy=(estimate + 0.99 * bonus).argmax(axis=2))


class NeverTheLastArm(Plain):
    """The choice leaves out the last arm."""

    def shown(self, estimate: Array, bonus: Array) -> Plan:
        policy = (estimate + bonus)[..., : max(1, self.task.A - 1)].argmax(axis=2)
        return replace(super().shown(estimate, bonus), policy=policy)


class LowCap(Plain):
    """V is clipped at 0.99."""

    def shown(self, estimate: Array, bonus: Array) -> Plan:
        plan = super().shown(estimate, bonus)
        return replace(plan, V=np.minimum(plan.V, 0.99))


BUGS = [
    UninvertedStart,
    NoMultiplier,
    NoSquareRoot,
    MeanTwice,
    ShortBonus,
    LongBonus,
    NoUnionOverArms,
    NoBias,
    GrowingMultiple,
    RidgeOfOne,
    DiagonalDesign,
    StaleInverse,
    LateReward,
    OnlySuccesses,
    WholeRewards,
    Forgetful,
    FirstContext,
    AliasedRewards,
    TimidChoice,
    NeverTheLastArm,
    LowCap,
]
