"""The optimistic algorithm for linear Q* and V* (Chapter 3, Algorithm 2), with explicit constants."""

import numpy as np

from verify import InputError, Plan, Task
from verify.typing import Array, Floats

from .program import ConeProgram, consistency_leads, solve


class OptimisticLinear:
    """Plays the greedy policy of the most optimistic (w, theta) whose mean Bellman residuals were small.

    `threshold_scale` multiplies the radius tau = epsilon / (3 H + 1) of the constraint.
    """

    family = "optimistic-linear"

    def __init__(self, task: Task, *, threshold_scale: float = 1.0) -> None:
        if task.features is None or task.state_features is None or task.rewards is None or not task.epsilon:
            raise InputError(
                "optimistic-linear needs features of states and of state-action pairs. Try --mdp typed."
            )
        if not 0 <= threshold_scale < np.inf:
            raise InputError(f"optimistic-linear: threshold_scale is {threshold_scale}. Make it 0 or more.")
        self.task, self.rewards = task, task.rewards
        self.features, self.state_features = task.features, task.state_features
        self.tau = task.epsilon / (3 * task.H + 1)
        self.radius = threshold_scale * self.tau
        self.leads = consistency_leads(self.features, self.state_features)
        self.z = np.zeros(2 * self.features.shape[2])  # (w, theta)
        self.data = np.empty((task.H, 0, len(self.z) + 1))  # for each stage and round, the means of X and r
        self.policies: list[Array] = []

    def plan(self) -> Plan:
        self.z = self.choose(self.program())
        w, theta = np.split(self.z, 2)
        Q, V = self.features @ w, self.state_features @ theta
        policy, V, Q = (np.stack([table] * self.task.H) for table in (Q.argmax(axis=1), V, Q))
        self.policy = policy
        return Plan(policy, V, Q, extras={"w": w, "theta": theta})

    def program(self) -> ConeProgram:
        start = self.state_features[self.task.start]
        return ConeProgram(np.r_[np.zeros_like(start), start], self.leads, list(self.data), self.radius)

    def choose(self, program: ConeProgram) -> Floats:
        """The maximiser. In the unlikely event that nothing is feasible, the last one stays."""
        z = solve(program).z
        return self.z if z is None else z

    def observe(self, counts: Array) -> Array:
        """Take in a round's `counts[H, S, A, S]`, and return the policy with the best mean return so far."""
        self.data = np.concatenate([self.data, self.means(counts / counts[0].sum())[:, None]], axis=1)
        self.policies.append(self.policy)
        return self.policies[int(self.data[..., -1].sum(axis=0).argmax())]

    def means(self, frequencies: Floats) -> Floats:
        """`[H, 2d + 1]`: at each stage the means of phi(s, a), -phi(s') and r."""
        cells, following = frequencies.sum(axis=3), frequencies.sum(axis=(1, 2))
        rewards = (cells * self.rewards).sum(axis=(1, 2))
        return np.column_stack(
            [np.tensordot(cells, self.features), -following @ self.state_features, rewards]
        )
