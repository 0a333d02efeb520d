"""UCBVI with a bonus that scales with the empirical variance of the next value."""

import numpy as np

import verify
from verify.quantities import H, L, N, variance_hat


class BernsteinUCBVI:
    family = "bernstein"
    bonus_formula = 2 * verify.sqrt(variance_hat * L / N) + 4 * H * L / N

    def __init__(self, task):
        self.task = task
        self.counts = np.zeros((task.H, task.S, task.A, task.S))
        self.log = np.log(2 * task.S * task.A * task.H * task.K / task.delta)

    def plan(self):
        H, S, A = self.task.rewards.shape
        n = np.maximum(self.counts.sum(axis=-1), 1)
        P_hat = self.counts / n[..., None]
        V, Q, variance = np.zeros((H + 1, S)), np.zeros((H, S, A)), np.zeros((H, S, A))
        for h in reversed(range(H)):
            mean = P_hat[h] @ V[h + 1]
            variance[h] = np.maximum(P_hat[h] @ V[h + 1] ** 2 - mean**2, 0)
            bonus = 2 * np.sqrt(variance[h] * self.log / n[h]) + 4 * H * self.log / n[h]
            Q[h] = np.minimum(self.task.rewards[h] + mean + bonus, H - h)
            V[h] = Q[h].max(axis=-1)
        return verify.Plan(policy=Q.argmax(axis=-1), V=V[:H], Q=Q, extras={"variance": variance})

    def observe(self, states, actions):
        self.counts[np.arange(self.task.H), states[:-1], actions, states[1:]] += 1
