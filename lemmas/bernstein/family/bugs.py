"""Planted bugs in UCBVI with a variance bonus. Each is one small change, and its docstring says which."""

import numpy as np

from verify import sqrt
from verify.quantities import H, L, N
from verify.typing import Array

from .plain import Plain


class NoSquareRoot(Plain):
    """The variance stands where the standard deviation should."""

    def variance(self, P_hat: Array, later: Array, N: Array) -> Array:
        return super().variance(P_hat, later, N) ** 2


class SecondMoment(Plain):
    """The variance is not centred."""

    def variance(self, P_hat: Array, later: Array, N: Array) -> Array:
        return np.asarray(P_hat @ later**2)


class UnweightedVariance(Plain):
    """The variance is taken over all states alike, and not under the cell's row."""

    def variance(self, P_hat: Array, later: Array, N: Array) -> Array:
        return np.full(N.shape, later.var())


class VarianceOfTheMean(Plain):
    """The variance is divided by N twice."""

    def variance(self, P_hat: Array, later: Array, N: Array) -> Array:
        return np.asarray(super().variance(P_hat, later, N) / N)


class UndeclaredBessel(Plain):
    """The variance is divided by N - 1, which the agent does not declare."""

    def variance(self, P_hat: Array, later: Array, N: Array) -> Array:
        return np.asarray(super().variance(P_hat, later, N) * N / np.maximum(N - 1, 1))


class NoFloor(Plain):
    """The variance term has no floor, so a larger next value can lower the backup."""

    def bonus(self, h: int, variance: Array, N: Array) -> Array:
        return np.asarray(np.sqrt(2 * variance * self.L / N) + 3 * (self.H - h - 1) * self.L / N)


class VarianceTermAlone(Plain):
    """The term in 1 / N is left out, so a cell that has seen one next state has no bonus."""

    def bonus(self, h: int, variance: Array, N: Array) -> Array:
        return np.asarray(np.sqrt(2 * variance * self.L / N))


class RangeOfOne(Plain):
    """The term in 1 / N is that of values from 0 to 1, at every stage but the last."""

    def bonus(self, h: int, variance: Array, N: Array) -> Array:
        return super().bonus(max(h, self.H - 2), variance, N)


class NoUnionBound(Plain):
    """The logarithm is ln(2 / delta), with no union over cells and counts."""

    def logarithm(self) -> float:
        return float(np.log(2 / self.task.delta))


class ModelOverNPlusOne(Plain):
    """The counts are divided by N + 1, so each row loses some mass."""

    def model(self, h: int, N: Array) -> Array:
        return super().model(h, N + 1)


class LastStageValues(Plain):
    """Every stage but the last backs up the values of the last."""

    def later(self, h: int, V: Array) -> Array:
        return super().later(max(h, self.H - 2), V)


class LowStart(Plain):
    """An unvisited cell is worth 99% of its cap."""

    def unvisited(self, h: int) -> float:
        return 0.99 * self.top(h)


class NoCap(Plain):
    """Neither Q nor V is clipped."""

    def clip(self, h: int, Q: Array) -> Array:
        return Q


class NearlyGreedy(Plain):
    """It takes the first action whose Q is within 0.01 of the largest."""

    def choose(self, Q: Array) -> Array:
        return np.asarray((Q >= Q.max(axis=2, keepdims=True) - 0.01).argmax(axis=2))


class NoBonusForRewards(Plain):
    """It learns the rewards, and its bonus covers only the transitions."""

    learns_rewards = True


class HoeffdingRate(Plain):
    """Its bonus is declared and large enough, but has H where the standard deviation should be."""

    bonus_formula = 5 * H * sqrt(L / N)

    def bonus(self, h: int, variance: Array, N: Array) -> Array:
        return np.asarray(5 * self.H * np.sqrt(self.L / N))


BUGS: list[type] = [
    NoSquareRoot,
    SecondMoment,
    UnweightedVariance,
    VarianceOfTheMean,
    UndeclaredBessel,
    NoFloor,
    VarianceTermAlone,
    RangeOfOne,
    NoUnionBound,
    ModelOverNPlusOne,
    LastStageValues,
    LowStart,
    NoCap,
    NearlyGreedy,
    NoBonusForRewards,
    HoeffdingRate,
]
