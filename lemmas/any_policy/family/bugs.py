"""Planted bugs. No lemma sees them, and each fails the gate against the built-in."""

import numpy as np

from verify import Plan, Task
from verify.typing import Array

from .plain import PlainPSRL


class PriorVariance(PlainPSRL):
    """The drawn rewards have the posterior's mean, but keep the prior's variance."""

    def rewards(self) -> Array:
        return self.wins / (self.wins + self.losses) + self.rng.random(self.wins.shape) - 0.5


class Leaky(PlainPSRL):
    """A tenth of its actions are uniform, for ever."""

    def plan(self) -> Plan:
        chosen = super().plan().policy[..., None] == np.arange(self.task.A)
        return Plan(policy=0.9 * chosen + 0.1 / self.task.A)


class SometimesStuck(PlainPSRL):
    """In one run of six it never leaves its first policy."""

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.kept = super().plan() if task.rng.random() < 1 / 6 else None

    def plan(self) -> Plan:
        return self.kept or super().plan()


class Overflow(PlainPSRL):
    """Its counts wrap around at 2,048, so only a long run suffers."""

    def observe(self, states: Array, actions: Array, rewards: Array) -> None:
        super().observe(states, actions, rewards)
        self.wins[self.wins > 2048] = 1


BUGS: list[type] = [PriorVariance, Leaky, SometimesStuck, Overflow]
