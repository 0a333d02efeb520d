"""Lin-UCBVI (Lecture 11, Algorithm 2), at a cost per episode that does not grow with the episodes played."""

import math
from typing import NamedTuple

import numpy as np

from verify import InputError, Plan, Task
from verify.kernels import Compiled, inline, kernel
from verify.typing import Array, Floats, Ints

_LANES = 4  # the features are padded with zeros to a multiple of this many coordinates


class State(NamedTuple):
    """Cells are numbered s * A + a."""

    features: Floats  # [cells, d]
    columns: Floats  # [d, cells]: the same, transposed
    rewards: Floats  # [H, cells]
    caps: Floats  # [H]
    beta: float
    inverse: Floats  # [H, d, d]: of the design matrix
    moments: Floats  # [H, d, S]: the sum of the features that led to each next state
    squares: Floats  # [H, cells]: phi' inverse phi
    episodes: Ints  # [1]
    vectors: Floats  # [2, d]: scratch
    scores: Floats  # [cells]: scratch
    policy: Array  # [H, S]
    V: Floats  # [H, S]
    Q: Floats  # [H, cells]
    bonus: Floats  # [H, cells]


@inline
def _multiply(matrix: Floats, vector: Floats, product: Floats) -> None:
    for i in range(len(product)):
        total = 0.0
        for j in range(len(vector)):
            total += matrix[i, j] * vector[j]
        product[i] = total


@inline
def _score(columns: Floats, w: Floats, scores: Floats) -> None:
    """Set `scores` to phi . w for every cell."""
    for c in range(len(scores)):
        scores[c] = 0.0
    for block in range(len(w) // _LANES):
        j = block * _LANES
        w0, w1, w2, w3 = w[j], w[j + 1], w[j + 2], w[j + 3]
        f0, f1, f2, f3 = columns[j], columns[j + 1], columns[j + 2], columns[j + 3]
        for c in range(len(scores)):
            scores[c] += w0 * f0[c] + w1 * f1[c] + w2 * f2[c] + w3 * f3[c]


@inline
def _choose(state: State, h: int) -> None:
    """The action with the largest unclipped value, which has the largest clipped value too."""
    S = state.V.shape[1]
    A = len(state.scores) // S
    for s in range(S):
        best, top = 0, state.scores[np.uint64(s * A)]
        for a in range(1, A):
            score = state.scores[np.uint64(s * A + a)]
            best = a if score > top else best
            top = max(top, score)
        state.policy[h, s] = best
        state.V[h, s] = state.Q[h, np.uint64(s * A + best)]


@kernel
def _plan(state: State) -> None:
    H, scores = len(state.V), state.scores
    target, w = state.vectors[0], state.vectors[1]
    for h in range(H - 1, -1, -1):
        if h == H - 1:
            for c in range(len(scores)):
                scores[c] = 0.0
        else:
            _multiply(state.moments[h], state.V[h + 1], target)
            _multiply(state.inverse[h], target, w)
            _score(state.columns, w, scores)
        rewards, bonus, Q, cap = state.rewards[h], state.bonus[h], state.Q[h], state.caps[h]
        for c in range(len(scores)):
            scores[c] += rewards[c] + bonus[c]
            Q[c] = max(0.0, min(cap, scores[c]))
        _choose(state, h)


@inline
def _add_sample(state: State, h: int, x: Floats) -> None:
    """Sherman-Morrison, for the inverse and for every cell's squared width."""
    inverse, gain, squares = state.inverse[h], state.vectors[0], state.squares[h]
    _multiply(inverse, x, gain)
    growth = 1.0
    for i in range(len(x)):
        growth += x[i] * gain[i]
    shrink = 1 / math.sqrt(growth)
    for i in range(len(x)):
        gain[i] *= shrink
    for i in range(len(x)):
        factor = gain[i]
        for j in range(len(x)):
            inverse[i, j] -= factor * gain[j]
    _score(state.columns, gain, state.scores)
    for c in range(len(squares)):
        squares[c] -= state.scores[c] ** 2


@kernel
def _recompute_squares(state: State, h: int) -> None:
    for c, x in enumerate(state.features):
        total = 0.0
        for i in range(len(x)):
            for j in range(len(x)):
                total += x[i] * state.inverse[h, i, j] * x[j]
        state.squares[h, c] = total


@kernel
def _observe(state: State, states: Ints, actions: Ints, rewards: Floats) -> None:
    A = len(state.scores) // state.V.shape[1]
    state.episodes[0] += 1
    k = state.episodes[0]
    for h in range(len(actions)):
        x = state.features[states[h] * A + actions[h]]
        for i in range(len(x)):
            state.moments[h, i, states[h + 1]] += x[i]
        _add_sample(state, h, x)
        if k >= 256 and k & (k - 1) == 0:  # or early rounding would stay while the squares shrink
            _recompute_squares(state, h)
        squares, bonus = state.squares[h], state.bonus[h]
        for c in range(len(squares)):
            bonus[c] = state.beta * math.sqrt(max(squares[c], 0.0))


class LinUCBVI(Compiled):
    """Plans with Q = clip(r + phi . w + beta |phi|), w being the ridge regression of the next values.

    Among actions with the same clipped value it takes the one whose unclipped value is largest.
    """

    family = "lin-ucbvi"
    plan_kernel = _plan
    observe_kernel = _observe

    def __init__(self, task: Task, *, bonus_scale: float = 1.0) -> None:
        if task.features is None or task.ridge is None or task.beta is None or task.rewards is None:
            raise InputError("lin-ucbvi needs features, a ridge, beta and the rewards. Try --mdp simplex.")
        if not 0 <= bonus_scale < math.inf:
            raise InputError(f"lin-ucbvi: bonus_scale is {bonus_scale}. Make it 0 or more.")
        H, S, A, beta = task.H, task.S, task.A, float(bonus_scale * task.beta)
        features = np.array(task.features, dtype=np.float64, order="C").reshape(S * A, -1)
        features = np.pad(features, [(0, 0), (0, -features.shape[1] % _LANES)])
        d = features.shape[1]
        squares = np.tile((features**2).sum(axis=1) / task.ridge, (H, 1))
        self.state = state = State(
            features=features,
            columns=features.T.copy(),
            rewards=np.array(task.rewards, dtype=np.float64, order="C").reshape(H, S * A),
            caps=np.arange(H, 0.0, -1),
            beta=beta,
            inverse=np.tile(np.eye(d) / task.ridge, (H, 1, 1)),
            moments=np.zeros((H, d, S)),
            squares=squares,
            episodes=np.zeros(1, dtype=np.int64),
            vectors=np.zeros((2, d)),
            scores=np.zeros(S * A),
            policy=np.zeros((H, S), dtype=np.int32),
            V=np.zeros((H, S)),
            Q=np.zeros((H, S * A)),
            bonus=beta * np.sqrt(squares),
        )
        self.exposed = Plan(state.policy, state.V, state.Q.reshape(H, S, A), state.bonus.reshape(H, S, A))
