"""Ways to write Lin-UCBVI that its proof still covers."""

from dataclasses import replace
from typing import Any

import numpy as np

from verify import Plan, Task
from verify.quantities import H
from verify.quantities.ridge_regression import width
from verify.typing import Array


class Solving:
    """Keeps the normal equations, calls np.linalg.solve, and takes the first of tied actions."""

    family = "lin-ucbvi"
    stationary = False
    clips_Q = True
    dtype: Any = np.float64

    def __init__(self, task: Task) -> None:
        assert task.features is not None and task.ridge is not None and task.beta is not None
        self.task, self.phi = task, task.features.astype(self.dtype)
        d, groups = self.phi.shape[2], 1 if self.stationary else task.H
        self.group = np.arange(task.H) % groups
        self.design = np.tile(task.ridge * np.eye(d), (groups, 1, 1)).astype(self.dtype)
        self.moments = np.zeros((groups, d, task.S), self.dtype)
        self.beta = float(task.beta)

    def plan(self) -> Plan:
        task, flat = self.task, self.phi.reshape(-1, self.phi.shape[2])
        solved = self.solve(flat.T[None])[self.group]
        bonus = self.bonus(np.sqrt((solved * flat.T).sum(axis=1)).reshape(task.H, task.S, task.A))
        V, Q = np.zeros((task.H + 1, task.S), self.dtype), np.zeros_like(bonus)
        for h in reversed(range(task.H)):
            Q[h] = self.backup(h, solved[h], V[h + 1]) + bonus[h]
            if self.clips_Q:
                Q[h] = Q[h].clip(0, self.cap(h))
            V[h] = Q[h].max(axis=1).clip(0, self.cap(h))
        return Plan(self.choose(Q), V[:-1], Q, bonus)

    def bonus(self, widths: Array) -> Array:
        return self.beta * widths

    def cap(self, h: int) -> int:
        return self.task.H - h

    def solve(self, columns: Array) -> Array:
        return np.linalg.solve(self.design, columns)

    def backup(self, h: int, solved: Array, V: Array) -> Array:
        estimate = (self.moments[self.group[h]] @ V @ solved).reshape(self.phi.shape[:2])
        assert self.task.rewards is not None
        return np.asarray(self.task.rewards[h].astype(self.dtype) + estimate)

    def choose(self, Q: Array) -> Array:
        return np.asarray(Q.argmax(axis=2))

    def observe(self, states: Array, actions: Array, rewards: Array | None = None) -> None:
        for h, x in enumerate(self.phi[states[:-1], actions]):
            self.design[self.group[h]] += np.outer(x, x)
            self.moments[self.group[h], :, states[h + 1]] += x


class Pooled(Solving):
    stationary = True


class Single(Solving):
    dtype = np.float32


class SingleRankOne(Single):
    """Keeps the inverse by Sherman-Morrison, in float32."""

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.inverse = np.linalg.inv(self.design)

    def solve(self, columns: Array) -> Array:
        return self.inverse @ columns

    def observe(self, states: Array, actions: Array, rewards: Array | None = None) -> None:
        super().observe(states, actions)
        x = self.phi[states[:-1], actions][:, :, None]
        z = self.inverse @ x
        self.inverse -= z * z.mT / (1 + x.mT @ z)


class RandomTies(Solving):
    def choose(self, Q: Array) -> Array:
        draws: Array = (Q == Q.max(axis=2, keepdims=True)) * (1 + self.task.rng.random(Q.shape))
        return np.asarray(draws.argmax(axis=2))


class LargerBeta(Solving):
    """The theorem holds for any beta that is large enough."""

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.beta *= 1.5


class Blind(Solving):
    def plan(self) -> Plan:
        plan = super().plan()
        return Plan(plan.policy, plan.V)


class LearnsRewards(Solving):
    """LSVI-UCB: the regression's target is the drawn reward plus the next value."""

    learns_rewards = True

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.paid = np.zeros(self.design.shape[:2])

    def backup(self, h: int, solved: Array, V: Array) -> Array:
        target = self.paid[self.group[h]] + self.moments[self.group[h]] @ V
        return np.asarray((target @ solved).reshape(self.phi.shape[:2]))

    def observe(self, states: Array, actions: Array, rewards: Array | None = None) -> None:
        super().observe(states, actions)
        np.add.at(self.paid, self.group, self.phi[states[:-1], actions] * np.asarray(rewards)[:, None])


class PooledLearnsRewards(LearnsRewards):
    stationary = True


class UnclippedQ(Solving):
    """Clips only V, and acts on the unclipped Q."""

    clips_Q = False


class HiddenBeta(Blind, LargerBeta, LearnsRewards, Single):
    """Learns the rewards in float32, with a beta that only its values show."""


class WithoutItsBonus(LargerBeta):
    """Shows Q, and not its bonus."""

    def plan(self) -> Plan:
        return replace(super().plan(), bonus=None)


class Tuned(Blind, LearnsRewards):
    """Caps every stage at H, and declares a beta that is far too small for the proof."""

    value_cap = H

    def __init__(self, task: Task, *, alpha: float = 0.3) -> None:
        super().__init__(task)
        self.beta, self.bonus_formula = alpha, alpha * width

    def cap(self, h: int) -> int:
        return self.task.H


VARIANTS: list[type] = [
    Solving,
    Pooled,
    Single,
    SingleRankOne,
    RandomTies,
    LargerBeta,
    Blind,
    LearnsRewards,
    PooledLearnsRewards,
    UnclippedQ,
    HiddenBeta,
    WithoutItsBonus,
    Tuned,
]
