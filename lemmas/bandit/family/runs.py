"""The bandits of UCB. An episode is one pull."""

from collections.abc import Mapping
from typing import Any

from verify import Batch, InputError, Instance, Task


def specs() -> Any:
    from hypothesis import strategies as st

    gaps = st.sampled_from(["", ",gap=0", ",gap=0.1", ",gap=1"])
    return st.builds("bandit:A={}{},seed={}".format, st.integers(1, 6), gaps, st.integers(0, 999))


def bandit(instance: Instance) -> Instance | str:
    H, S, _ = instance.mdp.r.shape
    return (
        instance if S == H == 1 else f"a bandit has one state and one stage, and it has S = {S} and H = {H}"
    )


def side_information(task: Task, instance: Instance, settings: Mapping[str, Any]) -> dict[str, Any]:
    if task.rewards is not None:
        raise InputError("an agent of the family ucb learns its rewards. Remove `learns_rewards = False`.")
    return {}


_SHORT = [
    Batch("bandit:A=1", 300),
    Batch("bandit:A=3,gap=0", 1_000),
    Batch("bandit:A=2,gap=1", 1_000),
    Batch("bandit:A=40", 30),  # ends before each arm has been pulled
    Batch("bandit:A=7", 1_000, 3),
]

RUNS = {
    "quick": [*_SHORT, Batch("bandit:A=3,gap=0.3", 1_000, 8), Batch("bandit:A=2,gap=0.6", 10_000)],
    "standard": [
        *_SHORT,
        Batch("bandit:A=3,gap=0.3", 5_000, 12),
        Batch("bandit:A=10", 20_000),
        Batch("bandit:A=2,gap=0.3", 100_000),
    ],
    "deep": [
        *_SHORT,
        Batch("bandit:A=4,gap=0.2", 50_000, 24),
        Batch("bandit:A=10", 500_000),
        Batch("bandit:A=2,gap=0.1", 3_000_000),
    ],
}

COMPILED_RUNS = {
    "quick": [*_SHORT, Batch("bandit:A=4,gap=0.2", 10_000, 8), Batch("bandit:A=2,gap=0.3", 100_000)],
    "standard": [
        *_SHORT,
        Batch("bandit:A=4,gap=0.2", 50_000, 12),
        Batch("bandit:A=2,gap=0.02", 500_000),
        Batch("bandit:A=3,gap=0.2", 1_000_000),
        Batch("bandit:A=10", 300_000),
        Batch("bandit:A=50,gap=0.3", 50_000),
    ],
    "deep": [
        *_SHORT,
        Batch("bandit:A=4,gap=0.2", 5_000_000, 12),
        Batch("bandit:A=2,gap=0.005", 25_000_000, 8),
        Batch("bandit:A=3,gap=0.1", 25_000_000, 5),
        Batch("bandit:A=10", 5_000_000, 3),
        Batch("bandit:A=100,gap=0.3", 1_000_000),
    ],
}
