"""An agent of each family as a library might write it: it learns its rewards, keeps running estimates and
declares a bonus of its own.
"""

import numpy as np
from verify.lemmas.linucb import notation as linucb

from verify import Max, Plan, log, sqrt
from verify.quantities import A, H, K, N, S, V_hat, delta, empirical, k
from verify.quantities import h as stage
from verify.quantities.ridge_regression import width


class UCB:
    family = "ucb"
    bonus_formula = sqrt(2 * log(k) / N)

    def __init__(self, task):
        self.pulls, self.means, self.rounds = np.zeros(task.A), np.zeros(task.A), 0

    def plan(self):
        bonus = np.full(len(self.pulls), np.inf)
        for a in range(len(self.pulls)):
            if self.pulls[a] >= 1:
                bonus[a] = np.sqrt(2 * np.log(self.rounds) / self.pulls[a])
        Q = (self.means + bonus)[None, None]
        return Plan(Q.argmax(axis=2), Q.max(axis=2), Q, bonus[None, None])

    def observe(self, states, actions, rewards):
        a = actions[0]
        self.rounds += 1
        self.pulls[a] += 1
        self.means[a] += (rewards[0] - self.means[a]) / self.pulls[a]


class UCBVI:
    family, learns_rewards = "ucbvi", True
    bonus_formula = (H - stage) * sqrt(log(S * A * H * K / delta) / (2 * Max(N, 1)))

    def __init__(self, task):
        self.H, self.S, shape = task.H, task.S, (task.H, task.S, task.A)
        self.N, self.r, self.P = np.zeros(shape), np.zeros(shape), np.zeros((*shape, task.S))
        self.L = np.log(self.N.size * task.K / task.delta)

    def plan(self):
        V, Q, bonus = np.zeros((self.H + 1, self.S)), np.zeros(self.N.shape), np.zeros(self.N.shape)
        for h in range(self.H - 1, -1, -1):
            left = self.H - h
            bonus[h] = left * np.sqrt(0.5 * self.L / np.maximum(self.N[h], 1))
            Q[h] = np.minimum(self.r[h] + self.P[h] @ V[h + 1] + bonus[h], left)
            V[h] = Q[h].max(axis=1)
        return Plan(Q.argmax(axis=2), V[:-1], Q, bonus, self.P)

    def observe(self, states, actions, rewards):
        for h in range(self.H):
            s, a = states[h], actions[h]
            self.N[h, s, a] += 1
            step = 1 / self.N[h, s, a]
            self.r[h, s, a] += step * (rewards[h] - self.r[h, s, a])
            self.P[h, s, a] *= 1 - step
            self.P[h, s, a, states[h + 1]] += step


class Bernstein:
    family, learns_rewards = "bernstein", True
    bonus_formula = sqrt(
        4 * (Max(empirical(V_hat**2) - empirical(V_hat) ** 2, 0) + 1 / 4) * log(K / delta) / N
    ) + 7 * (H - stage) * log(K / delta) / (3 * N)

    def __init__(self, task):
        self.H, self.S, shape = task.H, task.S, (task.H, task.S, task.A)
        self.N, self.paid, self.moves = np.zeros(shape), np.zeros(shape), np.zeros((*shape, task.S))
        self.L = np.log(task.K / task.delta)

    def plan(self):
        V, Q, bonus = np.zeros((self.H + 1, self.S)), np.zeros(self.N.shape), np.zeros(self.N.shape)
        for h in range(self.H - 1, -1, -1):
            n, left = np.maximum(self.N[h], 1), self.H - h
            first, second = self.moves[h] @ V[h + 1] / n, self.moves[h] @ V[h + 1] ** 2 / n
            variance = np.maximum(second - first**2, 0) + 0.25
            bonus[h] = 2 * np.sqrt(variance * self.L / n) + 7 * left * self.L / (3 * n)
            Q[h] = self.paid[h] / n + first + bonus[h]
            V[h] = np.minimum(Q[h].max(axis=1), left)
        return Plan(Q.argmax(axis=2), V[:-1], Q, bonus)

    def observe(self, states, actions, rewards):
        for h in range(self.H):
            s, a = states[h], actions[h]
            self.N[h, s, a] += 1
            self.paid[h, s, a] += rewards[h]
            self.moves[h, s, a, states[h + 1]] += 1


class QLearning:
    family, learns_rewards = "q-learning", True
    bonus_formula = 1 / sqrt(N + 1) + (H - stage) / (N + 1)
    value_cap = H - stage

    def __init__(self, task):
        self.H, self.left = task.H, task.H - np.arange(task.H)
        self.N = np.zeros((task.H, task.S, task.A))
        self.Q = self.N + self.left[:, None, None]

    def plan(self):
        self.V = np.minimum(self.Q.max(axis=2), self.left[:, None])
        self.bonus = np.sqrt(1 / (self.N + 1)) + self.left[:, None, None] / (self.N + 1)
        return Plan(self.Q.argmax(axis=2), self.V, self.Q, self.bonus)

    def observe(self, states, actions, rewards):
        cells = np.arange(self.H), states[:-1], actions
        self.N[cells] += 1
        later = np.append(self.V[np.arange(1, self.H), states[1:-1]], 0)
        error = rewards + later + self.bonus[cells] - self.Q[cells]
        self.Q[cells] += error * (self.H + 1) / (self.H + self.N[cells])


class LinUCB:
    family, per_arm = "linucb", True
    bonus_formula = 1.5 * linucb.width

    def __init__(self, task):
        self.x, d = task.features, task.features.shape[2]
        self.inverse, self.paid = np.tile(np.eye(d) / task.ridge, (task.A, 1, 1)), np.zeros((task.A, d))

    def plan(self):
        Q, bonus = np.zeros((1, *self.x.shape[:2])), np.zeros((1, *self.x.shape[:2]))
        for a in range(len(self.paid)):
            x = self.x[:, a]
            bonus[0, :, a] = 1.5 * np.sqrt((x @ self.inverse[a] * x).sum(axis=1))
            Q[0, :, a] = x @ (self.inverse[a] @ self.paid[a]) + bonus[0, :, a]
        return Plan(Q.argmax(axis=2), Q.max(axis=2), Q, bonus)

    def observe(self, states, actions, rewards):
        a = actions[0]
        x = self.x[states[0], a]
        gain = self.inverse[a] @ x
        self.inverse[a] -= np.outer(gain, gain) / (1 + x @ gain)
        self.paid[a] += x * rewards[0]


class LinUCBVI:
    family, learns_rewards = "lin-ucbvi", True
    bonus_formula = 0.5 * H * sqrt(log(k + 2)) * width

    def __init__(self, task):
        self.H, self.S, self.phi, d = task.H, task.S, task.features, task.features.shape[2]
        self.inverse = np.tile(np.eye(d) / task.ridge, (task.H, 1, 1))
        self.paid, self.moves, self.episodes = np.zeros((task.H, d)), np.zeros((task.H, task.S, d)), 0

    def plan(self):
        shape = self.H, *self.phi.shape[:2]
        V, Q, bonus = np.zeros((self.H + 1, self.S)), np.zeros(shape), np.zeros(shape)
        beta = 0.5 * self.H * np.sqrt(np.log(self.episodes + 2))
        for h in range(self.H - 1, -1, -1):
            w = self.inverse[h] @ (self.paid[h] + V[h + 1] @ self.moves[h])
            bonus[h] = beta * np.sqrt((self.phi @ self.inverse[h] * self.phi).sum(axis=2))
            Q[h] = self.phi @ w + bonus[h]
            V[h] = np.minimum(np.maximum(Q[h].max(axis=1), 0), self.H - h)
        return Plan(Q.argmax(axis=2), V[:-1], Q, bonus)

    def observe(self, states, actions, rewards):
        self.episodes += 1
        for h in range(self.H):
            x = self.phi[states[h], actions[h]]
            gain = self.inverse[h] @ x
            self.inverse[h] -= np.outer(gain, gain) / (1 + x @ gain)
            self.paid[h] += rewards[h] * x
            self.moves[h, states[h + 1]] += x
