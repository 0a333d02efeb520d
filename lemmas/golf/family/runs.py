"""The instances of GOLF, and the class and beta that its agents are told."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from verify import Batch, InputError, Instance, Task, evaluate
from verify.instances.classes import with_complete_class
from verify.measures.function_class import RESOLUTION, nearest_members
from verify.quantities.golf import printed_beta, sharp_beta
from verify.typing import Floats

BETAS = {"sharp": sharp_beta, "printed": printed_beta}


def with_class(instance: Instance) -> Instance | str:
    if instance.function_class is not None:
        stages = zip(instance.function_class, instance.mdp.Q_star, strict=True)
        return replace(instance, function_class=tuple(_with_exact(F, Q) for F, Q in stages))
    try:
        return with_complete_class(instance, np.random.default_rng(0))
    except InputError:
        return "it has no function class, and is too large to generate one for"


def _with_exact(F: Floats, Q_star: Floats) -> Floats:
    """A class stored in single precision gets the digits of Q* back, or optimism would fail by them."""
    closest, exact = nearest_members(F, Q_star[None])[0], F.copy()
    if np.abs(F[closest] - Q_star).max() <= RESOLUTION:
        exact[closest] = Q_star
    return exact


def side_information(task: Task, instance: Instance, settings: Mapping[str, Any]) -> dict[str, Any]:
    beta = settings.get("beta", "sharp")
    if isinstance(beta, str):
        known = {"task": task, "instance": instance, "mdp": instance.mdp}
        beta = evaluate(BETAS[beta], known)
    return {"function_class": instance.function_class, "beta": float(beta)}


# No product class here has more than 256 functions, so an agent that enumerates it keeps up.
_SHORT = [
    Batch("complete:S=1,A=3,H=2,n=5", 200),
    Batch("complete:S=3,A=1,H=3,n=4", 200),
    Batch("complete:S=4,A=2,H=1,n=7", 200),
    Batch("decoy", 2_000),  # an error with no noise, at the scale of the whole reward
    Batch("rare-error", 300),
    Batch("hadamard:S=4", 300),
    Batch("coin", 600, 4),  # as much noise as there can be
    Batch("complete:S=3,A=2,H=4,n=4", 600, 2),
    Batch("complete:S=4,A=3,H=2,n=12", 600, 2),
    Batch("complete:S=2,A=3,H=3,n=6", 1_000, 2, {"beta": "printed"}),
]

RUNS = {
    "quick": [*_SHORT, Batch("complete:S=3,A=2,H=3,n=6", 1_500, 4)],
    "standard": [
        *_SHORT,
        Batch("coin", 1_000, 8),
        Batch("complete:S=3,A=2,H=3,n=6", 4_000, 12),
        Batch("complete:S=2,A=2,H=2,n=5", 60_000),
    ],
    "deep": [
        *_SHORT,
        Batch("coin", 2_000, 100),
        Batch("complete:S=3,A=2,H=3,n=6", 40_000, 24),
        Batch("complete:S=4,A=3,H=4,n=4", 300_000, 2),
        Batch("complete:S=2,A=2,H=2,n=5", 2_000_000),
    ],
}

COMPILED_RUNS = {
    "quick": [
        *_SHORT,
        Batch("complete:S=3,A=2,H=3,n=12", 3_000, 3),
        Batch("complete:S=2,A=2,H=2,n=5", 30_000),
    ],
    "standard": [
        *_SHORT,
        Batch("coin", 2_000, 24),
        Batch("complete:S=3,A=2,H=4,n=12", 10_000, 12),
        Batch("complete:S=2,A=2,H=2,n=5", 200_000, 3),
        Batch("complete:S=2,A=3,H=3,n=6", 400_000, 2),
        Batch("complete:S=4,A=2,H=3,n=64", 50_000),
        Batch("complete:S=6,A=3,H=5,n=16", 50_000),
    ],
    "deep": [
        *_SHORT,
        Batch("coin", 2_000, 400),
        Batch("complete:S=3,A=2,H=4,n=12", 200_000, 24),
        Batch("complete:S=2,A=2,H=2,n=5", 5_000_000, 8),
        Batch("complete:S=2,A=3,H=3,n=6", 4_000_000, 3),
        Batch("complete:S=4,A=2,H=3,n=64", 500_000, 2),
        Batch("complete:S=6,A=3,H=5,n=16", 1_000_000),
    ],
}
