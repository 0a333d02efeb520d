"""Legitimate versions of GOLF. No lemma may be violated by any of them."""

from dataclasses import replace

import numpy as np

from verify import Plan, Task
from verify.typing import Array

from .plain import PlainGOLF


class Enumerating(PlainGOLF):
    """The algorithm as printed."""


class RandomTies(PlainGOLF):
    """Ties between functions, and between the chosen one's actions, are broken afresh in each episode."""

    def choose(self, scores: Array) -> int:
        return int(self.task.rng.choice(np.flatnonzero(scores == scores.max())))

    def greedy(self, Q: Array) -> Array:
        draws: Array = (Q == Q.max(axis=2, keepdims=True)) * (1 + self.task.rng.random(Q.shape))
        return np.asarray(draws.argmax(axis=2))


class LastTies(PlainGOLF):
    """Ties go to the last function and the last action."""

    def choose(self, scores: Array) -> int:
        return len(scores) - 1 - int(scores[::-1].argmax())

    def greedy(self, Q: Array) -> Array:
        return np.asarray(self.task.A - 1 - Q[:, :, ::-1].argmax(axis=2))


class SinglePrecision(PlainGOLF):
    """The class, the losses and the plan are all float32."""

    dtype = np.float32


class SinglePrecisionLosses(PlainGOLF):
    """Only the running losses are float32, which nothing in the plan shows."""

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.losses = [loss.astype(np.float32) for loss in self.losses]


class LossesFromCounts(PlainGOLF):
    """Another order of summation: the losses are summed afresh over the distinct transitions."""

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.counts = np.zeros((task.H, task.S, task.A, task.S))
        self.squares = [
            (F[:, None, :, :, None] - r[:, :, None] - V[:, None, None]).reshape(len(F), len(V), -1) ** 2
            for F, r, V in zip(self.F, self.rewards, self.next_values, strict=True)
        ]

    def observe(self, states: Array, actions: Array) -> None:
        self.counts[np.arange(self.task.H), states[:-1], actions, states[1:]] += 1
        self.losses = [squares @ n.ravel() for squares, n in zip(self.squares, self.counts, strict=True)]


class WithoutQ(PlainGOLF):
    """It exposes only the policy and V."""

    def plan(self) -> Plan:
        return replace(super().plan(), Q=None)


VARIANTS: list[type] = [
    Enumerating,
    RandomTies,
    LastTies,
    SinglePrecision,
    SinglePrecisionLosses,
    LossesFromCounts,
    WithoutQ,
]
