"""Ways to write Q-learning that its proof still covers."""

import numpy as np

from verify import Plan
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
]
