"""A plain, slow counterpart of GOLF, written straight from Lecture 11."""

from typing import Any

import numpy as np

from verify import Plan, Task
from verify.typing import Array


class PlainGOLF:
    """Algorithm 3 in NumPy. It tests every function of the product class in every episode."""

    family = "golf"
    dtype: Any = np.float64

    def __init__(self, task: Task) -> None:
        assert task.function_class is not None and task.rewards is not None
        self.task, self.rewards = task, task.rewards
        self.F = [stage.astype(self.dtype) for stage in task.function_class]
        self.next_values = [stage.max(axis=2) for stage in self.F[1:]] + [np.zeros((1, task.S), self.dtype)]
        self.losses = [
            np.zeros((len(f), len(v)), self.dtype) for f, v in zip(self.F, self.next_values, strict=True)
        ]

    def confidence_set(self) -> Array:
        """A mask with one axis for each stage."""
        inside = np.ones(len(self.F[0]), dtype=bool)
        for loss in self.losses:
            inside = inside[..., None] & (loss <= loss.min(axis=0) + self.task.beta)
        return inside[..., 0]

    def choose(self, scores: Array) -> int:
        return int(scores.argmax())

    def greedy(self, Q: Array) -> Array:
        return np.asarray(Q.argmax(axis=2))

    def plan(self) -> Plan:
        inside = self.confidence_set()
        values = self.F[0][:, self.task.start].max(axis=1).reshape(-1, *[1] * (self.task.H - 1))
        chosen = np.unravel_index(self.choose(np.where(inside, values, -np.inf).ravel()), inside.shape)
        Q = np.array([stage[i] for stage, i in zip(self.F, chosen, strict=True)])
        return Plan(policy=self.greedy(Q), V=Q.max(axis=2), Q=Q)

    def observe(self, states: Array, actions: Array) -> None:
        for h, (s, a) in enumerate(zip(states, actions, strict=False)):
            targets = self.dtype(self.rewards[h, s, a]) + self.next_values[h][:, states[h + 1]]
            self.losses[h] += (self.F[h][:, s, a, None] - targets) ** 2
