"""Seeded generators of linear MDPs (Lecture 11, Definition 2). Each meets both norm conditions by design.

Rewards are linear in the features too, as an agent that learns them needs. The text asks only that they be
known, and `linear_rewards=false` draws each on its own.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from verify.base.arrays import Floats
from verify.base.errors import InputError
from verify.episodic.mdp import MDP, Instance
from verify.instances import tabular
from verify.instances.limits import require_entries

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

Rng = np.random.Generator


def simplex(
    rng: Rng,
    *,
    S: int = 12,
    A: int = 3,
    H: int = 3,
    d: int = 4,
    linear_rewards: bool = True,
    stationary: bool = False,
) -> Instance:
    """Each cell mixes d distributions of the next state, and its features are the weights."""
    _require_dimension(d)
    stages = 1 if stationary else H
    features = rng.dirichlet(np.full(d, min(0.5, 1 / d)), size=(S, A))
    mu = _distributions(rng, (stages, d), S)
    theta = rng.random((stages, d)) if linear_rewards else None
    return _assemble(rng, features, mu, theta, H)


def signed(
    rng: Rng,
    *,
    S: int = 12,
    A: int = 3,
    H: int = 3,
    d: int = 4,
    linear_rewards: bool = True,
    stationary: bool = False,
) -> Instance:
    """P(s') = p(s') (1 + x.g(s')) with |x|, |g| <= 1 and g centred under p. Features and mu take both signs.

    Up to a rotation the features are (1 / sqrt d, c x) with c^2 = 1 - 1 / d, and mu is (sqrt(d) p, p g / c).
    """
    _require_dimension(d)
    stages, c = 1 if stationary else H, np.sqrt(1 - 1 / d)
    x = _directions(rng, (S, A, d - 1)) * np.minimum(1, rng.uniform(0.5, 1.5, (S, A, 1)))
    p = rng.dirichlet(np.full(S, 2.0), size=stages)[..., None]
    g = _directions(rng, (stages, S, d - 1))
    g -= (p * g).sum(axis=1, keepdims=True)
    g /= np.maximum(np.linalg.norm(g, axis=-1, keepdims=True).max(axis=1, keepdims=True), 1)
    rotation = np.linalg.qr(rng.normal(size=(d, d))).Q
    features = _with_first(1 / np.sqrt(d), c * x) @ rotation
    mu = (p * _with_first(np.sqrt(d), g / c)) @ rotation
    theta = _with_first(np.sqrt(d), _directions(rng, (stages, d - 1)) / c) @ rotation / 2
    return _assemble(rng, features, mu.transpose(0, 2, 1), theta if linear_rewards else None, H)


def one_hot(rng: Rng, *, S: int = 3, A: int = 2, H: int = 3, stationary: bool = False) -> Instance:
    """A random tabular MDP, with one coordinate for each state and action."""
    features = one_hot_features(S, A, H)
    return Instance(tabular.random(rng, S=S, A=A, H=H, stationary=stationary).mdp, features=features)


def fork(rng: Rng, *, lure: float = 0.1) -> Instance:
    """Two stages, and action a leads to state a. One action pays `lure` at once and the other 1 a step later.

    The features are e_a and nothing is random, so ridge regression can only fall short of the truth.
    """
    if not 0 <= lure <= 1:
        raise InputError(f"lure is {lure}. It is a reward: choose it from 0 to 1.")
    features = np.tile(np.eye(2), (2, 1, 1))
    r = np.zeros((2, 2, 2))
    r[0, :, 0], r[1, 1, :] = lure, 1
    return Instance(MDP.from_dense(features, r), features=features)


def one_hot_features(S: int, A: int, H: int) -> Floats:
    """The features `[S, A, S * A]` under which every MDP is linear."""
    require_entries(H * (S * A) ** 2, "the design matrices of one-hot features")
    return np.eye(S * A).reshape(S, A, S * A)


GENERATORS: dict[str, Callable[..., Instance]] = {
    "simplex": simplex,
    "signed": signed,
    "one-hot": one_hot,
    "fork": fork,
}


def specs() -> "SearchStrategy[str]":
    """Small linear MDPs, each with its seed. They shrink to one state, action, stage and dimension."""
    from hypothesis import strategies as st

    sizes, seeds = st.integers(1, 4), st.integers(0, 999)
    generators = st.sampled_from(["simplex", "signed"])
    low_rank = "{}:S={},A={},H={},d={},seed={}".format
    return st.one_of(
        st.builds(low_rank, generators, st.integers(1, 6), sizes, sizes, sizes, seeds),
        st.builds(
            "one-hot:S={},A={},H={},seed={}".format, st.integers(1, 3), st.integers(1, 2), sizes, seeds
        ),
    )


def _require_dimension(d: int) -> None:
    if d < 1:
        raise InputError(f"d is {d}. Make it at least 1.")


def _distributions(rng: Rng, shape: tuple[int, ...], S: int) -> Floats:
    """Half of the mass lies on a few states, so that the choice of action matters however large S is."""
    return (rng.dirichlet(np.full(S, 1 / S), size=shape) + rng.dirichlet(np.ones(S), size=shape)) / 2


def _directions(rng: Rng, shape: tuple[int, ...]) -> Floats:
    x = rng.normal(size=shape)
    return np.asarray(x / np.linalg.norm(x, axis=-1, keepdims=True))


def _with_first(first: float, rest: Floats) -> Floats:
    return np.insert(rest, 0, first, axis=-1)


def _assemble(rng: Rng, features: Floats, mu: Floats, theta: Floats | None, H: int) -> Instance:
    """From `mu[stages, d, S]` and `theta[stages, d]`, with one stage where all are alike."""
    S, A, _ = features.shape
    P = np.maximum(features @ mu[:, None], 0)  # a probability of zero can round to either side
    r = rng.random((len(mu), S, A)) if theta is None else np.einsum("sad,hd->hsa", features, theta).clip(0, 1)
    mdp = MDP.from_dense(P if len(P) > 1 else P[0], np.broadcast_to(r, (H, S, A)), int(rng.integers(S)))
    return Instance(mdp, features=features)
