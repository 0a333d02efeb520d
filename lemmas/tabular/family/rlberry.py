"""rlberry 0.6.0's UCBVI and LSVI-UCB, unmodified, as agents that owe only optimism.

Each runs its own episodes on a `FiniteMDP`, which replays the trajectory that the checker has just drawn. As
for rlberry's users, the MDP is stationary, pays its mean rewards, and takes its `reward_range` from them.
"""

import logging
from collections.abc import Iterator
from functools import cache
from types import SimpleNamespace
from typing import Any

import numpy as np

from verify import AgentError, InputError, Plan, Task
from verify.typing import Array


@cache
def _library() -> SimpleNamespace:
    try:
        import rlberry
        from rlberry.agents.linear import LSVIUCBAgent
        from rlberry.agents.ucbvi import UCBVIAgent
        from rlberry.envs.finite import FiniteMDP
    except ImportError as error:
        raise InputError(
            f"this audit needs rlberry 0.6.0 and gymnasium 0.29.1 ({error}). In a clone of lemmacheck, and "
            'best in an environment of its own, run: pip install ".[rlberry]"'
        ) from None
    rlberry.logger.setLevel(logging.ERROR)  # it would warn in every run whose rewards are all alike
    return SimpleNamespace(UCBVIAgent=UCBVIAgent, LSVIUCBAgent=LSVIUCBAgent, FiniteMDP=FiniteMDP)


class _Replay:
    """A `FiniteMDP` whose draws of the next state are given. Its own transitions are never used."""

    def __init__(self, task: Task):
        stay = np.broadcast_to(np.eye(task.S)[:, None], (task.S, task.A, task.S))
        assert task.rewards is not None
        self.env = _library().FiniteMDP(task.rewards[0].copy(), stay, task.start)
        self.env.sample = self._sample
        self._steps: Iterator[tuple[int, int]] = iter(())

    def load(self, states: Array, actions: Array) -> None:
        self._steps = zip(actions.tolist(), states[1:].tolist(), strict=True)

    def _sample(self, state: int, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        planned, following = next(self._steps)
        if action != planned:
            raise AgentError(f"rlberry took action {action} in state {state}, where its plan had {planned}.")
        return following, self.env.reward_fn(state, action, following), False, False, {}


class UCBVI:
    """`UCBVIAgent`, with its own defaults."""

    family = "optimistic"
    stationary = True

    def __init__(self, task: Task, *, bonus_scale: float = 1.0, stage_dependent: bool = False):
        self._replay = _Replay(task)
        self.agent = _library().UCBVIAgent(
            self._replay.env,
            horizon=task.H,
            bonus_scale_factor=bonus_scale,
            stage_dependent=stage_dependent,
            copy_env=False,
        )
        self.agent.set_writer(None)

    def plan(self) -> Plan:
        return Plan(self.agent.Q.argmax(axis=2), self.agent.V, self.agent.Q, self.agent.B_sa)

    def observe(self, states: Array, actions: Array) -> None:
        self._replay.load(states, actions)
        self.agent._run_episode()


class LSVIUCB:
    """`LSVIUCBAgent` without a discount, on one-hot features.

    It caps the targets of its regression, but acts on Q without a cap, so V is the largest such Q.
    Left alone, it lets the earlier steps of an episode shrink the bonuses of the later ones. A checked agent
    commits to a policy, so its choices are held at those that it would make at the start of the episode.
    """

    family = "optimistic"
    stationary = True
    max_episodes = 60  # it regresses on its whole history after each episode

    def __init__(self, task: Task, *, bonus_scale: float = 1.0, ridge: float = 0.1):
        if bonus_scale <= 0 or ridge <= 0:
            raise InputError("rlberry:lsvi-ucb: give a positive bonus_scale and ridge.")
        self._task, self._replay = task, _Replay(task)
        features = np.eye(task.S * task.A).reshape(task.S, task.A, -1)
        one_hot = SimpleNamespace(shape=features.shape[2:], map=lambda s, a: features[s, a])
        self.agent = _library().LSVIUCBAgent(
            self._replay.env,
            horizon=task.H,
            feature_map_fn=lambda env: one_hot,
            gamma=1.0,
            bonus_scale_factor=float(bonus_scale),
            reg_factor=ridge,
            copy_env=False,
        )
        self.agent.set_writer(None)
        self.agent.n_episodes = task.K  # these two lines, and those of `observe`, are the body of its `fit`
        self.agent.reset()

    def plan(self) -> Plan:
        agent, states = self.agent, range(self._task.S)
        weights = agent.w_vec[: self._task.H]
        Q = np.array(
            [[agent._compute_q_vec(w, s, agent.bonus_scale_factor) for s in states] for w in weights]
        )
        return Plan(Q.argmax(axis=2), Q.max(axis=2), Q)

    def observe(self, states: Array, actions: Array) -> None:
        self._replay.load(states, actions)
        self.agent._optimistic_policy = lambda state, h: actions[h]
        self.agent.run_episode()
        self.agent.w_vec = self.agent._run_lsvi(self.agent.bonus_scale_factor)
