"""Lin-UCBVI as it is printed, in plain NumPy."""

import numpy as np

from verify.episodic.agent import Plan


class Naive:
    """Algorithm 2 word for word: it keeps every sample and solves each regression anew."""

    family = "lin-ucbvi"

    def __init__(self, task):
        self.task = task
        self.x = np.zeros((0, task.H, task.features.shape[2]))
        self.following = np.zeros((0, task.H), dtype=int)

    def plan(self):
        task, phi = self.task, self.task.features
        V = np.zeros((task.H + 1, task.S))
        raw, bonus = np.zeros((2, task.H, task.S, task.A))
        Q = raw.copy()
        for h in reversed(range(task.H)):
            x = self.x[:, h]
            inverse = np.linalg.inv(task.ridge * np.eye(x.shape[1]) + x.T @ x)
            w = inverse @ x.T @ V[h + 1, self.following[:, h]]
            bonus[h] = task.beta * np.sqrt(np.einsum("sai,ij,saj->sa", phi, inverse, phi))
            raw[h] = task.rewards[h] + phi @ w + bonus[h]
            Q[h] = raw[h].clip(0, task.H - h)
            V[h] = Q[h].max(axis=1)
        return Plan(raw.argmax(axis=2), V[:-1], Q, bonus)

    def observe(self, states, actions):
        self.x = np.concatenate([self.x, [self.task.features[states[:-1], actions]]])
        self.following = np.concatenate([self.following, [states[1:]]])
