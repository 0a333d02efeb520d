"""The checker's ridge regression. It factors each design matrix afresh, and so shares nothing with an agent.

There is one model for all arms, or one for each. Everything is taken before the round, except `grown`.
"""

import math
from typing import NamedTuple

import numpy as np

from verify.kernels import inline, kernel
from verify.typing import Array, Floats, Ints


class Sums(NamedTuple):
    """Over the pulls of each model so far."""

    design: Floats  # [models, d, d]: ridge I + the sum of x x'
    paid: Floats  # [models, d]: the sum of x reward
    noise: Floats  # [models, d]: the sum of x (reward - mean)

    @classmethod
    def empty(cls, models: int, d: int, ridge: float) -> "Sums":
        return cls(np.tile(ridge * np.eye(d), (models, 1, 1)), np.zeros((models, d)), np.zeros((models, d)))


class Regression(NamedTuple):
    """One row for each round of a block."""

    estimate: Floats  # [B, S, A]
    width: Floats  # [B, S, A]
    theta_hat: Floats  # [B, models, d]
    noise_less_bias: Floats  # [B, models, d]: the inverse design times (noise - ridge theta)
    gain: Floats  # [B, models]: ln det(design / ridge)
    noise: Floats  # [B, models]: the norm of the noise under the inverse design
    error: Floats  # [B, models]: the norm of theta_hat - theta under the design
    condition: Floats  # [B, models]: the trace of the design times that of its inverse
    grown: Floats  # [B]: the sum of the gains, this round's pull included


def regress(
    sums: Sums, x: Floats, r: Floats, theta: Floats, ridge: float, pulls: tuple[Ints, Ints, Floats]
) -> Regression:
    """Follow `pulls`, which are contexts, arms and rewards, and add them to `sums`."""
    rounds, (S, A, d), models = len(pulls[0]), x.shape, len(sums.paid)
    shapes = [(S, A)] * 2 + [(models, d)] * 2 + [(models,)] * 4 + [()]
    found = Regression(*(np.empty((rounds, *shape)) for shape in shapes))
    roots: Array = np.linalg.cholesky(sums.design)
    arrays: list[Array] = [np.require(y, requirements=["C", "W"]) for y in (x, r, theta, *pulls)]
    _follow(sums, roots, np.empty((2, d)), found, float(ridge), *arrays)
    return found


@inline
def _factor(matrix: Floats, root: Floats) -> None:
    """Cholesky's lower triangle, with root root' = matrix."""
    for i in range(len(matrix)):
        for j in range(i + 1):
            rest = matrix[i, j]
            for m in range(j):
                rest -= root[i, m] * root[j, m]
            root[i, j] = math.sqrt(rest) if i == j else rest / root[j, j]


@inline
def _whiten(root: Floats, v: Floats, out: Floats) -> float:
    """Solve root out = v. It returns the norm of `out`, which is that of v under the inverse design."""
    square = 0.0
    for i in range(len(v)):
        rest = v[i]
        for j in range(i):
            rest -= root[i, j] * out[j]
        out[i] = rest / root[i, i]
        square += out[i] ** 2
    return math.sqrt(square)


@inline
def _solve(root: Floats, v: Floats, out: Floats) -> None:
    """Solve root root' out = v."""
    _whiten(root, v, out)
    for i in range(len(v) - 1, -1, -1):
        for j in range(i + 1, len(v)):
            out[i] -= root[j, i] * out[j]
        out[i] /= root[i, i]


@inline
def _gain(root: Floats, ridge: float) -> float:
    total = 0.0
    for i in range(len(root)):
        total += math.log(root[i, i] ** 2 / ridge)
    return total


@inline
def _distance(root: Floats, u: Floats, v: Floats) -> float:
    """The norm of u - v under the design."""
    square = 0.0
    for j in range(len(u)):
        entry = 0.0
        for i in range(j, len(u)):
            entry += root[i, j] * (u[i] - v[i])
        square += entry**2
    return math.sqrt(square)


@inline
def _condition(design: Floats, root: Floats, unit: Floats, spare: Floats) -> float:
    trace, inverse_trace = 0.0, 0.0
    for i in range(len(unit)):
        for j in range(len(unit)):
            unit[j] = i == j
        trace += design[i, i]
        inverse_trace += _whiten(root, unit, spare) ** 2
    return trace * inverse_trace


@kernel
def _follow(
    sums: Sums,
    roots: Floats,
    work: Floats,
    found: Regression,
    ridge: float,
    x: Floats,
    r: Floats,
    theta: Floats,
    contexts: Ints,
    arms: Ints,
    rewards: Floats,
) -> None:
    (S, A, d), models, vector, spare = x.shape, len(roots), work[0], work[1]
    for k in range(len(arms)):
        for m in range(models):
            root, theta_hat = roots[m], found.theta_hat[k, m]
            _solve(root, sums.paid[m], theta_hat)
            for i in range(d):
                vector[i] = sums.noise[m, i] - ridge * theta[m, i]
            _solve(root, vector, found.noise_less_bias[k, m])
            found.gain[k, m] = _gain(root, ridge)
            found.noise[k, m] = _whiten(root, sums.noise[m], spare)
            found.error[k, m] = _distance(root, theta_hat, theta[m])
            found.condition[k, m] = _condition(sums.design[m], root, vector, spare)
        for a in range(A):
            m = a % models
            for s in range(S):
                found.width[k, s, a] = _whiten(roots[m], x[s, a], spare)
                found.estimate[k, s, a] = 0.0
                for i in range(d):
                    found.estimate[k, s, a] += x[s, a, i] * found.theta_hat[k, m, i]

        s, a = contexts[k], arms[k]
        m = a % models
        for i in range(d):
            sums.paid[m, i] += x[s, a, i] * rewards[k]
            sums.noise[m, i] += x[s, a, i] * (rewards[k] - r[s, a])
            for j in range(d):
                sums.design[m, i, j] += x[s, a, i] * x[s, a, j]
        _factor(sums.design[m], roots[m])
        found.grown[k] = _gain(roots[m], ridge)
        for other in range(models):
            if other != m:
                found.grown[k] += found.gain[k, other]
