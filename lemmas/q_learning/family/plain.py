"""Algorithm 1 in plain NumPy, with a method for each choice. The bugs and the variants each override one."""

import numpy as np

from verify import Plan, Task
from verify.typing import Array


class Plain:
    """As the paper prints it, with c = 1/2."""

    family = "q-learning"
    c = 0.5
    dtype: type = np.float64

    def __init__(self, task: Task) -> None:
        self.task, self.H = task, task.H
        shape = task.H, task.S, task.A
        self.L = self.logarithm()
        self.remaining = np.arange(task.H, 0, -1)[:, None]  # H - h, for each state
        self.visits = np.zeros(shape)
        self.Q: Array = np.broadcast_to(self.start(), shape).astype(self.dtype)
        self.b: Array = np.empty(shape, self.dtype)  # what the next visit will add
        for h in range(task.H):
            self.b[h] = self.bonus(h, 1)

    def logarithm(self) -> float:
        task = self.task
        return float(np.log(2 * task.S * task.A * task.H * task.K / task.delta))

    def start(self) -> Array | float:
        return self.H

    def step_size(self, t: float) -> float:
        return (self.H + 1) / (self.H + t)

    def bonus(self, h: int, t: float) -> float:
        return float(self.c * (self.H**3 * self.L / t) ** 0.5)

    def cap(self) -> Array | float:
        return self.H

    def values(self) -> Array:
        V: Array = np.minimum(self.Q.max(axis=2), self.cap())
        return V

    def policy(self) -> Array:
        return np.asarray(self.Q.argmax(axis=2))

    def later(self, h: int, s: int) -> float:
        """The value of arriving in state s at stage h, which is before the last."""
        return float(self.V[h, s])

    def plan(self) -> Plan:
        self.V = self.values()
        return Plan(self.policy(), self.V, self.Q, self.b)

    def observe(self, states: Array, actions: Array, rewards: Array | None = None) -> None:
        for h in range(self.H):
            self.learn(h, states, actions, rewards)

    def learn(self, h: int, states: Array, actions: Array, rewards: Array | None) -> None:
        cell = h, states[h], actions[h]
        self.visits[cell] += 1
        t = self.visits[cell]
        reward = np.asarray(self.task.rewards)[cell] if rewards is None else rewards[h]
        later = self.later(h + 1, states[h + 1]) if h + 1 < self.H else 0.0
        alpha, target = self.step_size(t), reward + later + self.b[cell]
        self.Q[cell] = target if alpha == 1 else (1 - alpha) * self.Q[cell] + alpha * target
        self.b[cell] = self.bonus(h, t + 1)


class Tight(Plain):
    """The least bonus that the proof allows: its average is exactly the radius of the noise."""

    share = 1.0

    def __init__(self, task: Task) -> None:
        self.squares = [0.0]  # the sum of the squared weights, after each number of visits
        super().__init__(task)

    def bonus(self, h: int, t: float) -> float:
        alpha = (self.H + 1) / (self.H + t)
        if t == len(self.squares):
            self.squares.append((1 - alpha) ** 2 * self.squares[-1] + alpha**2)
        before, after = self.squares[int(t) - 1] ** 0.5, self.squares[int(t)] ** 0.5
        width = self.H - h - 1 + (self.task.rewards is None)
        return float(self.share * width * (self.L / 2) ** 0.5 * (after - (1 - alpha) * before) / alpha)
