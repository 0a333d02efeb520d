"""Lemmas 25 and 26: coverability is cumulative reachability, and it bounds a potential in each cell.

Lemma 26 fixes a point z, where only the shares d(z) / (C mu(z)) matter. They may be any sequence in [0, 1].
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from verify import (
    Inputs,
    Lemma,
    Runs,
    Wrong,
    harmonic,
    integer,
    log,
    max_over,
    real,
    running_sum,
    sum_over,
)
from verify.quantities import K, k
from verify.quantities.golf import over_cells
from verify.quantities.golf_coverage import C_by_definition, earlier_shares, potential, reach, share
from verify.typing import Point

from . import golf_runs

reachability = Lemma(
    "coverability-reachability",
    C_by_definition == max_over(over_cells(reach)),
    title="The coverability is the largest sum, over a stage's cells, of their best occupancies",
    source="Lecture 11, Lemma 25",
    over=[
        Runs("golf", mdp="complete:S=3,A=2,H=3,n=4", episodes=1, runs=4),
        Runs("golf", mdp="complete:S=2,A=3,H=4,n=3", episodes=1, runs=2),
        Runs("golf", mdp="hadamard:S=4", episodes=1),
    ],
    role="guarantee",
    scale=1e6,  # the solver of the linear program keeps its constraints to 1e-7
    note="So the infimum is attained, by the best occupancies over their sum.",
    wrong=Wrong(
        "each state once", statement=C_by_definition == max_over(sum_over(max_over(reach, "action"), "state"))
    ),
)


def extremal() -> Iterator[Point]:
    for shares in (np.ones(1), np.ones(20), np.ones(100_000), np.array([0.999, 1.0]), np.zeros(3)):
        yield {K: len(shares), share: shares.reshape(-1, 1, 1, 1)}


sequences = Inputs(
    {K: integer(1, 20), share: real(0, 1, episode=K, stage=1, state=1, action=1)},
    examples=extremal,
    label="sequences of distributions",
)
on_sequences = partial(Lemma, source="Lecture 11, Lemma 26", over=[golf_runs, sequences], role="guarantee")
step = partial(on_sequences, part_of="coverability-potential")

covers = step(
    "coverability-covers",
    share <= 1,
    title="The occupancy of each played policy is at most C mu, as that of any greedy policy of the class is",
    source="Lecture 11, Definition 5",
    role="step",
    rests_on=reachability,
    wrong=Wrong("99% of C", statement=share <= 0.99, over=golf_runs),
)

u = real(0, 1)

log_step = step(
    "coverability-log-step",
    u <= 2 * log(1 + u),
    title="On [0, 1], u is at most 2 ln(1 + u)",
    over=(),
    prove=True,
    wrong=Wrong("1.44 in place of 2", statement=u <= 1.44 * log(1 + u)),
)

growth = running_sum(log((running_sum(share) + 1) / (earlier_shares + 1)))

telescoping = step(
    "coverability-telescoping",
    [potential <= 2 * growth, growth == log(1 + running_sum(share)), growth <= log(2 + k)],
    title="Each term is at most twice the growth of a logarithm, and these telescope",
    trivial=k + 1,
    given=covers,
    rests_on=log_step,
    wrong=Wrong("1.44 in place of 2", statement=potential <= 1.44 * growth),
)

coverability_potential = on_sequences(
    "coverability-potential",
    potential <= 2 * log(1 + (k + 1)),
    title="In each cell, the occupancies over the earlier ones plus C mu sum to at most 2 ln(1 + T)",
    headline=True,
    trivial=k + 1,
    given=[covers],
    rests_on=[telescoping],
    note="A term is 0 where mu is. The best constant is 1 / ln 2, at T = 1.",
    wrong=Wrong("1.44 in place of 2", statement=potential <= 1.44 * log(1 + (k + 1))),
)

harmonic_form = step(
    "coverability-potential-harmonic",
    [potential <= harmonic(K), potential <= harmonic(k + 1)],
    title="The potential of T distributions is at most 1 + 1/2 + ... + 1/T",
    trivial=k + 1,
    given=covers,
    note="The sum is convex in each share, so it peaks where all are 0 or 1. All shares 1 attain the bound.",
    wrong=Wrong("99.9% of it", statement=potential <= 0.999 * harmonic(K)),
)
