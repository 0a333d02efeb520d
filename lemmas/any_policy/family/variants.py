"""Other explorers that the family takes."""

import numpy as np

from verify import Plan
from verify.typing import Array

from .plain import PlainPSRL


class EpsilonGreedy(PlainPSRL):
    """Greedy for the posterior mean, but uniform with a probability that decays. It shows probabilities."""

    def rewards(self) -> Array:
        return self.wins / (self.wins + self.losses)

    def weights(self, h: int) -> Array:
        return np.asarray(self.arrivals[h])

    def plan(self) -> Plan:
        epsilon = (self.played + 1) ** (-1 / 3)
        greedy = super().plan().policy[..., None] == np.arange(self.task.A)
        return Plan(policy=(1 - epsilon) * greedy + epsilon / self.task.A)


VARIANTS: list[type] = [PlainPSRL, EpsilonGreedy]
