"""Plain, slow counterparts of GOLF and of the eluder dimension, written straight from Lecture 11."""

from itertools import permutations

import numpy as np

from verify.episodic.agent import Plan


class PlainGOLF:
    """Algorithm 3 in NumPy. It tests every function of the product class in every episode."""

    family = "golf"
    dtype = np.float64

    def __init__(self, task):
        self.task = task
        self.F = [stage.astype(self.dtype) for stage in task.function_class]
        self.next_values = [stage.max(axis=2) for stage in self.F[1:]] + [np.zeros((1, task.S), self.dtype)]
        self.losses = [
            np.zeros((len(f), len(v)), self.dtype) for f, v in zip(self.F, self.next_values, strict=True)
        ]

    def confidence_set(self):
        """A mask with one axis for each stage."""
        inside = np.ones(len(self.F[0]), dtype=bool)
        for loss in self.losses:
            inside = inside[..., None] & (loss <= loss.min(axis=0) + self.task.beta)
        return inside[..., 0]

    def choose(self, scores):
        return scores.argmax()

    def greedy(self, Q):
        return Q.argmax(axis=2)

    def plan(self):
        inside = self.confidence_set()
        values = self.F[0][:, self.task.start].max(axis=1).reshape(-1, *[1] * (self.task.H - 1))
        chosen = np.unravel_index(self.choose(np.where(inside, values, -np.inf).ravel()), inside.shape)
        Q = np.array([stage[i] for stage, i in zip(self.F, chosen, strict=True)])
        return Plan(policy=self.greedy(Q), V=Q.max(axis=2), Q=Q)

    def observe(self, states, actions):
        for h, (s, a) in enumerate(zip(states, actions, strict=False)):
            targets = self.dtype(self.task.rewards[h, s, a]) + self.next_values[h][:, states[h + 1]]
            self.losses[h] += (self.F[h][:, s, a, None] - targets) ** 2


def eluder_dimension(means, eps):
    """Definition 3 by trying every order of the measures at every scale."""
    W = np.abs(means)

    def independent(sequence, scale):
        return all(
            ((np.linalg.norm(W[:, list(sequence[:t])], axis=1) <= scale) & (W[:, mu] > scale)).any()
            for t, mu in enumerate(sequence)
        )

    longest = 0
    for scale in np.unique(W[W > eps + 1e-8]) - 1e-8:
        while any(independent(sequence, scale) for sequence in permutations(range(W.shape[1]), longest + 1)):
            longest += 1
    return longest
