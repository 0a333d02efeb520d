"""Seeded generators of tabular MDPs. Each isolates one difficulty, or varies what could hide a bug."""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from verify.base.arrays import Array, Floats, Ints, aligned
from verify.base.errors import InputError
from verify.episodic.mdp import MDP, Instance
from verify.episodic.rows import Rows
from verify.instances.entries import Entries
from verify.instances.limits import require_entries, require_sizes

if TYPE_CHECKING:
    from hypothesis.strategies import SearchStrategy

Rng = np.random.Generator


def random(rng: Rng, *, S: int = 5, A: int = 2, H: int = 5, stationary: bool = False) -> Instance:
    """Dense rows that are uniform on the simplex, with uniform rewards."""
    return sparse(rng, S=S, A=A, H=H, successors=S, stationary=stationary)


def sparse(
    rng: Rng, *, S: int = 8, A: int = 3, H: int = 5, successors: int = 2, stationary: bool = False
) -> Instance:
    """Each cell leads to `successors` states, or to all where there are fewer."""
    _require(successors >= 1, f"successors is {successors}. Make it at least 1.")
    stages, width = 1 if stationary else H, min(successors, S)
    count = stages * S * A
    require_entries(count * width, "the transitions")
    targets = _subsets(rng, count, S, width).ravel()
    probabilities = rng.dirichlet(np.ones(width), size=count).ravel() if width > 1 else np.ones(count)
    rows = Rows(
        np.arange(count + 1, dtype=np.int64) * width, targets, aligned(probabilities), S * A * (stages > 1)
    )
    r = np.broadcast_to(rng.random((stages, S, A)), (H, S, A)).copy()
    return Instance(MDP(rows, r, int(rng.integers(S))))


def deterministic(rng: Rng, *, S: int = 6, A: int = 3, H: int = 4, stationary: bool = False) -> Instance:
    return sparse(rng, S=S, A=A, H=H, successors=1, stationary=stationary)


def chain(rng: Rng, *, H: int = 6, A: int = 2, stationary: bool = False) -> Instance:
    """Lecture 11's chain: one action moves on, all others return to the start, and only the end pays."""
    require_sizes(H, A, H)
    states, correct = np.arange(H), rng.integers(A, size=H)
    following = np.zeros((H, A), dtype=np.int64)
    following[states[:-1], correct[:-1]] = states[1:]
    r = np.zeros((H, H, A))
    r[slice(None) if stationary else -1, -1, correct[-1]] = 1  # the end cannot be reached any earlier
    return _from_outcomes(following[..., None], np.ones(1), r)


def riverswim(rng: Rng, *, S: int = 4, H: int = 8, stationary: bool = False) -> Instance:
    """Drifting left is sure and pays 0.005 at the bank. Swimming right often fails and pays 1 at the end."""
    states, right = np.arange(S), rng.integers(2, size=S)
    targets = np.clip(states[:, None, None] + np.array([-1, 0, 1]), 0, S - 1).repeat(2, axis=1)
    odds = np.zeros((S, 2, 3))
    odds[states, 1 - right, 0] = 1
    odds[states, right] = 0.05, 0.6, 0.35
    odds[0, right[0]], odds[-1, right[-1]] = (0, 0.4, 0.6), (0.4, 0.6, 0)
    r = np.zeros((H, S, 2))
    r[:, 0, 1 - right[0]], r[:, -1, right[-1]] = 0.005, 1
    return _from_outcomes(targets, odds, r)


def gamble(rng: Rng, *, H: int = 10, A: int = 2, p: float = 0.5, stationary: bool = False) -> Instance:
    """One action leads with probability p to a state that pays 1 for ever, and else to one that pays 0.

    Any other action leads to a fourth state, which pays 0.9 p. One unlucky draw hides the better choice.
    """
    _require(0 <= p <= 1, f"p is {p}. Make it a probability, from 0 to 1.")
    S = 3 if A == 1 else 4
    require_sizes(S, A, H)
    targets = np.broadcast_to(np.arange(S)[:, None, None], (S, A, 2)).copy()
    targets[0] = 3
    targets[0, rng.integers(A)] = 1, 2
    r = np.broadcast_to(np.array([0, 1, 0, 0.9 * p])[:S, None], (H, S, A))
    return _from_outcomes(targets, np.array([p, 1 - p]), r)


def flat(
    rng: Rng, *, S: int = 1, A: int = 2, H: int = 2, low: float = 0.5, stationary: bool = False
) -> Instance:
    """Every state pays from `low` to 1 in even steps, so V* = H exceeds H times the range of the rewards."""
    _require(0 <= low <= 1, f"low is {low}. Make it a reward, from 0 to 1.")
    rows = random(rng, S=S, A=A, H=H, stationary=True).mdp.rows
    r = rng.permuted(np.tile(np.linspace(1, low, A), (S, 1)), axis=1)
    return Instance(MDP(rows, np.tile(r, (H, 1, 1))))


def bandit(rng: Rng, *, A: int = 5, gap: float | None = None, stationary: bool = False) -> Instance:
    """One state and one stage. The means are uniform, or one arm leads all others by `gap`, around 1/2."""
    if gap is None:
        means = rng.random(A)
    else:
        _require(0 <= gap <= 1, f"gap is {gap}. Make it a number from 0 to 1.")
        means = np.where(np.arange(A) == rng.integers(A), 0.5 + gap / 2, 0.5 - gap / 2)
    return _from_outcomes(np.zeros((1, A, 1), dtype=np.int64), np.ones(1), means.reshape(1, 1, A))


class Haystack(NamedTuple):
    """The shape of a `needle` instance. An episode tries one of its `cells`, and can win `prize`."""

    widths: list[int]  # of the levels of the tree, from its root
    waits: int  # the number of stages at which the tree can be entered
    cells: int
    prize: int


def haystack(S: int, A: int, H: int, stationary: bool = False) -> Haystack:
    """The widest tree that fits beside three other states, and leaves a stage to pay in."""
    _require(S >= 4 and A >= 2 and H >= 3, "a needle needs S >= 4, A >= 2 and H >= 3. Choose larger sizes.")
    fits, too_many = 1, S
    while too_many - fits > 1:
        widths = _levels(leaves := (fits + too_many) // 2, A)
        fits, too_many = (
            (leaves, too_many) if sum(widths) <= S - 3 and len(widths) <= H - 2 else (fits, leaves)
        )
    widths = _levels(fits, A)
    waits = 1 if stationary else (H - len(widths)) // 2
    return Haystack(widths, waits, waits * fits * A, H - len(widths) - waits)


def needle(
    rng: Rng,
    *,
    S: int = 4,
    A: int = 2,
    H: int = 5,
    eps: float = 0.1,
    index: int | None = None,
    stationary: bool = False,
) -> Instance:
    """The hard instances of the minimax bound: wait, descend a tree, and try one cell at one of its leaves.

    Every cell wins the prize with probability 1/2, but for number `index`, which has 1/2 + eps.
    """
    widths, waits, cells, prize = haystack(S, A, H, stationary)
    index = int(rng.integers(cells)) if index is None else index
    _require(0 <= eps <= 0.5, f"eps is {eps}. Make it a number from 0 to 0.5.")
    _require(0 <= index < cells, f"index is {index}, and there are {cells} cells. Choose 0 to {cells - 1}.")
    targets = np.tile(_tree(widths, S, A), (1 if stationary else H, 1, 1, 1))
    targets[: waits - 1, 0, 0] = 0
    odds = np.full(targets.shape, 0.5)
    wait, leaf, action = np.unravel_index(index, (waits, widths[-1], A))
    odds[0 if stationary else len(widths) + wait, 1 + sum(widths[:-1]) + leaf, action] += eps, -eps
    r = np.zeros((H, S, A))
    r[0 if stationary else H - prize :, S - 2] = 1
    return _from_outcomes(targets, odds, r)


GENERATORS: dict[str, Callable[..., Instance]] = {
    build.__name__: build
    for build in (random, sparse, deterministic, chain, riverswim, gamble, flat, bandit, needle)
}


def specs() -> "SearchStrategy[str]":
    """Small instances of every generator, which shrink to `random:S=1,A=1,H=1,seed=0`."""
    from hypothesis import strategies as st

    # All generators draw the same five values, so that a failure can shrink from one into another.
    sizes = st.integers(1, 6), st.integers(1, 4), st.integers(1, 6)
    return st.builds(_small_spec, st.sampled_from(list(GENERATORS)), *sizes, st.integers(0, 2**16))


def _small_spec(generator: str, S: int, A: int, H: int, seed: int) -> str:
    special = {
        "chain": f"H={H},A={A}",
        "riverswim": f"S={S},H={H}",
        "gamble": f"H={S + H - 1},A={A},p={(0.5, 0.1, 0.9)[seed % 3]}",
        "bandit": f"A={A}",
        "needle": f"S={S + 3},A={max(A, 2)},H={H + 2}",
    }
    return f"{generator}:{special.get(generator, f'S={S},A={A},H={H}')},seed={seed}"


def _require(condition: bool, message: str) -> None:
    if not condition:
        raise InputError(message)


def _subsets(rng: Rng, count: int, S: int, width: int) -> Array:
    """`count` increasing rows of `width` states: sorted draws with repeats, spread apart by their ranks."""
    draws = rng.integers(S - width + 1, size=(count, width), dtype=np.int32)
    draws.sort(axis=1)
    draws += np.arange(width, dtype=np.int32)
    return draws


def _from_outcomes(targets: Ints, odds: Floats, r: Floats) -> Instance:
    """From the outcomes `[S, A, n]` or `[stages, S, A, n]` of each cell, which may repeat."""
    row = np.arange(targets.size) // targets.shape[-1]
    return Instance(Entries(row, targets.ravel(), np.broadcast_to(odds, targets.shape).ravel()).mdp(r))


def _levels(leaves: int, A: int) -> list[int]:
    return [1] if leaves == 1 else [*_levels(-(-leaves // A), A), leaves]


def _tree(widths: list[int], S: int, A: int) -> Ints:
    """The two outcomes of each cell. State 0 waits, the tree follows, S - 2 is good and S - 1 is bad."""
    targets = np.broadcast_to(np.arange(S)[:, None, None], (S, A, 2)).copy()
    first = 0
    for width, below in zip([1, *widths], widths, strict=False):
        targets[first : first + width] = first + width + np.arange(width * A).reshape(width, A, 1) % below
        first += width
    targets[first : first + widths[-1]] = S - 2, S - 1
    return targets
