"""Planted bugs in Chapter 3's algorithm. Each is a small change to the built-in, as its docstring says."""

from dataclasses import replace

import numpy as np

from verify import Plan, Task
from verify.typing import Array, Floats

from .agent import OptimisticLinear
from .program import ConeProgram, relax


class RelaxationOnly(OptimisticLinear):
    """Only the convex relaxation is solved, so theta.phi(s) may exceed every w.phi(s, a)."""

    def choose(self, program: ConeProgram) -> Floats:
        return relax(program, np.zeros(program.leads.shape[:2], dtype=np.bool_))[0]


class LocalOptimum(OptimisticLinear):
    """The greedy actions of the first round are kept, so only a local maximum is found."""

    def choose(self, program: ConeProgram) -> Floats:
        if not self.policies:
            return super().choose(program)
        greedy = (program.leads @ self.z).argmin(axis=1)
        z, bound = relax(program, np.arange(self.task.A) == greedy[:, None])
        return z if bound > -np.inf else super().choose(program)


class Pessimist(OptimisticLinear):
    """The objective has the wrong sign."""

    def choose(self, program: ConeProgram) -> Floats:
        return super().choose(replace(program, objective=-program.objective))


class FirstRoundOnly(OptimisticLinear):
    """The constraint uses only the data of the first round."""

    def choose(self, program: ConeProgram) -> Floats:
        return super().choose(replace(program, blocks=[block[:1] for block in program.blocks]))


class LastStageMissing(OptimisticLinear):
    """The loop over stages stops one early, so the last stage has no constraint."""

    def choose(self, program: ConeProgram) -> Floats:
        return super().choose(replace(program, blocks=program.blocks[:-1]))


class ThresholdNotSquared(OptimisticLinear):
    """The sum of squares is held below tau, and not below its square."""

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.radius = float(np.sqrt(self.tau))


class CurrentStateValue(OptimisticLinear):
    """The residual uses the current state's value, not the next one's."""

    def means(self, frequencies: Floats) -> Floats:
        return super().means(frequencies.sum(axis=3, keepdims=True) * np.eye(self.task.S)[:, None])


class StalePolicy(OptimisticLinear):
    """The policy is that of the round before."""

    def plan(self) -> Plan:
        before = getattr(self, "greedy", None)
        plan = super().plan()
        self.greedy = plan.policy
        plan.policy = self.policy = plan.policy if before is None else before
        return plan


class BestPromise(OptimisticLinear):
    """It returns the policy that promised most, which is the first, and not the one that earned most."""

    def observe(self, counts: Array) -> Array:
        super().observe(counts)
        return self.policies[0]


BUGS: list[type] = [
    RelaxationOnly,
    LocalOptimum,
    Pessimist,
    FirstRoundOnly,
    LastStageMissing,
    ThresholdNotSquared,
    CurrentStateValue,
    StalePolicy,
    BestPromise,
]
