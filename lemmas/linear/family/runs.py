"""The instances of Lin-UCBVI, and the ridge and beta that its agents are told."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from verify import Batch, Instance, Task
from verify.instances.linear import one_hot_features

from .beta import BETAS, Regression

_MOST_ONE_HOT = 128  # dimensions


def with_features(instance: Instance) -> Instance | str:
    """Every MDP is linear in one-hot features, so a small one that has none gets those."""
    H, S, A = instance.mdp.r.shape
    if instance.features is not None:
        return instance
    if S * A > _MOST_ONE_HOT:
        return f"it has no features, and one-hot ones would have {S * A} dimensions, above {_MOST_ONE_HOT}"
    note = f"The model has no features, so Lin-UCBVI uses one-hot ones, with d = {S * A}."
    return replace(instance, features=one_hot_features(S, A, H), notes=(*instance.notes, note))


def side_information(task: Task, instance: Instance, settings: Mapping[str, Any]) -> dict[str, Any]:
    assert instance.features is not None
    ridge, beta = float(settings.get("ridge", 1)), settings.get("beta", "smallest")
    # Only on a stationary instance may an agent pool its stages.
    problem = Regression.of(task, instance.features.shape[2], ridge, instance.mdp.stationary)
    chosen = BETAS[beta](problem) if isinstance(beta, str) else float(beta)
    return {"features": instance.features, "ridge": ridge, "beta": chosen}


_SHORT = [
    Batch("simplex:S=1,A=3,H=2,d=2", 200),
    Batch("signed:S=3,A=1,H=3,d=2", 200),
    Batch("signed:S=4,A=2,H=1,d=3", 200),
    Batch("simplex:S=5,A=3,H=3,d=1", 400),
    Batch("one-hot:S=2,A=3,H=2", 1_000),
    Batch("signed:S=7,A=4,H=2,d=3,linear_rewards=false", 1_000, settings={"ridge": 2.5}),
    Batch("simplex:S=9,A=3,H=4,d=5", 500),
    Batch("signed:S=60,A=4,H=2,d=3", 1_000),  # more different features than Lemma 3.6 allows independent ones
]

# With one dimension the width falls fastest, so even the largest beta that need not be told leaves the cap.
_NARROW = Batch("simplex:S=4,A=2,H=2,d=1,linear_rewards=false", 5_000)

# The smallest sizes leave the clipped phase first, and the longest run is for faults that come late.
RUNS = {
    "quick": [*_SHORT, Batch("simplex:S=4,A=3,H=2,d=2", 1_000, 6), _NARROW],
    "standard": [
        *_SHORT,
        Batch("simplex:S=4,A=3,H=2,d=2", 2_000, 12),
        Batch("signed:S=5,A=2,H=3,d=2", 10_000, 2),
        Batch("signed:S=3,A=4,H=2,d=2", 60_000),
    ],
    "deep": [
        *_SHORT,
        Batch("simplex:S=4,A=3,H=2,d=2", 20_000, 24),
        Batch("signed:S=5,A=2,H=3,d=3", 200_000, 2),
        Batch("signed:S=3,A=4,H=2,d=2", 1_000_000),
    ],
}

COMPILED_RUNS = {
    "quick": [
        *_SHORT,
        Batch("simplex:S=4,A=3,H=2,d=2", 10_000, 6),
        Batch("signed:S=5,A=2,H=3,d=3,linear_rewards=false", 60_000),
    ],
    "standard": [
        *_SHORT,
        Batch("simplex:S=4,A=3,H=2,d=2", 50_000, 12),
        Batch("signed:S=3,A=4,H=2,d=2,linear_rewards=false", 800_000),
        Batch("signed:S=5,A=2,H=3,d=3,linear_rewards=false", 300_000),
        Batch("simplex:S=12,A=2,H=3,d=4", 200_000),
        Batch("one-hot:S=3,A=2,H=3", 100_000),
        Batch("simplex:S=6,A=3,H=2,d=3", 100_000, settings={"ridge": 30, "beta": "covering"}),
        Batch("signed:S=20,A=4,H=5,d=8", 60_000),
    ],
    "deep": [
        *_SHORT,
        Batch("simplex:S=4,A=3,H=2,d=2", 1_000_000, 12),
        Batch("signed:S=3,A=4,H=2,d=2,linear_rewards=false", 14_000_000, 2),
        Batch("signed:S=5,A=2,H=3,d=3,linear_rewards=false", 5_000_000, 2),
        Batch("simplex:S=12,A=2,H=3,d=4", 5_000_000),
        Batch("one-hot:S=3,A=2,H=3", 2_000_000),
        Batch("simplex:S=6,A=3,H=2,d=3", 2_000_000, settings={"ridge": 30, "beta": "covering"}),
        Batch("signed:S=20,A=4,H=5,d=8", 2_000_000),
        Batch("simplex:S=100,A=3,H=3,d=3", 300_000),
    ],
}
