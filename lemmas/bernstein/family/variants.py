"""Ways to write the algorithm that its proof still covers."""

import numpy as np

from verify import Max, Plan, log, sqrt
from verify.quantities import A, H, K, L, N, S, delta, h, r_hat, variance_hat
from verify.typing import Array

from .plain import Plain


class OnlyPolicyAndValue(Plain):
    """Shows neither Q nor its bonus."""

    def plan(self) -> Plan:
        plan = super().plan()
        return Plan(plan.policy, plan.V)


class SinglePrecision(Plain):
    """Shows its tables in float32."""

    def plan(self) -> Plan:
        plan = super().plan()
        V, Q, bonus = (np.asarray(x, np.float32) for x in (plan.V, plan.Q, plan.bonus))
        return Plan(plan.policy, V, Q, bonus)


class RandomTies(Plain):
    """Draws among the actions with the largest Q."""

    def choose(self, Q: Array) -> Array:
        best = Q == Q.max(axis=2, keepdims=True)
        return np.asarray((best * (1 + self.task.rng.random(best.shape))).argmax(axis=2))


class ClipsOnlyV(Plain):
    """Acts on a Q that has no cap, and is infinite until the first visit."""

    def unvisited(self, h: int) -> float:
        return np.inf

    def clip(self, h: int, Q: Array) -> Array:
        return Q

    def value(self, h: int, Q: Array) -> Array:
        return np.asarray(np.minimum(self.top(h), Q.max(axis=1)))


class LowestStart(OnlyPolicyAndValue):
    """An unvisited cell is worth its reward and 1 for each later stage."""

    def unvisited(self, h: int) -> Array:
        return np.asarray(np.asarray(self.task.rewards)[h] + self.H - h - 1)


class PlainSum(OnlyPolicyAndValue):
    """The least bonus without a floor. Its variance is a difference of moments, which rounds badly near 0."""

    bonus_formula = sqrt(2 * variance_hat * L / N) + 3.5 * (H - h - 1) * L / N

    def variance(self, P_hat: Array, later: Array, N: Array) -> Array:
        return np.asarray(np.maximum(P_hat @ later**2 - (P_hat @ later) ** 2, 0))

    def bonus(self, h: int, variance: Array, N: Array) -> Array:
        return np.asarray(np.sqrt(2 * variance * self.L / N) + 3.5 * (self.H - h - 1) * self.L / N)


class OwnConstants(Plain):
    """Has a larger logarithm, Bessel's correction, and H for the cap and the range at every stage."""

    value_cap = H
    _x = log(5 * S * A * H * K / delta) / Max(N - 1, 1)
    bonus_formula = sqrt(8 * variance_hat * _x) + 14 / 3 * H * _x

    def logarithm(self) -> float:
        return super().logarithm() + float(np.log(2.5))

    def top(self, h: int) -> float:
        return self.H

    def bonus(self, h: int, variance: Array, N: Array) -> Array:
        x = self.L / np.maximum(N - 1, 1)
        return np.asarray(np.sqrt(8 * variance * x) + 14 / 3 * self.H * x)


class Pooled(Plain):
    """Counts each transition at every stage, since its instances are stationary."""

    stationary = True

    def observe(self, states: Array, actions: Array, rewards: Array | None = None) -> None:
        for s, a, arrival in zip(states, actions, states[1:], strict=False):
            self.counts[:, s, a, arrival] += 1


class LearnsRewards(Plain):
    """Learns the rewards, and adds Hoeffding's radius for them."""

    learns_rewards = True

    def bonus(self, h: int, variance: Array, N: Array) -> Array:
        return np.asarray(super().bonus(h, variance, N) + np.sqrt(self.L / (2 * N)))


class BernsteinForRewards(OnlyPolicyAndValue):
    """Learns the rewards, with a radius that is smaller where they are small."""

    learns_rewards = True
    bonus_formula = sqrt(2 * variance_hat * L / N) + sqrt(2 * r_hat * L / N) + 4 * (H - h) * L / N

    def bonus(self, h: int, variance: Array, N: Array) -> Array:
        x = self.L / N
        roots = np.sqrt(2 * variance * x) + np.sqrt(2 * self.rewards(h, N) * x)
        return np.asarray(roots + 4 * (self.H - h) * x)


VARIANTS: list[type] = [
    Plain,
    OnlyPolicyAndValue,
    SinglePrecision,
    RandomTies,
    ClipsOnlyV,
    LowestStart,
    PlainSum,
    OwnConstants,
    Pooled,
    LearnsRewards,
    BernsteinForRewards,
]
