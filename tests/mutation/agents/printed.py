"""An agent of each family with the printed constants, which declares nothing.

`scale` multiplies a bonus whose constant the proof leaves free.
"""

import numpy as np

from verify import Plan


class UCB:
    family = "ucb"

    def __init__(self, task):
        self.pulls, self.paid = np.zeros(task.A), np.zeros(task.A)
        self.L = np.log(2 * task.K * task.A / task.delta)

    def plan(self):
        N = np.maximum(self.pulls, 1)
        bonus = np.where(self.pulls > 0, np.sqrt(2 * self.L / N), np.inf).reshape(1, 1, -1)
        Q = self.paid / N + bonus
        return Plan(Q.argmax(axis=2), Q.max(axis=2), Q, bonus)

    def observe(self, states, actions, rewards):
        self.pulls[actions[0]] += 1
        self.paid[actions[0]] += rewards[0]


class UCBVI:
    family = "ucbvi"

    def __init__(self, task):
        self.task, (H, S, A) = task, task.rewards.shape
        self.counts = np.zeros((H, S, A, S))
        self.radius = 2 * H * np.sqrt(np.log(2 * S * A * H * task.K / task.delta))

    def plan(self):
        H, S = self.task.H, self.task.S
        N = self.counts.sum(axis=3)
        P_hat = self.counts / np.maximum(N, 1)[..., None]
        bonus = np.minimum(np.arange(H, 0, -1)[:, None, None], self.radius / np.sqrt(N + 1))
        Q, V = self.task.rewards + bonus, np.zeros((H + 1, S))
        for h in reversed(range(H)):
            Q[h] += P_hat[h] @ V[h + 1]
            V[h] = np.minimum(H - h, Q[h].max(axis=1))
        return Plan(Q.argmax(axis=2), V[:H], Q, bonus, P_hat)

    def observe(self, states, actions):
        self.counts[np.arange(self.task.H), states[:-1], actions, states[1:]] += 1


class Bernstein:
    family = "bernstein"

    def __init__(self, task):
        self.task, (H, S, A) = task, task.rewards.shape
        self.counts = np.zeros((H, S, A, S))
        self.L = np.log(2 * S * A * H * task.K / task.delta)

    def plan(self):
        H, S = self.task.H, self.task.S
        visits = self.counts.sum(axis=3)
        V, Q, bonus = np.zeros((H + 1, S)), np.zeros(visits.shape), np.zeros(visits.shape)
        for h in reversed(range(H)):
            N = np.maximum(visits[h], 1)
            P_hat = self.counts[h] / N[..., None]
            mean = P_hat @ V[h + 1]
            variance = (P_hat * (V[h + 1] - mean[..., None]) ** 2).sum(axis=2)
            small = (H - h - 1) * self.L / N
            bonus[h] = np.maximum(np.sqrt(2 * variance * self.L / N), 2 * small) + 3 * small
            Q[h] = np.where(visits[h] > 0, np.minimum(H - h, self.task.rewards[h] + mean + bonus[h]), H - h)
            V[h] = Q[h].max(axis=1)
        return Plan(Q.argmax(axis=2), V[:H], Q, bonus)

    def observe(self, states, actions):
        self.counts[np.arange(self.task.H), states[:-1], actions, states[1:]] += 1


class QLearning:
    family = "q-learning"
    scale = 1.0

    def __init__(self, task):
        self.r, self.H = task.rewards, task.H
        self.Q, self.visits = np.full(self.r.shape, float(task.H)), np.zeros(self.r.shape)
        self.width = self.scale * np.sqrt(task.H**3 * np.log(2 * self.r.size * task.K / task.delta)) / 2

    def plan(self):
        self.V, self.bonus = np.minimum(self.H, self.Q.max(axis=2)), self.width / np.sqrt(self.visits + 1)
        return Plan(self.Q.argmax(axis=2), self.V, self.Q, self.bonus)

    def observe(self, states, actions):
        for h in range(self.H):
            cell = h, states[h], actions[h]
            self.visits[cell] += 1
            later = self.V[h + 1, states[h + 1]] if h + 1 < self.H else 0
            alpha = (self.H + 1) / (self.H + self.visits[cell])
            self.Q[cell] = (1 - alpha) * self.Q[cell] + alpha * (self.r[cell] + later + self.bonus[cell])


class LinUCB:
    family = "linucb"

    def __init__(self, task):
        self.x, self.beta, d = task.features, task.beta, task.features.shape[2]
        self.design, self.paid = task.ridge * np.eye(d), np.zeros(d)

    def plan(self):
        solved = self.x @ np.linalg.inv(self.design)
        bonus = self.beta * np.sqrt((solved * self.x).sum(axis=2))[None]
        Q = solved @ self.paid + bonus
        return Plan(Q.argmax(axis=2), Q.max(axis=2), Q, bonus)

    def observe(self, states, actions, rewards):
        x = self.x[states[0], actions[0]]
        self.design += np.outer(x, x)
        self.paid += rewards[0] * x


class LinUCBVI:
    family = "lin-ucbvi"
    scale = 1.0

    def __init__(self, task):
        self.task, self.phi, d = task, task.features, task.features.shape[2]
        self.design = np.tile(task.ridge * np.eye(d), (task.H, 1, 1))
        self.moments = np.zeros((task.H, d, task.S))

    def plan(self):
        task, H = self.task, self.task.H
        V, Q, bonus = np.zeros((H + 1, task.S)), np.zeros(task.rewards.shape), np.zeros(task.rewards.shape)
        for h in reversed(range(H)):
            solved = self.phi @ np.linalg.inv(self.design[h])
            bonus[h] = self.scale * task.beta * np.sqrt((solved * self.phi).sum(axis=2))
            estimate = solved @ (self.moments[h] @ V[h + 1])
            Q[h] = np.maximum(0, np.minimum(H - h, task.rewards[h] + estimate + bonus[h]))
            V[h] = Q[h].max(axis=1)
        return Plan(Q.argmax(axis=2), V[:H], Q, bonus)

    def observe(self, states, actions):
        for h in range(self.task.H):
            x = self.phi[states[h], actions[h]]
            self.design[h] += np.outer(x, x)
            self.moments[h, :, states[h + 1]] += x
