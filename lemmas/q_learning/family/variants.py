"""Ways to write Q-learning that its proof still covers."""

from dataclasses import replace

import numpy as np

from verify import Plan, Task, log, sqrt
from verify.quantities import A, H, N, S, delta, h
from verify.typing import Array

from .plain import Plain, Tight


class LargerConstant(Plain):
    """The paper asks only for a large enough c."""

    c = 1.0


class StageCaps(Tight):
    """Q starts at the stages that remain, and V is capped there."""

    def start(self) -> Array:
        return self.remaining[..., None]

    def cap(self) -> Array:
        return self.remaining


class InfiniteStart(Plain):
    """An action that was never tried is worth infinity."""

    def start(self) -> float:
        return np.inf


class RandomTies(Plain):
    """Draws among the actions with the largest Q."""

    def policy(self) -> Array:
        best = self.Q == self.Q.max(axis=2, keepdims=True)
        return np.asarray((best * (1 + self.task.rng.random(best.shape))).argmax(axis=2))


class RandomBonus(Tight):
    """Adds up to a tenth to each bonus, at random."""

    def bonus(self, h: int, t: float) -> float:
        return super().bonus(h, t) * (1 + self.task.rng.random() / 10)


class LearnsRewards(Plain):
    """Learns the rewards, with the least c that covers their noise at every H."""

    learns_rewards = True
    c = 0.5**0.5


class SinglePrecision(Plain):
    """Keeps its tables in float32."""

    dtype = np.float32


class OnlyPolicyAndValue(Plain):
    """Shows neither Q nor its bonus."""

    def plan(self) -> Plan:
        plan = super().plan()
        return Plan(plan.policy, plan.V)


class HiddenConstant(OnlyPolicyAndValue):
    """Learns the rewards in float32, with a constant that only its values show."""

    learns_rewards = True
    c = 0.8
    dtype = np.float32


class WithoutItsBonus(LargerConstant):
    """Shows Q, and not its bonus."""

    def plan(self) -> Plan:
        return replace(super().plan(), bonus=None)


class Anytime(Plain):
    """Does not know K, and declares a logarithm that grows with the visits."""

    bonus_formula = sqrt(H**3 * log(4 * S * A * H * (N + 1) ** 2 / delta) / (N + 1)) / 2

    def bonus(self, h: int, t: float) -> float:
        L = np.log(4 * self.visits.size * t**2 / self.task.delta)
        return float((self.H**3 * L / t) ** 0.5 / 2)


class Tuned(OnlyPolicyAndValue):
    """Declares a bonus that is far too small for the proof, and so owes no optimism."""

    def __init__(self, task: Task, *, c: float = 0.1) -> None:
        self.c, self.bonus_formula = c, c * (H - h) / sqrt(N + 1)
        super().__init__(task)

    def bonus(self, h: int, t: float) -> float:
        return float(self.c * (self.H - h) / t**0.5)


class ActsOnCappedQ(Plain):
    """Acts on a capped copy of Q, which it shows, and updates the uncapped one."""

    value_cap = H - h

    def plan(self) -> Plan:
        capped = np.minimum(self.Q, self.remaining[..., None])
        self.V = capped.max(axis=2)
        return Plan(capped.argmax(axis=2), self.V, capped, self.b)


VARIANTS: list[type] = [
    Plain,
    Tight,
    LargerConstant,
    StageCaps,
    InfiniteStart,
    RandomTies,
    RandomBonus,
    LearnsRewards,
    SinglePrecision,
    OnlyPolicyAndValue,
    HiddenConstant,
    WithoutItsBonus,
    Anytime,
    Tuned,
    ActsOnCappedQ,
]
