"""Chapter 3's algorithm as a user might write it: every greedy pattern is handed to SLSQP."""

import itertools
from typing import Any

import numpy as np

from verify import Plan, Task
from verify.typing import Array


def enumerate_program(
    phi: Array, phi_state: Array, start: int, X: Array, r: Array, tau: float, tolerance: float = 1e-11
) -> tuple[Any, float]:
    """The best (w, theta) and its value, for means `X[H, rounds, 2d]` and `r[H, rounds]`."""
    from scipy.optimize import minimize  # every command imports the families, and few need this

    d, sizes = phi.shape[2], np.linalg.norm(phi_state, axis=1)  # on `typed`, phi(s) shows a state's type
    kinds = {(phi_state[s] / sizes[s]).round(9).tobytes(): s for s in np.flatnonzero(sizes)}
    leads = np.array([[np.r_[-row, phi_state[s]] / sizes[s] for row in phi[s]] for s in kinds.values()])
    objective = np.r_[np.zeros(d), phi_state[start]]
    best: tuple[Any, float] = (None, -np.inf)

    def cost(z: Array, /, *args: Any, **options: Any) -> tuple[float, Array]:
        return float(-objective @ z), -objective

    def room(z: Array, others: Array) -> Array:
        errors = tau - np.sum((X @ z - r) ** 2, axis=1) / tau
        return np.asarray(np.r_[1 - z[:d] @ z[:d], 1 - z[d:] @ z[d:], errors, others @ z])

    def slopes(z: Array, others: Array) -> Array:
        errors = -2 * np.einsum("hk,hki->hi", X @ z - r, X) / tau
        return np.vstack([-2 * z * np.repeat(np.eye(2), d, axis=1), errors, others])

    for pattern in itertools.product(np.eye(phi.shape[1], dtype=bool), repeat=len(leads)):
        equal, others = leads[np.array(pattern)], leads[~np.array(pattern)]
        constraints: Any = [
            {"type": "eq", "fun": equal.__matmul__, "jac": lambda z, equal=equal: equal},
            {"type": "ineq", "fun": room, "jac": slopes, "args": (others,)},
        ]
        z = minimize(
            cost,
            0 * objective,
            jac=True,
            constraints=constraints,
            tol=tolerance,
        ).x
        if min(room(z, others).min(), -np.abs(equal @ z).max()) > -max(1e-7, 10 * tolerance):
            best = max(best, (z, objective @ z), key=lambda pair: pair[1])
    return best


class PlainOptimisticLinear:
    family = "optimistic-linear"
    tolerance = 1e-8

    def __init__(self, task: Task) -> None:
        assert task.features is not None and task.state_features is not None
        assert task.rewards is not None and task.epsilon is not None
        self.phi, self.phi_state, self.rewards = task.features, task.state_features, task.rewards
        self.task, self.tau = task, task.epsilon / (3 * task.H + 1)
        self.X, self.r = np.empty((task.H, 0, 2 * task.features.shape[2])), np.empty((task.H, 0))

    def plan(self) -> Plan:
        task = self.task
        z, self.promised = enumerate_program(
            self.phi, self.phi_state, task.start, self.X, self.r, self.tau, self.tolerance
        )
        w, theta = np.split(z, 2)
        Q = np.tile(self.phi @ w, (task.H, 1, 1))
        self.policy = Q.argmax(axis=2)
        V = np.tile(self.phi_state @ theta, (task.H, 1))
        return Plan(policy=self.policy, V=V, Q=Q, extras={"w": w, "theta": theta})

    def observe(self, counts: Array) -> None:
        d = counts / counts[0].sum()
        here, there = np.einsum("hsat,sai->hi", d, self.phi), d.sum(axis=(1, 2)) @ self.phi_state
        self.X = np.concatenate([self.X, np.hstack([here, -there])[:, None]], axis=1)
        self.r = np.column_stack([self.r, np.einsum("hsat,hsa->h", d, self.rewards)])
