"""Chapter 3's algorithm as a user might write it: every greedy pattern is handed to SLSQP."""

import itertools

import numpy as np
from scipy.optimize import minimize

from verify.episodic.agent import Plan


def enumerate_program(phi, phi_state, start, X, r, tau, tolerance=1e-11):
    """The best (w, theta) and its value, for means `X[H, rounds, 2d]` and `r[H, rounds]`."""
    d, sizes = phi.shape[2], np.linalg.norm(phi_state, axis=1)  # on `typed`, phi(s) shows a state's type
    kinds = {(phi_state[s] / sizes[s]).round(9).tobytes(): s for s in np.flatnonzero(sizes)}
    leads = np.array([[np.r_[-row, phi_state[s]] / sizes[s] for row in phi[s]] for s in kinds.values()])
    objective, best = np.r_[np.zeros(d), phi_state[start]], (None, -np.inf)

    def room(z, others):
        errors = tau - np.sum((X @ z - r) ** 2, axis=1) / tau
        return np.r_[1 - z[:d] @ z[:d], 1 - z[d:] @ z[d:], errors, others @ z]

    def slopes(z, others):
        errors = -2 * np.einsum("hk,hki->hi", X @ z - r, X) / tau
        return np.vstack([-2 * z * np.repeat(np.eye(2), d, axis=1), errors, others])

    for pattern in itertools.product(np.eye(phi.shape[1], dtype=bool), repeat=len(leads)):
        equal, others = leads[np.array(pattern)], leads[~np.array(pattern)]
        constraints = [
            {"type": "eq", "fun": equal.__matmul__, "jac": lambda z, equal=equal: equal},
            {"type": "ineq", "fun": room, "jac": slopes, "args": (others,)},
        ]
        z = minimize(
            lambda z: (-objective @ z, -objective),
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

    def __init__(self, task):
        self.task, self.tau = task, task.epsilon / (3 * task.H + 1)
        self.X, self.r = np.empty((task.H, 0, 2 * task.features.shape[2])), np.empty((task.H, 0))

    def plan(self):
        task = self.task
        z, self.promised = enumerate_program(
            task.features, task.state_features, task.start, self.X, self.r, self.tau, self.tolerance
        )
        w, theta = np.split(z, 2)
        Q = np.tile(task.features @ w, (task.H, 1, 1))
        self.policy = Q.argmax(axis=2)
        V = np.tile(task.state_features @ theta, (task.H, 1))
        return Plan(policy=self.policy, V=V, Q=Q, extras={"w": w, "theta": theta})

    def observe(self, counts):
        task, d = self.task, counts / counts[0].sum()
        here, there = np.einsum("hsat,sai->hi", d, task.features), d.sum(axis=(1, 2)) @ task.state_features
        self.X = np.concatenate([self.X, np.hstack([here, -there])[:, None]], axis=1)
        self.r = np.column_stack([self.r, np.einsum("hsat,hsa->h", d, task.rewards)])
