"""The runs of LinUCB, and what its agents are told."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from verify import Batch, InputError, Instance, Task

from ..parameters import fitted


def side_information(task: Task, instance: Instance, settings: Mapping[str, Any]) -> dict[str, Any]:
    """`beta` is at least beta_k in all K rounds, whether the arms share a model or not."""
    if task.rewards is not None:
        raise InputError("an agent of the family linucb learns its rewards. Remove `learns_rewards = False`.")
    assert instance.features is not None
    ridge, d = float(settings.get("ridge", 1)), instance.features.shape[2]
    X, Theta = float(np.linalg.norm(instance.features, axis=2).max()), fitted(instance).norm
    gain = d * math.log1p(task.K * X**2 / (d * ridge))
    beta = math.sqrt(gain + 2 * math.log(task.A / task.delta)) / 2 + math.sqrt(ridge) * Theta
    return {"features": instance.features, "ridge": ridge, "beta": beta, "X": X, "Theta": Theta}


# A slip can hide behind a ridge or a norm of 1, equal sizes, rewards of 0 or 1, or a clipped index.
_SHORT = [
    Batch("contexts:S=2,A=1,d=3", 100, settings={"ridge": 2}),
    Batch("contexts:S=3,A=2,d=1,X=3", 200, settings={"ridge": 0.5}),
    Batch("contexts:S=1,A=5,d=3,X=0.5", 300, settings={"ridge": 0.05}),
    Batch("contexts:S=12,A=3,d=2,X=2", 300, settings={"ridge": 30}),
    Batch("contexts:S=6,A=4,d=5,reward_noise=uniform", 400, settings={"ridge": 4}),
    Batch("orthogonal:S=2,A=3,best=0.5,others=0.1", 400, settings={"ridge": 0.25}),
    Batch("orthogonal:S=1,A=2,best=1,others=0", 100),
]
# Under a heavy ridge a pull teaches little, which brings the potential and the regret near to their bounds.
_SLOW = [
    Batch("orthogonal:S=1,A=2,best=0.1,others=0", 50, settings={"ridge": 100}),
    Batch("orthogonal:S=1,A=8,best=1,others=0", 50, 4, settings={"ridge": 100}),
]

RUNS = {
    "quick": [*_SHORT, Batch("contexts:S=4,A=3,d=2", 400, 6), Batch("contexts:S=5,A=2,d=3", 4_000)],
    "standard": [
        *_SHORT,
        Batch("contexts:S=4,A=3,d=2", 1_000, 12),
        Batch("contexts:S=5,A=2,d=3", 10_000, 4),
    ],
    "deep": [
        *_SHORT,
        Batch("contexts:S=4,A=3,d=2", 20_000, 24),
        Batch("contexts:S=20,A=6,d=8", 50_000),
        Batch("contexts:S=5,A=2,d=3", 300_000, 4),
    ],
}

COMPILED_RUNS = {
    "quick": [
        *_SHORT,
        *_SLOW,
        Batch("contexts:S=4,A=3,d=2", 2_000, 12),
        Batch("contexts:S=5,A=2,d=3", 20_000),
    ],
    "standard": [
        *_SHORT,
        *_SLOW,
        Batch("contexts:S=4,A=3,d=2", 5_000, 12),
        Batch("contexts:S=5,A=2,d=3", 30_000, 4),
        Batch("orthogonal:S=1,A=2", 50_000),
    ],
    "deep": [
        *_SHORT,
        *_SLOW,
        Batch("contexts:S=4,A=3,d=2", 200_000, 24),
        Batch("contexts:S=20,A=6,d=8", 500_000),
        Batch("contexts:S=5,A=2,d=3", 3_000_000, 4),
        Batch("orthogonal:S=1,A=2", 5_000_000),
    ],
}
