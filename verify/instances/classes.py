"""Instances with a finite class of action-value functions, as GOLF needs (Lecture 11, Assumption 1).

Rewards are normalised from every state: no trajectory collects more than 1, wherever and whenever it starts.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from verify.base.arrays import Floats
from verify.base.errors import InputError
from verify.episodic.mdp import MDP, Instance
from verify.instances.limits import require_entries

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

_LARGEST_VALUE = 0.75  # of V*, so that there is room above it for over-estimates


def complete(
    rng: np.random.Generator, *, S: int = 3, A: int = 2, H: int = 4, n: int = 12, stationary: bool = False
) -> Instance:
    """A random MDP with a Bellman-complete class of n functions a stage, over- and under-estimates of Q*."""
    stages = 1 if stationary else H
    P = rng.dirichlet(np.full(S, 0.5), size=(stages, S, A))
    r = np.broadcast_to(rng.random((stages, S, A)), (H, S, A)).copy()
    if not stationary:  # most reward comes last, and differs by state, so that regression targets are noisy
        r[-1] *= 2 * H * rng.permutation(np.linspace(1.0, 0.2, S))[:, None]
    start = int(rng.integers(min(1, S - 1), S))  # not 0, where a bug would hide
    mdp, _ = _normalised(MDP.from_dense(P[0] if stationary else P, r / r.max(axis=(1, 2)).sum(), start))
    return Instance(mdp, function_class=_complete_class(mdp, rng, n))


def with_complete_class(instance: Instance, rng: np.random.Generator, n: int = 8) -> Instance:
    """`instance` with normalised rewards and a generated complete class of n functions a stage."""
    mdp, divisor = _normalised(instance.mdp)
    note = f"For GOLF, rewards are divided by {divisor:.6g} and a complete class of {n} a stage is generated."
    return replace(
        instance,
        mdp=mdp,
        function_class=_complete_class(mdp, rng, n),
        scale=instance.scale * divisor,
        notes=(*instance.notes, note),
    )


def largest_return(mdp: MDP) -> float:
    """The most reward that any trajectory collects, from any state and stage."""
    bounds, targets, _, stride = mdp.rows
    best, largest = np.zeros(mdp.S), 0.0
    for h in reversed(range(mdp.H)):
        edges = bounds[h * stride : h * stride + mdp.S * mdp.A + 1]
        later = np.maximum.reduceat(best[targets[edges[0] : edges[-1]]], edges[:-1] - edges[0])
        best = (mdp.r[h] + later.reshape(mdp.S, mdp.A)).max(axis=1)
        largest = max(largest, float(best.max()))
    return largest


def _normalised(mdp: MDP) -> tuple[MDP, float]:
    divisor = max(1.0, largest_return(mdp), float(mdp.V_star.max()) / _LARGEST_VALUE)
    return replace(mdp, r=mdp.r / divisor), divisor


def _complete_class(mdp: MDP, rng: np.random.Generator, n: int) -> tuple[Floats, ...]:
    """From the last stage back: all backups, then new guesses, then twins up to n.

    A backup sees only max_a f. Twins share that with another member, so they need no backup of their own and
    the stages stay equally large. No member exceeds V* + room, a bound that backups preserve.
    """
    _require(n >= 1, f"n is {n}. Make it at least 1.")
    require_entries(mdp.H * n * max(n, mdp.S * mdp.A), "the function class or its table of losses")
    room = 1.0 - float(mdp.V_star.max())
    counts = np.linspace(n, min(n, max(3, n // mdp.H)), mdp.H).round().astype(int)
    stages, values = [], np.zeros((1, mdp.S))
    for h in reversed(range(mdp.H)):
        backed_up = mdp.r[h] + mdp.mean_next(h, values)
        core = np.array([*backed_up, *_guesses(mdp.Q_star[h], room, counts[h] - len(values), rng)])
        twins = [_twin(core[i % len(core)], rng) for i in range(n - len(core))]
        stages.append(np.clip(rng.permutation(np.array([*core, *twins])), 0.0, 1.0))
        values = core.max(axis=2)
    return tuple(reversed(stages))


def _guesses(Q: Floats, room: float, count: int, rng: np.random.Generator) -> list[Floats]:
    """Wrong versions of Q, from gross to slight. Every third one is an under-estimate."""
    return [
        Q * (1 - size * rng.uniform(0.2, 0.8, Q.shape)) if i % 3 == 1 else _raised(Q, size * room, rng)
        for i, size in enumerate(np.geomspace(1.0, 0.15, count))
    ]


def _raised(Q: Floats, excess: float, rng: np.random.Generator) -> Floats:
    """Q, but in each state one action looks better than the best. Mostly it is a worse one."""
    S, A = Q.shape
    worse = (Q.argmax(axis=1) + rng.integers(1, max(2, A), size=S)) % A
    raised, actions = Q.copy(), np.where(rng.random(S) < 0.75, worse, Q.argmax(axis=1))
    raised[np.arange(S), actions] = Q.max(axis=1) + excess * rng.uniform(0.5, 1.0, S)
    return raised


def _twin(f: Floats, rng: np.random.Generator) -> Floats:
    """A function with the maxima of f, at random actions."""
    shares = rng.random(f.shape)
    twin: Floats = f.max(axis=1, keepdims=True) * (shares / shares.max(axis=1, keepdims=True))
    return twin


def coin(rng: np.random.Generator, *, rival: float = 0.4) -> Instance:
    """Action 1 tosses a fair coin for a reward of 1, and the one rival of Q* says that it is worth `rival`.

    The targets are as noisy as they can be, so Lemma 20's failure probability is nearly attained.
    """
    _require(0 <= rival <= 1, "rival must lie between 0 and 1.")
    P = np.broadcast_to([[1.0, 0.0], [0.5, 0.5]], (2, 2, 2))
    r = np.array([np.zeros((2, 2)), [[0.0, 0.0], [1.0, 1.0]]])
    first = np.array([[[0.0, value]] * 2 for value in (rival, 0.5)])
    return Instance(MDP.from_dense(P, r), function_class=(first, r[1:]))


def hadamard(rng: np.random.Generator, *, S: int = 8) -> Instance:
    """Coverability at most 2, and an eluder dimension of at least S over policies and over points.

    The second state is uniform. Each wrong member follows the signs of one row of a Hadamard matrix.
    """
    _require(2 <= S <= 256 and S & (S - 1) == 0, "S must be a power of 2, from 2 to 256.")
    signs = (-1.0) ** np.bitwise_count(np.bitwise_and.outer(np.arange(S), np.arange(S)))
    errors = [np.zeros((1, S, 2)), signs[..., None] * [1.0, -1.0], np.eye(S)[..., None] * [1.0, 0.0]]
    last = 0.5 + 0.25 * np.concatenate(errors)
    first = np.unique(last.max(axis=2).mean(axis=1))[:, None, None] * np.ones((S, 2))
    mdp = MDP.from_dense(np.full((S, 2, S), 1 / S), np.array([np.zeros((S, 2)), last[0]]))
    return Instance(mdp, function_class=(first, last))


def many_arms(rng: np.random.Generator, *, A: int = 16) -> Instance:
    """Coverability A, and an eluder dimension of at most 2: one pull exposes all wrong members alike."""
    _require(2 <= A <= 4096, "A must lie between 2 and 4096.")
    r = np.array([0.45] + [0.4] * (A - 1))
    return _bandit(r, *(r + 0.4 + 0.1 * np.eye(A)))


def near_tie(rng: np.random.Generator) -> Instance:
    """All residuals are at most 0.08. Up to K = 156 that makes d_BE zero, though the regret is not."""
    return _bandit(np.array([0.5, 0.46]), np.array([0.5, 0.54]))


def decoy(rng: np.random.Generator) -> Instance:
    """A worthless arm that one member values at 1. The first episode already has regret 0.9."""
    return _bandit(np.array([0.9, 0.0]), np.array([0.9, 1.0]))


def rare_error(rng: np.random.Generator) -> Instance:
    """The only wrong entry lies in a state of probability 0.1, so short runs have regret but no residual."""
    P = np.broadcast_to([0.9, 0.1], (2, 2, 2))
    r = np.array([np.zeros((2, 2)), [[0.5, 0.0], [0.5, 0.0]]])
    last = np.array([[[0.5, 0.0], [0.5, 1.0]], r[1]])
    first = np.array([0.5, 0.55])[:, None, None] * np.array([[1.0, 1.0]] * 2)
    return Instance(MDP.from_dense(P, r), function_class=(first, last))


def incomplete(rng: np.random.Generator) -> Instance:
    """A class that holds Q* but is not complete, on which GOLF has linear regret.

    The wrong last member hides a good action. Its backup is missing, and the best fit overrates a state.
    The wrong members come first, so an agent that takes the first of equally optimistic functions plays them.
    """
    stay = np.broadcast_to(np.eye(2)[:, None], (2, 2, 2))
    r = np.zeros((3, 2, 2))
    r[2] = [[0.2, 0.0], [0.6, 0.01]]
    mdp = MDP.from_dense(np.array([np.full((2, 2, 2), 0.5), stay, stay]), r)
    first = np.array([0.4, 0.45])[:, None, None] * np.ones((2, 2))
    middle = np.array([[0.6, 0.3], [0.2, 0.6]])[..., None] * np.ones(2)
    return Instance(mdp, function_class=(first, middle, np.array([[[0.2, 0.0], [0.0, 0.01]], r[2]])))


def _bandit(r: Floats, *wrong: Floats) -> Instance:
    mdp = MDP.from_dense(np.ones((1, len(r), 1)), r[None, None])
    return Instance(mdp, function_class=(np.array([r, *wrong])[:, None],))


def _require(condition: bool, message: str) -> None:
    if not condition:
        raise InputError(message)


GENERATORS: dict[str, Callable[..., Instance]] = {
    "complete": complete,
    "coin": coin,
    "hadamard": hadamard,
    "many-arms": many_arms,
    "near-tie": near_tie,
    "decoy": decoy,
    "rare-error": rare_error,
    "incomplete": incomplete,
}


def specs() -> "SearchStrategy[str]":
    """Small instances with a complete class, which shrink to one state, action, stage and function."""
    from hypothesis import strategies as st

    sizes = (st.integers(1, most) for most in (4, 3, 4, 8))
    return st.builds("complete:S={},A={},H={},n={},seed={}".format, *sizes, st.integers(0, 2**16))
