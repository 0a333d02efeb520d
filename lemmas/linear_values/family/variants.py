"""Ways to write Chapter 3's algorithm that its proof still covers."""

from typing import Any

import numpy as np

from verify import Plan
from verify.typing import Array

from .agent import OptimisticLinear
from .plain import PlainOptimisticLinear
from .program import ConeProgram


class Enumerating(PlainOptimisticLinear):
    """Another solver, at its default tolerance. It names no output."""

    tolerance = 1e-6


class SinglePrecision(OptimisticLinear):
    """Its plan is computed in float32, and it takes the last of nearly tied actions."""

    def plan(self) -> Plan:
        w, theta = (x.astype(np.float32) for x in super().plan().extras.values())
        Q, V = self.features.astype(np.float32) @ w, self.state_features.astype(np.float32) @ theta
        last = self.task.A - 1 - (Q >= Q.max(axis=1, keepdims=True) - 1e-6)[:, ::-1].argmax(axis=1)
        self.policy, V, Q = (np.stack([table] * self.task.H) for table in (last, V, Q))
        return Plan(self.policy, V, Q, extras={"w": w, "theta": theta})


class RoughSolver(OptimisticLinear):
    """Its solver errs by up to 1e-4 in each coordinate, as a first-order method does."""

    def choose(self, program: ConeProgram) -> Array:
        return super().choose(program) + self.task.rng.uniform(-1e-4, 1e-4, len(self.z))


class Stopping(OptimisticLinear):
    """It names the first policy that earns its promise, and exposes only what is required."""

    stopped = False

    def plan(self) -> Plan:
        self.latest = super().plan()
        return Plan(self.latest.policy, self.latest.V)

    def observe(self, counts: Array) -> Any:
        super().observe(counts)
        shortfall = self.latest.V[0, self.task.start] - self.data[:, -1, -1].sum()
        if not self.stopped and shortfall <= 3 * self.task.H * self.tau:
            self.stopped = True
            return self.policy
        return None


VARIANTS: list[type] = [Enumerating, SinglePrecision, RoughSolver, Stopping]
