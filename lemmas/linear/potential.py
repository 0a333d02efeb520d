"""The elliptical potential lemma (Lecture 11, Lemma 19), on Lin-UCBVI's features and on any sequence.

Every prefix of a sequence is a sequence, so each statement is checked after every one of its n vectors.
"""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from verify import (
    RTOL,
    Inputs,
    Lemma,
    Max,
    Runs,
    Wrong,
    chain,
    define,
    integer,
    log,
    max_over,
    real,
    running_max,
    running_sum,
    vectors,
)
from verify.quantities import K
from verify.quantities.linear import conditioning, d, length, log_det, n, potential, ridge, top_eigenvalue, x
from verify.quantities.linear_model import short_features
from verify.typing import Point

from . import lin_runs


def _sequence(members: Any, weight: float) -> Point:
    count, size = np.shape(members)
    return {d: size, K: count, ridge: weight, x: np.array(members, dtype=float)[:, None, :]}


def _extremal() -> Iterator[Point]:
    """An orthonormal basis attains the sharp bound, and the others come closest to the printed one."""
    for size in (1, 2, 3, 5):
        for weight in (1.0, 0.3979, 0.25):
            yield _sequence(np.eye(size), weight)
        yield _sequence(np.tile(np.eye(size), (200 // size, 1)), 1.0)
    angle = math.acos((3 - 5**0.5) / 2)  # three vectors that beat cycling through a basis
    yield _sequence(
        [[1, 0], [math.cos(angle), math.sin(angle)], [-math.sin(angle / 2), math.cos(angle / 2)]], 1.0
    )


sequences = Inputs(
    {d: integer(1, 8), K: integer(1, 200), ridge: real(0.1, 100), x: vectors(episode=K, stage=1, dim=d)},
    examples=_extremal,
    label="sequences",
)
everywhere: list[Runs | Inputs] = [lin_runs, sequences]
result = partial(Lemma, source="Lecture 11, Lemma 19", over=everywhere, role="guarantee")
step = partial(result, part_of="elliptical-potential")

total = running_sum(potential)
gain = define("gamma", d * log(1 + n / (d * ridge)), r"\gamma_n")
C = define("C", 1 / (ridge * log(1 + 1 / ridge)), r"C_\lambda")
# Features that were stored in single precision exceed the unit ball by that much, and so may a tight bound.
overshoot = 4 * n * (1 + 1 / ridge) * Max(running_max(max_over(length, "stage")) - 1, 0) / RTOL

u = real(0, 1)
v = real(0, math.inf)

log_bound = step(
    "log-bound",
    u <= 2 * log(1 + u),
    title="On the unit interval, u is at most twice ln(1 + u)",
    over=(),
    prove=True,
    wrong=Wrong("a constant just below 1 / ln 2", statement=u <= 1.44 * log(1 + u)),
)

log_remainder = step(
    "log-remainder",
    v - log(1 + v) <= v**2 / (1 + v),
    title="What ln(1 + v) misses of v is at most v^2 / (1 + v)",
    over=(),
    prove=True,
    wrong=Wrong("half of that", statement=v - log(1 + v) <= v**2 / (2 * (1 + v))),
)

at_most_one = step(
    "potential-at-most-one",
    potential <= 1,
    title="Each term is at most 1",
    assumes=[ridge >= 1, short_features],
    scale=overshoot,
    wrong=Wrong("a ridge below 1", assumes=[ridge >= 0.39, short_features]),
)

determinant = step(
    "determinant-lemma",
    log_det == running_sum(log(1 + potential)),
    title="Each vector multiplies the determinant by one plus its term",
    scale=conditioning,
    wrong=Wrong("the terms in place of their logarithms", statement=log_det == total),
)

by_logarithms = step(
    "potential-by-determinant",
    [total <= 2 * running_sum(log(1 + potential)), total <= 2 * log_det],
    title="The terms add up to at most twice the growth of the log-determinant",
    assumes=[ridge >= 1, short_features],
    rests_on=[at_most_one, log_bound, determinant],
    wrong=Wrong("a constant just below 1 / ln 2", statement=total <= 1.44 * log_det),
)

ceiling = step(
    "design-ceiling",
    top_eigenvalue <= ridge + n,
    title="No eigenvalue of the design matrix exceeds the ridge plus the number of vectors",
    over=[Runs("lin-ucbvi", mdp="signed:S=6,A=3,H=3,d=3", episodes=5000), sequences],
    wrong=Wrong("one vector fewer", statement=top_eigenvalue <= ridge + n - 1),
)

determinant_bound = step(
    "determinant-bound",
    chain(log_det, gain, d * log(1 + n / ridge)),
    title="The log-determinant grows only logarithmically",
    assumes=[short_features],
    scale=conditioning + overshoot,
    rests_on=[ceiling],
    wrong=Wrong("a ridge counted once more", statement=log_det <= d * log(1 + n / ((d + 1) * ridge))),
    note="The middle term, from the trace and the AM-GM inequality, is sharper than the printed one.",
)

elliptical_potential = result(
    "elliptical-potential",
    total <= 2 * d * log(1 + n / ridge),
    title="The squared norms under the growing design matrix add up to a logarithm",
    assumes=[ridge >= 1, short_features],
    trivial=n / ridge,
    rests_on=[by_logarithms, determinant_bound],
    headline=True,
    wrong=Wrong("a ridge just below 0.39795", assumes=[ridge >= 0.3979, short_features]),
    note="The lemma does not repeat the lecture's ridge >= 1. It holds for all d and K only from 0.39795 on.",
)

sharp = step(
    "elliptical-potential-sharp",
    total <= C * gain,
    title="The elliptical potential with its best constant, for every ridge",
    assumes=[short_features],
    trivial=n / ridge,
    scale=overshoot,
    rests_on=[determinant, determinant_bound],
    wrong=Wrong("a constant 0.1% smaller", statement=total <= 0.999 * C * gain),
    note="An orthonormal basis gives equality. At ridge 1 the constant is 1 / ln 2 = 1.4427.",
)

additive = step(
    "elliptical-potential-additive",
    total <= gain + d / ridge,
    title="In the long run the constant of the elliptical potential is 1",
    assumes=[short_features],
    trivial=n / ridge,
    rests_on=[log_remainder, determinant, determinant_bound],
    wrong=Wrong("half the additive term", statement=total <= gain + d / (2 * ridge)),
)
