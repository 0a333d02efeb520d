"""Planted bugs in Q-learning. Each is one small change, and its docstring says which."""

import numpy as np

from verify import sqrt
from verify.quantities import H, L, N
from verify.typing import Array

from .plain import Plain, Tight


class NoBonus(Plain):
    """The bonus is left out."""

    c = 0.0


class ThirdOfTheBonus(Tight):
    """The bonus is a third of the least that the proof allows."""

    share = 1 / 3


class ShortBonus(Tight):
    """The bonus is 1% below the least that the proof allows."""

    share = 0.99


class NoUnionBound(Plain):
    """The logarithm is ln(2 / delta), with no union over cells and visits."""

    def logarithm(self) -> float:
        return float(np.log(2 / self.task.delta))


class BonusOfUCBVI(Plain):
    """The bonus has H^2 under its root, which forgets that the step sizes average fewer samples."""

    def bonus(self, h: int, t: float) -> float:
        return float(super().bonus(h, t) / np.sqrt(self.H))


class NoSquareRoot(Plain):
    """The bonus falls as 1 / t."""

    def bonus(self, h: int, t: float) -> float:
        return super().bonus(h, 1) / t


class StaleBonus(Plain):
    """The bonus stops shrinking after the hundredth visit."""

    def bonus(self, h: int, t: float) -> float:
        return super().bonus(h, min(t, 100))


class InfiniteFirstBonus(Plain):
    """The bonus divides by the visits before this one, so the first makes Q infinite for ever."""

    def bonus(self, h: int, t: float) -> float:
        return super().bonus(h, t - 1) if t > 1 else np.inf


class AboveItsFormula(Plain):
    """The bonus is 1% above the one that it declares."""

    bonus_formula = sqrt(H**3 * L / (N + 1)) / 2
    c = 0.505


class SlowFormula(Plain):
    """The bonus falls as the fourth root of t, and is declared so."""

    bonus_formula = sqrt(H**3 * L / sqrt(N + 1)) / 2

    def bonus(self, h: int, t: float) -> float:
        return super().bonus(h, t**0.5)


class RewardNoiseForgotten(Tight):
    """It learns the rewards, and its bonus covers only the noise of the transitions."""

    learns_rewards = True

    def bonus(self, h: int, t: float) -> float:
        return super().bonus(h + 1, t)


class SampleMean(Plain):
    """The step size is 1 / t, so early targets are never forgotten."""

    def step_size(self, t: float) -> float:
        return 1 / t


class StepOffByOne(Plain):
    """The step size is H / (H + t), so the first visit does not replace the start."""

    def step_size(self, t: float) -> float:
        return self.H / (self.H + t)


class StepFloor(Plain):
    """The step size never falls below 0.01."""

    def step_size(self, t: float) -> float:
        return max(super().step_size(t), 0.01)


class Backwards(Plain):
    """The stages are updated from the last to the first, so a target reads a value of this episode."""

    def observe(self, states: Array, actions: Array, rewards: Array | None = None) -> None:
        for h in reversed(range(self.H)):
            self.learn(h, states, actions, rewards)
            self.V = self.values()


class SameStage(Plain):
    """The target reads the value of the next state at this stage."""

    def later(self, h: int, s: int) -> float:
        return super().later(h - 1, s)


class Discounted(Plain):
    """The target discounts the next value by 0.99."""

    def later(self, h: int, s: int) -> float:
        return 0.99 * super().later(h, s)


class UncappedTarget(Plain):
    """The target reads the largest Q, and not the capped V."""

    def later(self, h: int, s: int) -> float:
        return float(self.Q[h, s].max())


class ZeroStart(Plain):
    """Q starts at 0, so the first action that is tried is kept."""

    def start(self) -> float:
        return 0.0


class LowStart(Plain):
    """Q starts 1% below the stages that remain."""

    def start(self) -> Array:
        return 0.99 * self.remaining[..., None]


class HighCap(Plain):
    """V is capped at H + 1."""

    def cap(self) -> float:
        return self.H + 1


class LowCap(Plain):
    """V is capped at one stage fewer than remain."""

    def cap(self) -> Array:
        return self.remaining - 1


class MeanOverActions(Plain):
    """V is the mean of Q over the actions."""

    def values(self) -> Array:
        return np.asarray(np.minimum(self.Q.mean(axis=2), self.H))


class NeverTheLastAction(Plain):
    """The search for the largest Q stops one action early."""

    def policy(self) -> Array:
        return np.asarray(self.Q[..., : max(1, self.task.A - 1)].argmax(axis=2))


class EpsilonGreedy(Plain):
    """One episode in a hundred takes random actions."""

    def policy(self) -> Array:
        if self.task.rng.random() < 0.01:
            return self.task.rng.integers(self.task.A, size=self.V.shape)
        return super().policy()


BUGS: list[type] = [
    NoBonus,
    ThirdOfTheBonus,
    ShortBonus,
    NoUnionBound,
    BonusOfUCBVI,
    NoSquareRoot,
    StaleBonus,
    InfiniteFirstBonus,
    AboveItsFormula,
    SlowFormula,
    RewardNoiseForgotten,
    SampleMean,
    StepOffByOne,
    StepFloor,
    Backwards,
    SameStage,
    Discounted,
    UncappedTarget,
    ZeroStart,
    LowStart,
    HighCap,
    LowCap,
    MeanOverActions,
    NeverTheLastAction,
    EpsilonGreedy,
]
