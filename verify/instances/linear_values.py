"""MDPs whose Q* and V* are linear in known features (Chapter 3, Definition 3.1), and the check that they are.

One (w, theta) serves all stages, so a state carries its stage. The last state is terminal.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from verify.base.arrays import Floats, Ints
from verify.base.errors import InputError
from verify.episodic.mdp import MDP, Instance
from verify.measures.linear_values import largest_return

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

_TOLERANCE = 1e-9


def typed(rng: np.random.Generator, *, d: int = 4, A: int = 2, H: int = 3, width: int = 6) -> Instance:
    """`width` states at each later stage, each a multiple of one of d types, with random transitions.

    With phi(s) = g_s e_type and phi(s, a) = g_s psi(type, a), every w has a consistent theta, so the data and
    not consistency must find w*. For H >= 3 and width > d it is no linear MDP: see `transition_rank`.
    """
    if min(d, A, H, width) < 1:
        raise InputError(f"typed: d={d}, A={A}, H={H} and width={width} must each be at least 1.")
    if (entries := H * (2 + (H - 1) * width) ** 2 * A) > 10**8:
        raise InputError(f"typed: a round would have {entries} transition counts. Lower H, A or width.")
    stage = np.r_[0, np.repeat(np.arange(1, H), width), H]
    theta, ratios, psi = _types(rng, d, A)
    kind = np.r_[theta.argmax(), rng.permutation(len(stage) - 1) % d]
    g = (1 - stage / H) * np.r_[1.0, rng.uniform(0.4, 1.0, len(stage) - 1)]
    for h in range(1, H):  # one state of each stage is poor enough to follow any action of the stage before
        poor = rng.choice(np.flatnonzero(stage == h))
        lowest = ((g * theta[kind])[:, None] * ratios[kind])[stage == h - 1].min()
        g[poor] = min(g[poor], 0.8 * lowest / theta[kind[poor]])
    Q = (g * theta[kind])[:, None] * ratios[kind]
    P = _transitions(rng, Q, stage)
    r = np.maximum(Q - P @ Q.max(axis=1), 0)
    r /= max(1.0, largest_return(_stationary(P, r, H)))
    return Instance(
        _stationary(P, r, H),
        features=g[:, None, None] * psi[kind],
        state_features=g[:, None] * np.eye(d)[kind],
    )


def _types(rng: np.random.Generator, d: int, A: int) -> tuple[Floats, Floats, Floats]:
    """theta*, Q* / V* for each type and action, and unit vectors psi with psi.w* = theta* Q* / V*."""
    theta, w = rng.uniform(0.4, 1.0, d), rng.normal(size=d)
    theta *= rng.uniform(0.6, 0.8) / np.linalg.norm(theta)
    w /= np.linalg.norm(w)
    ratios = rng.uniform(0.3, 0.9, (d, A))
    ratios[np.arange(d), rng.integers(A, size=d)] = 1.0
    along = (theta[:, None] * ratios / rng.uniform(0.8, 0.95))[..., None]  # the divisor is |w*|
    across = rng.normal(size=(d, A, d)) @ (np.eye(d) - np.outer(w, w))
    if d > 1:
        across *= np.sqrt(1 - along**2) / np.linalg.norm(across, axis=2, keepdims=True)
    return theta, ratios, along * w + across


def _transitions(rng: np.random.Generator, Q: Floats, stage: Ints) -> Floats:
    """Random rows into the next stage, tilted towards its poorest state until P V* <= Q*."""
    V, P = Q.max(axis=1), np.zeros((*Q.shape, len(Q)))
    for s, a in np.ndindex(Q.shape):
        following = np.flatnonzero(stage == min(stage[s] + 1, stage[-1]))
        row = 0.95 * rng.dirichlet(np.full(len(following), 0.5)) + 0.05 / len(following)
        room, rise = Q[s, a] - V[following].min(), row @ V[following] - V[following].min()
        share = room / rise * rng.uniform(0.7, 1.0) if rise > max(room, _TOLERANCE) else 1.0
        P[s, a, following] = share * row
        P[s, a, following[V[following].argmin()]] += 1 - share
    return P


def _stationary(P: Floats, r: Floats, H: int) -> MDP:
    return MDP.from_dense(P, np.broadcast_to(r, (H, *r.shape)))


def toss(rng: np.random.Generator, *, p: float = 0.5, prize: float = 0.5) -> Instance:
    """One toss, which leads to a state worth `prize` with probability p. Prize 1 is the noisiest."""
    if not (0 <= p <= 1 and 0 <= prize <= 1):
        raise InputError(f"toss: p={p} and prize={prize} must lie between 0 and 1.")
    P = np.array([[0, p, 1 - p, 0], [0, 0, 0, 1], [0, 0, 0, 1], [0, 0, 0, 1]])[:, None]
    phi = np.array([[p], [1.0], [0.0], [0.0]])
    r = np.array([[0.0], [prize], [0.0], [0.0]])
    return Instance(_stationary(P, r, 2), features=phi[:, None], state_features=phi)


def line(rng: np.random.Generator, *, H: int = 5, loss: float = 0.02) -> Instance:
    """A path on which one action pays `loss` and the other nothing. A second feature can hide the loss."""
    if H < 1 or not 0 < loss * H <= 0.5:
        raise InputError(f"line: H={H} and loss={loss} must be positive, with H * loss at most 0.5.")
    left = np.arange(H, -1, -1) / H
    P = np.repeat(np.eye(H + 1)[np.minimum(np.arange(1, H + 2), H), None], 2, axis=1)
    r = np.outer(left > 0, [0.0, loss])
    idle = np.column_stack([np.maximum(left - 1 / H, 0), np.full(H + 1, 1 / H) * (left > 0)])
    paid = np.column_stack([left, np.zeros(H + 1)])
    return Instance(_stationary(P, r, H), features=np.stack([idle, paid], axis=1), state_features=paid)


def near_miss(rng: np.random.Generator, *, H: int = 5, gap: float = 0.045) -> Instance:
    """One choice among rewards of 1/2, 1/2 - `gap` and 0. Optimism takes the second, and may be content.

    Only its long feature can promise more than 1/2. No state feature can promise over 0.501, so the first
    round falls short of its promise by little more than `gap`.
    """
    if H < 1 or not 0 < gap <= 0.5:
        raise InputError(f"near-miss: H={H} and gap={gap} must be positive, with gap at most 0.5.")
    P = np.tile([0.0, 1.0], (2, 3, 1))
    features = np.array([[[0.5, 0], [0.5 - gap, 0.8], [0, 0]], np.zeros((3, 2))])
    mdp = _stationary(P, features[..., 0], H)
    return Instance(mdp, features=features, state_features=np.array([[0.501, 0], [0, 0]]))


def valued_terminal(rng: np.random.Generator) -> Instance:
    """Meets Definition 3.1, but a candidate can give value to the terminal state, which hides a residual."""
    P = np.array([[[0, 1.0], [0, 1]], [[0, 1], [0, 1]]])
    features = np.array([[[1, 0], [0, 0.6]], [[1, 0], [1, 0]]])
    mdp = _stationary(P, np.array([[0, 0.5], [0, 0]]), 1)
    return Instance(mdp, features=features, state_features=np.array([[0, 1.0], [1, 0]]))


def short_feature(rng: np.random.Generator) -> Instance:
    """Meets Definition 3.1 with w* = theta* = 5, far outside the unit ball in which the program looks."""
    phi = np.array([[0.1], [0.0]])
    mdp = _stationary(np.array([[[0, 1.0]], [[0, 1.0]]]), np.array([[0.5], [0.0]]), 1)
    return Instance(mdp, features=phi[:, None], state_features=phi)


def stageless(rng: np.random.Generator) -> Instance:
    """One state for two stages: Q* is linear at each stage, but no single w serves both."""
    mdp = _stationary(np.ones((1, 1, 1)), np.full((1, 1), 0.25), 2)
    return Instance(mdp, features=np.ones((1, 1, 1)), state_features=np.ones((1, 1)))


GENERATORS: dict[str, Callable[..., Instance]] = {
    "typed": typed,
    "toss": toss,
    "line": line,
    "near-miss": near_miss,
    "valued-terminal": valued_terminal,
    "short-feature": short_feature,
    "stageless": stageless,
}


def specs() -> "SearchStrategy[str]":
    """Small instances that meet the assumptions."""
    from hypothesis import strategies as st

    sizes = st.integers(1, 3), st.integers(1, 3), st.integers(1, 3), st.integers(1, 2)
    return st.builds("typed:d={},A={},H={},width={},seed={}".format, *sizes, st.integers(0, 999))
