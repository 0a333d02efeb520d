"""PSRL in NumPy, with a method for each step that a bug or a variant changes."""

import numpy as np

from verify import Plan, Task
from verify.typing import Array


class PlainPSRL:
    """The built-in, with other draws."""

    family = "any"
    learns_rewards = True

    def __init__(self, task: Task) -> None:
        H, S, A = task.H, task.S, task.A
        self.task, self.rng, self.played = task, task.rng, 0
        self.wins, self.losses = np.ones((H, S, A)), np.ones((H, S, A))
        self.arrivals = np.full((H, S, A, S), 1 / S)

    def rewards(self) -> Array:
        return self.rng.beta(self.wins, self.losses)

    def weights(self, h: int) -> Array:
        """The transitions of a stage, before they are scaled to sum to 1."""
        return np.asarray(self.rng.standard_gamma(self.arrivals[h]))

    def action_values(self) -> Array:
        Q = self.rewards()
        for h in reversed(range(self.task.H - 1)):
            weights = self.weights(h)
            Q[h] += weights @ Q[h + 1].max(axis=1) / weights.sum(axis=2)
        return Q

    def plan(self) -> Plan:
        return Plan(policy=self.action_values().argmax(axis=2))

    def observe(self, states: Array, actions: Array, rewards: Array) -> None:
        self.played += 1
        for h, (s, a) in enumerate(zip(states.tolist(), actions.tolist(), strict=False)):
            self.wins[h, s, a] += rewards[h]
            self.losses[h, s, a] += 1 - rewards[h]
            self.arrivals[h, s, a, states[h + 1]] += 1
