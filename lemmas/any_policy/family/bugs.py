"""Planted bugs. No lemma sees them, and each fails the gate against the built-in."""

import numpy as np

from verify import Plan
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


BUGS: list[type] = [PriorVariance, Leaky]
