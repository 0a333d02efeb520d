"""Planted bugs in Lin-UCBVI. Each is a small change to the built-in, and its docstring says which."""

from dataclasses import replace

import numpy as np

from verify import Plan, Task, sqrt
from verify.quantities.ridge_regression import beta, width
from verify.typing import Array

from .agent import LinUCBVI
from .variants import LearnsRewards, Solving


class NoBonus(LinUCBVI):
    """The bonus is left out."""

    def __init__(self, task: Task) -> None:
        super().__init__(task, bonus_scale=0)


class IgnoredRidge(LinUCBVI):
    """The ridge is 1, whatever the task says."""

    def __init__(self, task: Task) -> None:
        super().__init__(replace(task, ridge=1.0))


class FirstStageCap(LinUCBVI):
    """The cap of stage 0 is used at every stage."""

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.state.caps[:] = task.H


class CapFromRewardRange(LinUCBVI):
    """The cap counts the range of the rewards for each stage, which is 0 where they are all alike."""

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.state.caps[:] *= np.ptp(self.state.rewards)


class UndefinedFirstBonus(LinUCBVI):
    """The bonus is not a number before the first sample."""

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.state.bonus[:] = np.nan


class FirstStageBonus(LinUCBVI):
    """The bonus of stage 0 is used at every stage."""

    def plan(self) -> Plan:
        self.state.bonus[1:] = self.state.bonus[0]
        return super().plan()


class BareQuadraticBonus(LinUCBVI):
    """The bonus has lost its multiplier and its square root."""

    def plan(self) -> Plan:
        self.state.bonus[:] = self.state.squares
        return super().plan()


class GreedyWithoutBonus(LinUCBVI):
    """The values have the bonus, but the action is chosen without it."""

    def plan(self) -> Plan:
        plan = super().plan()
        plan.policy[:] = (self.state.Q - self.state.bonus).reshape(*plan.V.shape, -1).argmax(axis=2)
        return plan


class DiagonalInverse(LinUCBVI):
    """The regression uses only the diagonal of the inverse design matrix, as if features were one-hot."""

    def plan(self) -> Plan:
        whole = self.state.inverse.copy()
        self.state.inverse[:] *= np.eye(whole.shape[1])
        plan = super().plan()
        self.state.inverse[:] = whole
        return plan


class StaleBonus(LinUCBVI):
    """Only the bonus of the visited cell is refreshed."""

    def observe(self, states: Array, actions: Array, rewards: Array | None = None) -> None:
        bonus = self.state.bonus.reshape(*self.exposed.V.shape, -1)
        stale, seen = bonus.copy(), (np.arange(len(actions)), states[:-1], actions)
        super().observe(states, actions)
        stale[seen] = bonus[seen]
        bonus[:] = stale


class FirstSampleOnly(LinUCBVI):
    """The regression uses only its first sample."""

    def observe(self, states: Array, actions: Array, rewards: Array | None = None) -> None:
        before = self.state.moments.copy()
        super().observe(states, actions)
        if self.state.episodes[0] > 1:
            self.state.moments[:] = before


class LateTargets(LinUCBVI):
    """The regression's targets lag one episode behind its design matrix."""

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.complete = self.state.moments.copy()

    def observe(self, states: Array, actions: Array, rewards: Array | None = None) -> None:
        self.state.moments[:] = before = self.complete
        super().observe(states, actions)
        self.complete = self.state.moments.copy()
        self.state.moments[:] = before


class CurrentStateTarget(LinUCBVI):
    """The regression's target is the value of the current state, not of the next one."""

    def observe(self, states: Array, actions: Array, rewards: Array | None = None) -> None:
        super().observe(states, actions)
        stages = np.arange(len(actions))
        x = self.state.features.reshape(self.state.V.shape[1], -1, len(self.state.columns))[
            states[:-1], actions
        ]
        self.state.moments[stages, :, states[1:]] -= x
        self.state.moments[stages, :, states[:-1]] += x


class FullBuffer(LinUCBVI):
    """Samples are dropped once a buffer of 512 episodes is full."""

    def observe(self, states: Array, actions: Array, rewards: Array | None = None) -> None:
        if self.state.episodes[0] < 512:
            super().observe(states, actions)


class SlowFormula(Solving):
    """The bonus shrinks as the root of the width, and is declared so."""

    bonus_formula = beta * sqrt(width)

    def bonus(self, widths: Array) -> Array:
        return np.asarray(self.beta * np.sqrt(widths))


class RewardsOfTheNextStage(LearnsRewards):
    """It learns the rewards, and credits each to the stage before."""

    def observe(self, states: Array, actions: Array, rewards: Array | None = None) -> None:
        super().observe(states, actions, np.roll(np.asarray(rewards), -1))


BUGS: list[type] = [
    NoBonus,
    IgnoredRidge,
    FirstStageCap,
    CapFromRewardRange,
    UndefinedFirstBonus,
    FirstStageBonus,
    BareQuadraticBonus,
    GreedyWithoutBonus,
    DiagonalInverse,
    StaleBonus,
    FirstSampleOnly,
    LateTargets,
    CurrentStateTarget,
    FullBuffer,
    SlowFormula,
    RewardsOfTheNextStage,
]
