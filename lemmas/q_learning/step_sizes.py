"""Lemma 4.1: after t visits, the step sizes give visit i the weight w(t, i). No MDP is involved."""

import math
from functools import partial

import numpy as np

from verify import (
    Inputs,
    Lemma,
    Wrong,
    chain,
    define,
    index,
    integer,
    recursion,
    running_product,
    running_sum,
    select,
    sqrt,
    sum_over,
)
from verify.quantities import H
from verify.typing import Point

from . import PAPER
from .notation import kappa, q, rho, step_size

fact = partial(Lemma, source=f"{PAPER}, Lemma 4.1", effort=0.25)
step = partial(fact, part_of="ql-weights")

T = integer(1, 2000)
t, i = index(T), index(T, "visit")
alpha = define("alpha", step_size(t), r"\alpha_t")
w = define("w", select(i <= t, step_size(i) * running_product(select(i < t, 1 - alpha, 1)), 0), "w_{t,i}")

# A sum over the weights needs no history, and so reaches far larger t than the table w does.
m = define("m", recursion(lambda y: (1 - alpha) * y + alpha / sqrt(t)), "m_t")
W = define("W", recursion(lambda y: (1 - alpha) ** 2 * y + alpha**2), "W_t")
longest: list[Point] = [{H: horizon, T: 2000, t: np.arange(1, 2001)} for horizon in (1, 2, 10)]
sequences = Inputs({H: integer(1, 100), T: T, t: t}, examples=longest)
tables = Inputs({H: integer(1, 100), T: integer(1, 40), t: t, i: i})

weights = fact(
    "ql-weights",
    [
        chain(w, alpha, 2 * H / t),
        sum_over(w, "visit") == 1,
        sum_over(w / sqrt(i), "visit") == m,
        sum_over(w**2, "visit") == W,
    ],
    title="The weights sum to 1, and the last is the largest",
    over=tables,
    wrong=Wrong("1.95 in place of 2", statement=w <= 1.95 * H / t),
)

n = integer(1, math.inf, symbol="t")
numbers = Inputs({H: integer(1, math.inf), n: n})

roots_induction = step(
    "ql-roots-induction",
    kappa * sqrt(n * (n - 1)) + H + 1 <= kappa * (H + n),
    title="The step from t - 1 to t that bounds the average of 1 / sqrt(i)",
    over=numbers,
    prove=True,
    wrong=Wrong("H + 1.01 for H + 1", statement=kappa * sqrt(n * (n - 1)) + H + 1.01 <= kappa * (H + n)),
)

roots = step(
    "ql-roots",
    [m <= kappa / sqrt(t), 1 / sqrt(t) <= m, kappa <= 4 / 3],
    title="(a) The average of 1 / sqrt(i) is within a factor 4/3 of its last term",
    over=sequences,
    rests_on=[weights, roots_induction],
    wrong=Wrong("99.9% of kappa, which is the limit", statement=m <= 0.999 * kappa / sqrt(t)),
)

squares_induction = step(
    "ql-squares-induction",
    (n - 1) * rho + (H + 1) ** 2 <= rho * (H + n) ** 2 / n,
    title="The step from t - 1 to t that bounds the sum of the squares",
    over=numbers,
    prove=True,
    wrong=Wrong(
        "1% more for the last square", statement=(n - 1) * rho + 1.01 * (H + 1) ** 2 <= rho * (H + n) ** 2 / n
    ),
)

squares = step(
    "ql-squares",
    [W <= rho / t, rho <= 2 * H],
    title="(b) The squares of the weights sum to at most 2H / t",
    over=sequences,
    rests_on=[weights, squares_induction],
    wrong=Wrong("99.9% of rho, which is the limit", statement=W <= 0.999 * rho / t),
)

column = step(
    "ql-column",
    running_sum(w) + t / H * w == q,
    title="(c) Over all time, one visit gets the weight 1 + 1/H",
    over=tables,
    where=i <= t,
    rests_on=[weights],
    note="The second term is the weight that is still to come, so the infinite sum is checked exactly.",
    wrong=Wrong("99.9% of that weight", statement=running_sum(w) <= 0.999 * q),
)

squares_by_roots = step(
    "ql-squares-by-roots",
    [sqrt(W) <= m * sqrt(2 * H + 1) / 2, W <= rho / (t + 1 / 2), kappa / sqrt(t + 1 / 2) <= m],
    title="From two stages up, the root of (b) is at most a multiple of (a)",
    over=sequences,
    assumes=[H >= 2],
    rests_on=[weights],
    wrong=Wrong("one stage too", assumes=()),
)
