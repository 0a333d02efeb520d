"""Correct ways to write UCBVI. They differ only in what the text leaves free, so none may violate a lemma."""

from typing import ClassVar

import numpy as np

from verify import Plan, Task, sqrt
from verify.quantities import H, L, N
from verify.typing import Array

from .plain import LearningUCBVI, PlainUCBVI


class LastOfTies(PlainUCBVI):
    def choose(self, Q: Array) -> Array:
        return np.asarray(self.A - 1 - Q[..., ::-1].argmax(axis=2))


class RandomTies(PlainUCBVI):
    def choose(self, Q: Array) -> Array:
        draws: Array = (Q == Q.max(axis=2, keepdims=True)) * (1 + self.task.rng.random(Q.shape))
        return np.asarray(draws.argmax(axis=2))


class UnvisitedStaysPut(PlainUCBVI):
    def model(self, N: Array) -> Array:
        return np.where(N[..., None] > 0, super().model(N), np.eye(self.S)[:, None])


class UnvisitedZeroRows(PlainUCBVI):
    def model(self, N: Array) -> Array:
        return self.counts / np.maximum(N, 1)[..., None]


class UnvisitedLeadsToTheBest(UnvisitedZeroRows):
    def future(self, h: int, P_hat: Array, V: Array) -> Array:
        return np.where(P_hat[h].any(axis=2), super().future(h, P_hat, V), V[h + 1].max())


class SummedBackwards(PlainUCBVI):
    def radius(self, N: Array) -> Array:
        return np.asarray(np.sqrt(4 * self.H**2 * self.L) * (N + 1) ** -0.5)

    def future(self, h: int, P_hat: Array, V: Array) -> Array:
        return np.asarray((P_hat[h] * V[h + 1])[..., ::-1].cumsum(axis=2)[..., -1])


class Float32(PlainUCBVI):
    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.counts, self.remaining = self.counts.astype(np.float32), self.remaining.astype(np.float32)
        self.L = np.float32(self.L)

    def rewards(self) -> Array:
        return super().rewards().astype(np.float32)


class Float32Inside(Float32):
    """It computes in float32, and hands over its arrays as it finds them, the values in a float64 buffer."""

    def plan(self) -> Plan:
        plan = super().plan()
        plan.V = plan.V.astype(np.float64)
        return plan


class Lists(PlainUCBVI):
    def plan(self) -> Plan:
        plan = super().plan()
        return Plan(*(np.asarray(x).tolist() for x in (plan.policy, plan.V, plan.Q, plan.bonus, plan.P_hat)))


class PolicyAndValuesOnly(PlainUCBVI):
    def plan(self) -> Plan:
        plan = super().plan()
        return Plan(policy=plan.policy, V=plan.V)


class Pooled(PlainUCBVI):
    stationary = True

    def observe(self, states: Array, actions: Array, rewards: Array | None = None) -> None:
        np.add.at(self.counts[0], (states[:-1], actions, states[1:]), 1)
        self.counts[1:] = self.counts[0]


class PooledLearning(Pooled, LearningUCBVI):
    def observe(self, states: Array, actions: Array, rewards: Array | None = None) -> None:
        Pooled.observe(self, states, actions)
        assert rewards is not None
        np.add.at(self.earned[0], (states[:-1], actions), rewards)
        self.earned[1:] = self.earned[0]


class ClippedQ(PlainUCBVI):
    """It clips Q as it does V, and takes the last of the actions that then tie."""

    def plan(self) -> Plan:
        plan = super().plan()
        plan.Q = np.minimum(np.asarray(plan.Q), self.remaining[:, None, None])
        plan.policy = self.A - 1 - plan.Q[..., ::-1].argmax(axis=2)
        return plan


class OwnConstants(PlainUCBVI):
    """Its bonus has another form and no clip, and V is clipped at H. It declares both."""

    bonus_formula = 3 * H * sqrt(L / N)
    value_cap = H

    def bonus(self, N: Array) -> Array:
        return np.where(N > 0, 3 * self.H * np.sqrt(self.L / np.maximum(N, 1)), np.inf)

    def value(self, h: int, Q: Array) -> Array:
        return super().value(0, Q)


class SmallBonus(LearningUCBVI):
    """A bonus as libraries have it, which owes no probability. An unvisited cell gets all that remains."""

    bonus_formula = 1 / sqrt(N)
    supports: ClassVar = {"reward_noise": ("bernoulli", "uniform", "none")}

    def bonus(self, N: Array) -> Array:
        return np.where(N > 0, 1 / np.sqrt(np.maximum(N, 1)), self.remaining[:, None, None])


class UnvisitedAtTheCap(PlainUCBVI):
    """Its bonus is small from the start, and it gives an unvisited cell more than any return instead."""

    bonus_formula = 0.3 / sqrt(N + 1)

    def bonus(self, N: Array) -> Array:
        return np.asarray(0.3 / np.sqrt(N + 1))

    def future(self, h: int, P_hat: Array, V: Array) -> Array:
        return np.where(self.visits()[h] > 0, super().future(h, P_hat, V), self.H)


class NoBonusUntilVisited(UnvisitedAtTheCap):
    """The printed bonus, but it shows none for an unvisited cell."""

    bonus_formula = None  # type: ignore[assignment]

    def bonus(self, N: Array) -> Array:
        return np.where(N > 0, PlainUCBVI.bonus(self, N), 0)


class NoCap(PlainUCBVI):
    """An unvisited cell is worth infinity, and so is any cell that has led to one."""

    bonus_formula = 2 * H * sqrt(L / N)
    value_cap = np.inf

    def bonus(self, N: Array) -> Array:
        return np.where(N > 0, 2 * self.H * np.sqrt(self.L / np.maximum(N, 1)), np.inf)

    def future(self, h: int, P_hat: Array, V: Array) -> Array:
        return np.asarray((P_hat[h] * np.where(P_hat[h] > 0, V[h + 1], 0)).sum(axis=2))

    def value(self, h: int, Q: Array) -> Array:
        return np.asarray(Q.max(axis=1))


VARIANTS: list[type] = [
    PlainUCBVI,
    LastOfTies,
    RandomTies,
    UnvisitedStaysPut,
    UnvisitedZeroRows,
    UnvisitedLeadsToTheBest,
    SummedBackwards,
    Float32,
    Float32Inside,
    Lists,
    PolicyAndValuesOnly,
    Pooled,
    LearningUCBVI,
    PooledLearning,
    ClippedQ,
    OwnConstants,
    SmallBonus,
    UnvisitedAtTheCap,
    NoBonusUntilVisited,
    NoCap,
]
