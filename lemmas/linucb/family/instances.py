"""Contextual linear bandits: one stage, whose state is a context that each round draws."""

from dataclasses import replace
from typing import Any

import numpy as np

from verify import MDP, InputError, Instance
from verify.typing import Floats


def contexts(
    rng: np.random.Generator, *, S: int = 4, A: int = 3, d: int = 2, X: float = 1.0, per_arm: bool = False
) -> Instance:
    """Features of both signs and of norm up to X, with a best arm that depends on the context.

    With `per_arm`, all arms have the context's features, and each has a parameter of its own.
    """
    if d < 1 or X <= 0:
        raise InputError(f"d is {d} and X is {X}. Make d at least 1, and X positive.")
    x = _in_cone(rng, (S, 1 if per_arm else A), d)
    theta = _in_cone(rng, (A,), d) if per_arm else np.eye(1, d)
    r = (x * theta).sum(axis=2)
    rotation = np.linalg.qr(rng.normal(size=(d, d))).Q
    features = np.broadcast_to(x @ rotation, (S, A, d)) * X / np.linalg.norm(x, axis=2).max()
    return _bandit(features, r, rng.dirichlet(np.full(S, 4.0)))


def _in_cone(rng: np.random.Generator, shape: tuple[int, ...], d: int) -> Floats:
    """Vectors in the unit ball, within 45 degrees of the first axis. Any two have a product in [0, 1]."""
    across = rng.normal(size=(*shape, d - 1))
    across /= np.linalg.norm(across, axis=-1, keepdims=True)
    angle = rng.uniform(0, np.pi / 4, (*shape, 1)) * (d > 1)
    length = rng.uniform(0.1, 1, (*shape, 1))
    return np.asarray(length * np.concatenate([np.cos(angle), np.sin(angle) * across], axis=-1))


def orthogonal(
    rng: np.random.Generator, *, S: int = 1, A: int = 2, best: float = 0.6, others: float = 0.5
) -> Instance:
    """Each arm of each context has a coordinate of its own, so a pull says nothing about another arm."""
    if not 0 <= others <= best <= 1:
        raise InputError(f"best is {best} and others is {others}. Choose 0 <= others <= best <= 1.")
    if S * A > 128:
        raise InputError(f"its features would have {S * A} dimensions. Make S * A at most 128.")
    r = np.full((S, A), others)
    r[np.arange(S), rng.integers(A, size=S)] = best
    return _bandit(np.eye(S * A).reshape(S, A, -1), r, np.full(S, 1 / S))


def _bandit(features: Floats, r: Floats, law: Floats) -> Instance:
    S, A = r.shape
    mdp = MDP.from_entries(np.arange(S * A), np.arange(S).repeat(A), np.ones(S * A), r[None], staged=False)
    return Instance(replace(mdp, start_law=law), features=features)


def specs() -> Any:
    from hypothesis import strategies as st

    sizes, norms = st.integers(1, 4), st.sampled_from([1, 0.3, 3])
    return st.builds(
        "contexts:S={},A={},d={},X={},seed={}".format, sizes, sizes, sizes, norms, st.integers(0, 999)
    )


def as_contextual(instance: Instance) -> Instance | str:
    """Any model with one stage and features will do. Its states become the contexts."""
    mdp = instance.mdp
    if mdp.H > 1:
        return f"a contextual bandit has one stage, and it has H = {mdp.H}"
    if instance.features is None:
        return "it has no features"
    if mdp.start_law is not None or mdp.S == 1:
        return instance
    note = "LinUCB takes the states as contexts, and each round draws one of them uniformly."
    drawn = replace(mdp, start_law=np.full(mdp.S, 1 / mdp.S))
    return replace(instance, mdp=drawn, notes=(*instance.notes, note))
