"""Planted bugs in GOLF. Each is a small change to the built-in or to `StagewiseGOLF`."""

from dataclasses import replace

import numpy as np

from verify import Plan, Task
from verify.typing import Array, Bools, Floats

from .agent import GOLF


class StagewiseGOLF:
    """A correct GOLF in NumPy, cut into the steps that the bugs replace."""

    family = "golf"

    def __init__(self, task: Task) -> None:
        assert task.function_class is not None and task.rewards is not None and task.beta is not None
        self.F, self.r, self.beta, self.start = task.function_class, task.rewards, task.beta, task.start
        self.next_values = [*map(self.values, self.F[1:]), np.zeros((1, task.S))]
        self.losses = [np.zeros((len(f), len(v))) for f, v in zip(self.F, self.next_values, strict=True)]
        self.episodes = 0

    def values(self, F: Floats) -> Array:
        return np.asarray(F.max(axis=2))

    def targets(self, h: int, s: int, a: int, following: int) -> Array:
        return np.asarray(self.r[h, s, a] + self.next_values[h][:, following])

    def penalty(self, errors: Floats) -> Floats:
        return errors**2

    def passes(self, loss: Floats) -> Bools:
        return np.asarray(loss <= loss.min(axis=0) + self.beta)

    def scores(self) -> Array:
        return np.asarray(self.F[0][:, self.start].max(axis=1))

    def follower(self, passing: Bools, alive: Bools) -> int:
        """A member of the next stage, given those that pass beside the chosen one and those that go on."""
        return int((passing & alive).argmax())

    def plan(self) -> Plan:
        tests, alive = [self.passes(loss) for loss in self.losses], [np.ones(1, dtype=bool)]
        for test in reversed(tests):
            alive.insert(0, test @ alive[0])
        chosen = [int(np.where(alive[0], self.scores(), -np.inf).argmax())]
        for test, later in zip(tests[:-1], alive[1:], strict=False):
            chosen.append(self.follower(test[chosen[-1]], later))
        Q = np.array([F[i] for F, i in zip(self.F, chosen, strict=True)])
        return Plan(Q.argmax(axis=2), Q.max(axis=2), Q)

    def learn(self, h: int, s: int, a: int, following: int) -> None:
        self.losses[h] += self.penalty(self.F[h][:, s, a, None] - self.targets(h, s, a, following))

    def observe(self, states: Array, actions: Array) -> None:
        self.episodes += 1
        for h, a in enumerate(actions):
            self.learn(h, states[h], a, states[h + 1])


class NarrowSet(GOLF):
    """Beta is a tenth of what it should be."""

    def __init__(self, task: Task) -> None:
        super().__init__(task, bonus_scale=0.1)


class WideSet(GOLF):
    """Beta is ten times what it should be."""

    def __init__(self, task: Task) -> None:
        super().__init__(task, bonus_scale=10)


class NoRewardInTargets(GOLF):
    """The regression targets leave out the reward at all stages but the last."""

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.state.rewards[:-1] = 0


class OptimisticInStateZero(GOLF):
    """The most optimistic function is chosen for state 0, and not for the start state."""

    def __init__(self, task: Task) -> None:
        super().__init__(replace(task, start=0))


class BonusOnTop(GOLF):
    """A small pointwise bonus is added to the chosen function."""

    def plan(self) -> Plan:
        Q = self.state.Q
        return Plan(super().plan().policy, Q.max(axis=2) + 0.001, Q + 0.001)


class ValueOfFirstAction(GOLF):
    """V is the value of action 0, and not of the best action."""

    def plan(self) -> Plan:
        return replace(super().plan(), V=self.state.Q[:, :, 0])


class StalePolicy(GOLF):
    """The policy is taken before the function is chosen, so it is that of the episode before."""

    def plan(self) -> Plan:
        policy = self.state.policy.copy()
        return replace(super().plan(), policy=policy)


class Pessimistic(StagewiseGOLF):
    """The function with the smallest start value is chosen."""

    def scores(self) -> Array:
        return -super().scores()


class BestFitNotSubtracted(StagewiseGOLF):
    """The loss itself is compared with beta, and not its excess over the best fit."""

    def passes(self, loss: Floats) -> Bools:
        return np.asarray(loss <= np.maximum(loss.min(axis=0), self.beta))


class BestFitOverBothStages(StagewiseGOLF):
    """The best fit is taken over the next stage's members too, so noisier targets lose."""

    def passes(self, loss: Floats) -> Bools:
        return np.asarray(loss <= loss.min() + self.beta)


class MeanLoss(StagewiseGOLF):
    """The losses are averaged over the data, but beta is still that for their sum."""

    def passes(self, loss: Floats) -> Bools:
        return super().passes(loss / max(1, self.episodes))


class AbsoluteLoss(StagewiseGOLF):
    """The errors are not squared."""

    def penalty(self, errors: Floats) -> Floats:
        return np.abs(errors)


class MeanOverActions(StagewiseGOLF):
    """The targets average the next stage's function over the actions, and do not maximise it."""

    def values(self, F: Floats) -> Array:
        return np.asarray(F.mean(axis=2))


class TargetAtCurrentState(StagewiseGOLF):
    """The targets use the value of the current state, and not of the next one."""

    def targets(self, h: int, s: int, a: int, following: int) -> Array:
        return super().targets(h, s, a, s)


class UnlinkedStages(StagewiseGOLF):
    """Later stages take any surviving member, whether or not it passes beside the one before."""

    def follower(self, passing: Bools, alive: Bools) -> int:
        return int(alive.argmax())


class DataAsASet(StagewiseGOLF):
    """The data are a set, so a transition that was seen before is dropped."""

    def __init__(self, task: Task) -> None:
        super().__init__(task)
        self.seen: set[tuple[int, ...]] = set()

    def learn(self, h: int, s: int, a: int, following: int) -> None:
        if (h, s, a, following) not in self.seen:
            self.seen.add((h, s, a, following))
            super().learn(h, s, a, following)


class DataOneEpisodeLate(StagewiseGOLF):
    """The confidence set does not yet know the latest episode."""

    latest: tuple[Array, Array] | None = None

    def observe(self, states: Array, actions: Array) -> None:
        if self.latest is not None:
            super().observe(*self.latest)
        self.latest = states, actions


BUGS: list[type] = [
    NarrowSet,
    WideSet,
    NoRewardInTargets,
    OptimisticInStateZero,
    BonusOnTop,
    ValueOfFirstAction,
    StalePolicy,
    Pessimistic,
    BestFitNotSubtracted,
    BestFitOverBothStages,
    MeanLoss,
    AbsoluteLoss,
    MeanOverActions,
    TargetAtCurrentState,
    UnlinkedStages,
    DataAsASet,
    DataOneEpisodeLate,
]
