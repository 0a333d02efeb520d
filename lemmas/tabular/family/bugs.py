"""Planted bugs in UCBVI. Each is a small change to a correct agent, and its docstring says which."""

import numpy as np

from verify import Plan, Task
from verify.typing import Array

from .agent import UCBVI
from .plain import LearningUCBVI, PlainUCBVI


class NoBonus(UCBVI):
    """The bonus is left out."""

    def __init__(self, task: Task) -> None:
        super().__init__(task, bonus_scale=0)


class TenthOfBonus(UCBVI):
    """The bonus is ten times too small."""

    def __init__(self, task: Task) -> None:
        super().__init__(task, bonus_scale=0.1)


class HalfBonus(UCBVI):
    """The bonus has lost its factor 2: still optimistic, but outside the printed proof."""

    def __init__(self, task: Task) -> None:
        super().__init__(task, bonus_scale=0.5)


class TenfoldBonus(UCBVI):
    """The bonus is ten times too large."""

    def __init__(self, task: Task) -> None:
        super().__init__(task, bonus_scale=10)


class BonusOverN(PlainUCBVI):
    """The square root in the bonus does not cover N + 1."""

    def radius(self, N: Array) -> Array:
        radius: Array = super().radius(N) / np.sqrt(N + 1)
        return radius


class BareBonus(PlainUCBVI):
    """The bonus has lost its multiplier and its square root."""

    def radius(self, N: Array) -> Array:
        return self.L / (N + 1)  # type: ignore[no-any-return]


class UndefinedFirstBonus(PlainUCBVI):
    """The bonus is not a number before the first visit."""

    def radius(self, N: Array) -> Array:
        return np.where(N > 0, super().radius(N), np.nan)


class FirstStageBonus(PlainUCBVI):
    """The bonus of stage 0 is used at every stage."""

    def bonus(self, N: Array) -> Array:
        return np.broadcast_to(super().bonus(N)[0], N.shape)


class NoClip(PlainUCBVI):
    """V is not clipped."""

    def value(self, h: int, Q: Array) -> Array:
        value: Array = Q.max(axis=1)
        return value


class FirstStageCap(PlainUCBVI):
    """The cap of stage 0 is used at every stage."""

    def value(self, h: int, Q: Array) -> Array:
        return super().value(0, Q)


class CapFromRewardRange(PlainUCBVI):
    """The cap counts the range of the rewards for each stage, which is 0 where they are all alike."""

    def value(self, h: int, Q: Array) -> Array:
        value: Array = np.minimum(super().value(h, Q), np.ptp(self.rewards()) * self.remaining[h])
        return value


class SameStageValues(PlainUCBVI):
    """The backup reads the values of its own stage, which are still zero."""

    def future(self, h: int, P_hat: Array, V: Array) -> Array:
        future: Array = P_hat[h] @ V[h]
        return future


class StaleValues(PlainUCBVI):
    """The backup reads the values of its own stage, left over from the last episode."""

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.last: Array = np.zeros((task.H, task.S))

    def future(self, h: int, P_hat: Array, V: Array) -> Array:
        return super().future(h, P_hat, np.vstack([V[:1], self.last[:-1], V[-1:]]))

    def plan(self) -> Plan:
        plan = super().plan()
        self.last = plan.V
        return plan


class CurrentStateValue(PlainUCBVI):
    """The backup uses the value of the current state, not of the next one."""

    def future(self, h: int, P_hat: Array, V: Array) -> Array:
        return V[h + 1, :, None]


class Discounted(PlainUCBVI):
    """A discount of 0.99 is left in the backup."""

    def future(self, h: int, P_hat: Array, V: Array) -> Array:
        return 0.99 * super().future(h, P_hat, V)


class SharedCounts(PlainUCBVI):
    """All stages share their counts, although their transitions differ."""

    def observe(self, states: Array, actions: Array, rewards: Array | None = None) -> None:
        for s, a, t in zip(states[:-1], actions, states[1:], strict=True):
            self.counts[:, s, a, t] += 1


class ModelOverNPlusOne(PlainUCBVI):
    """The model divides its counts by N + 1."""

    def model(self, N: Array) -> Array:
        model: Array = self.counts / (N[..., None] + 1)
        return model


class FirstSampleOnly(PlainUCBVI):
    """The model of a cell uses only its first sample."""

    def observe(self, states: Array, actions: Array, rewards: Array | None = None) -> None:
        rows = self.counts[self.stages, states[:-1], actions]
        first = np.where(rows.any(axis=1), rows.argmax(axis=1), states[1:])
        self.counts[self.stages, states[:-1], actions, first] += 1


class WorstAction(PlainUCBVI):
    """The policy takes the action with the smallest Q."""

    def choose(self, Q: Array) -> Array:
        return super().choose(-Q)


class SecondBestAction(PlainUCBVI):
    """The policy takes the action with the second largest Q."""

    def choose(self, Q: Array) -> Array:
        return Q.argsort(axis=2)[..., max(self.A - 2, 0)]


class EveryOtherPlan(PlainUCBVI):
    """The plan is renewed only every second episode."""

    kept: Plan | None = None

    def plan(self) -> Plan:
        plan = self.kept or super().plan()
        self.kept = None if self.kept else plan
        return plan


class HalfPrecisionCounts(PlainUCBVI):
    """Counts are kept in float16, so they stop growing at 2048: a fault that comes late."""

    def observe(self, states: Array, actions: Array, rewards: Array | None = None) -> None:
        super().observe(states, actions)
        self.counts[:] = self.counts.astype(np.float16)


class NoRewardBonus(LearningUCBVI):
    """Rewards are estimated, but the bonus covers only the values of the stages that follow."""

    def bonus(self, N: Array) -> Array:
        share = ((self.remaining - 1) / self.remaining)[:, None, None]
        return np.where(N > 0, share, 1) * super().bonus(N)


BUGS: list[type] = [
    NoBonus,
    TenthOfBonus,
    HalfBonus,
    TenfoldBonus,
    BonusOverN,
    BareBonus,
    UndefinedFirstBonus,
    FirstStageBonus,
    NoClip,
    FirstStageCap,
    CapFromRewardRange,
    SameStageValues,
    StaleValues,
    CurrentStateValue,
    Discounted,
    SharedCounts,
    ModelOverNPlusOne,
    FirstSampleOnly,
    WorstAction,
    SecondBestAction,
    EveryOtherPlan,
    HalfPrecisionCounts,
    NoRewardBonus,
]
