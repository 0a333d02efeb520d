"""Planted bugs in UCB. Each is a small change to the built-in, and its docstring says which."""

import numpy as np

from verify import Plan, Task
from verify.typing import Array

from .agent import UCB
from .variants import UCB1


class NoBonus(UCB):
    """The bonus is left out, so after one pull of each arm it plays greedily."""

    def __init__(self, task: Task) -> None:
        super().__init__(task, bonus_scale=0)


class HugeBonus(UCB):
    """The bonus is ten times too large."""

    def __init__(self, task: Task) -> None:
        super().__init__(task, bonus_scale=10)


class NoUnionBound(UCB):
    """The logarithm is ln(2 / delta), with no union over arms and rounds."""

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.state = self.state._replace(width=float(np.sqrt(2 * np.log(2 / task.delta))))


class UndefinedFirstBonus(UCB):
    """The bonus of an arm that was never pulled is 0 / 0."""

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.state.Q[:] = self.state.bonus[:] = np.nan


class ZeroFirstIndex(UCB):
    """An arm that was never pulled has index 0, so the first arm is kept for ever."""

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.state.Q[:] = 0


class NeverTheLastArm(UCB):
    """The search for the largest index stops one arm early."""

    def plan(self) -> Plan:
        plan, indices = super().plan(), self.state.Q[0, 0]
        plan.policy[:] = indices[: max(1, len(indices) - 1)].argmax()
        plan.V[:] = indices[plan.policy]
        return plan


class _OtherIndex(UCB):
    """After each pull, the index of that arm is computed again from `mean` and `width`."""

    def mean(self, a: int) -> float:
        return float(self.state.totals[a] / self.state.pulls[a])

    def width(self, a: int) -> float:
        return float(self.state.bonus[0, 0, a])

    def observe(self, states: Array, actions: Array, rewards: Array | None = None) -> None:
        super().observe(states, actions, rewards)
        a = int(actions[0])
        self.state.bonus[0, 0, a] = self.width(a)
        self.state.Q[0, 0, a] = self.mean(a) + self.state.bonus[0, 0, a]


class NoSquareRoot(_OtherIndex):
    """The bonus has lost its multiplier and its square root, and is 1 / N."""

    def width(self, a: int) -> float:
        return float(1 / self.state.pulls[a])


class StaleIndices(_OtherIndex):
    """The bonus grows with ln t, but only the arm just pulled is refreshed, so the others go stale."""

    def width(self, a: int) -> float:
        return float(np.sqrt(2 * np.log(self.state.pulls.sum()) / self.state.pulls[a]))


class SharedCount(_OtherIndex):
    """The bonus shrinks with the number of rounds, and not with the arm's own pulls."""

    def width(self, a: int) -> float:
        return float(self.state.width / np.sqrt(self.state.pulls.sum()))


class MeanOffByOne(_OtherIndex):
    """The rewards of N pulls are divided by N + 1."""

    def mean(self, a: int) -> float:
        return float(self.state.totals[a] / (self.state.pulls[a] + 1))


class SometimesRandom(UCB1):
    """One pull in fifty is of a random arm."""

    def choose(self, Q: Array) -> int:
        rng = self.task.rng
        return int(rng.integers(len(Q))) if rng.random() < 0.02 else super().choose(Q)


class CountsWins(UCB1):
    """Each reward is rounded to 0 or 1, which only rewards in between can show."""

    def observe(self, states: Array, actions: Array, rewards: Array) -> None:
        super().observe(states, actions, rewards.round())


BUGS: list[type] = [
    NoBonus,
    HugeBonus,
    NoUnionBound,
    UndefinedFirstBonus,
    ZeroFirstIndex,
    NeverTheLastArm,
    NoSquareRoot,
    StaleIndices,
    SharedCount,
    MeanOffByOne,
    SometimesRandom,
    CountsWins,
]
