"""Q-learning with a Hoeffding bonus and the step size (H + 1) / (H + t)."""

import numpy as np

import verify


class OptimisticQLearning:
    family = "optimistic"

    def __init__(self, task):
        self.task, shape = task, task.rewards.shape
        self.cap = task.H - np.arange(task.H)[:, None]
        self.Q = np.zeros(shape) + self.cap[..., None]
        self.visits = np.zeros(shape)
        self.width = np.sqrt(task.H * np.log(2 * self.Q.size * task.K / task.delta))

    def values(self):
        return np.minimum(self.Q.max(axis=-1), self.cap)

    def plan(self):
        return verify.Plan(policy=self.Q.argmax(axis=-1), V=self.values(), Q=self.Q)

    def observe(self, states, actions):
        H = self.task.H
        cells = np.arange(H), states[:-1], actions
        self.visits[cells] += 1
        t = self.visits[cells]
        step = (H + 1) / (H + t)
        later = np.append(self.values()[np.arange(1, H), states[1:-1]], 0)
        target = self.task.rewards[cells] + later + (self.cap[:, 0] - 1) * self.width / np.sqrt(t)
        self.Q[cells] += step * (target - self.Q[cells])
