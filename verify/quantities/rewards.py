"""What an agent that learns its rewards has been paid. For a stationary agent, stages are pooled."""

from types import SimpleNamespace
from typing import Any

import numpy as np

from verify.base.arrays import Floats, Ints
from verify.base.jit import kernel
from verify.claims.quantity import quantity
from verify.episodic.agent import Task
from verify.episodic.mdp import MDP
from verify.quantities.counts import Path, optimal_value_error, path
from verify.quantities.room import value_swing


@kernel
def _means_before(path: Path, rewards: Floats, tables: Floats, out: Floats) -> None:
    visits, totals, means = tables[0], tables[1], tables[2]
    count, H, cells = out.shape
    for k in range(count):
        for h in range(H):
            for cell in range(cells):
                out[k, h, cell] = means[np.uint64(h * path.cell_stride + cell)]
        for h in range(H):
            place = np.uint64(path.cells[k, h])
            visits[place] += 1
            totals[place] += rewards[k, h]
            means[place] = totals[place] / visits[place]


@quantity(r"\hat{r}", "episode stage state action")
def mean_reward(memory: SimpleNamespace, mdp: MDP, rewards: Floats, path: Any = path) -> Floats:
    """What each cell has paid on average before this episode, and 0 before its first visit."""
    if not hasattr(memory, "tables"):
        memory.tables = np.zeros((3, path.cell_count))
    out = np.empty((len(rewards), mdp.H, mdp.S * mdp.A))
    _means_before(path, rewards, memory.tables, out)
    return out.reshape(len(out), *mdp.r.shape)


@kernel
def _errors_after(
    path: Path, states: Ints, rewards: Floats, V: Floats, Q: Floats, visits: Floats, sums: Floats, out: Floats
) -> None:
    """A pooled cell serves every stage, so it has a sum for each."""
    count, H = out.shape
    for k in range(count):
        for h in range(H):
            place = path.cells[k, h]
            visits[place] += 1
            for i in range(sums.shape[1]):
                stage = h if path.cell_stride else i
                target = rewards[k, h] + V[stage + 1, states[k, h + 1]]
                sums[place, i] += target - Q[stage, place - h * path.cell_stride]
        for h in range(H):
            place, worst = path.cells[k, h], 0.0
            for i in range(sums.shape[1]):
                worst = max(worst, abs(sums[place, i]))
            out[k, h] = worst / visits[place]


@quantity(r"|\hat{r} - r + (\hat{P} - P) V^*_{h+1}|", "episode stage")
def backup_error(
    memory: SimpleNamespace,
    mdp: MDP,
    task: Task,
    states: Ints,
    rewards: Floats,
    path: Any = path,
    known: Any = optimal_value_error,
) -> Floats:
    """The error of the empirical backup of V* in the cell just visited. Known rewards add nothing to it."""
    if task.rewards is not None:
        return np.asarray(known)
    if not hasattr(memory, "sums"):
        memory.visits = np.zeros(path.cell_count)
        memory.sums = np.zeros((path.cell_count, 1 if path.cell_stride else mdp.H))
    V, Q = np.vstack([mdp.V_star, np.zeros(mdp.S)]), mdp.Q_star.reshape(mdp.H, -1).copy()
    out = np.empty(rewards.shape)
    _errors_after(path, states, rewards, V, Q, memory.visits, memory.sums, out)
    return out


@quantity(r"\mathbf{1}[r\ \mathrm{learned}]", nature="count")
def learned(task: Task) -> int:
    """1 for an agent that learns its rewards, and 0 for one that is told them."""
    return int(task.rewards is None)


@quantity(r"\max |\hat{r} - r|", "stage state action")
def reward_swing(mdp: MDP, task: Task) -> Floats:
    """How far a reward that the agent is paid or told can be from its mean."""
    nearer = np.minimum(mdp.r, 1 - mdp.r)
    if task.rewards is not None or mdp.reward_noise == "none":
        return np.zeros_like(nearer)
    return nearer if mdp.reward_noise == "uniform" else np.where(nearer > 0, 1 - nearer, 0.0)


@quantity(r"\max |\hat{r} - r + V^*(s') - P V^*|", "stage state action")
def backup_swing(of_rewards: Any = reward_swing, of_values: Any = value_swing) -> Floats:
    """The most that `backup_error` can be."""
    return np.asarray(of_rewards + of_values)
