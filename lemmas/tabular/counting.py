"""Lemma 8: however the visits fall, the inverse roots of the counts sum to little."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from verify import Inputs, Lemma, Wrong, chain, floor, integer, log, running_sum, sqrt, sum_stages
from verify.quantities import A, H, K, S, k
from verify.quantities.tabular import cell, earlier_visits
from verify.typing import Point

from . import ucbvi_runs


def round_robins() -> Iterator[Point]:
    for states, actions, stages, count in [(1, 1, 1, 50), (3, 2, 1, 60), (2, 2, 3, 4), (5, 2, 5, 100_000)]:
        visits = np.arange(count)[:, None].repeat(stages, axis=1) % (states * actions)
        yield {S: states, A: actions, H: stages, K: count, cell: visits}


sequences = Inputs(
    {
        S: integer(1, 4),
        A: integer(1, 3),
        H: integer(1, 3),
        K: integer(1, 100),
        cell: integer(0, S * A - 1, episode=K, stage=H),
    },
    examples=round_robins,
    label="sequences of visits",
)
on_sequences = partial(Lemma, source="Lecture 11, Lemma 8", over=[ucbvi_runs, sequences], role="guarantee")
step = partial(on_sequences, part_of="counting-bound")

inverse_root = 1 / sqrt(earlier_visits + 1)
potential = running_sum(sum_stages(inverse_root))
terms = integer(0, np.inf, symbol="n")

root_sum_induction = step(
    "root-sum-induction",
    2 * sqrt(terms) + 1 / sqrt(terms + 1) <= 2 * sqrt(terms + 1),
    title="The induction step that bounds the sum of 1 / sqrt(i) by 2 sqrt(n)",
    over=(),
    prove=True,
    wrong=Wrong(
        "1.9 in place of 2", statement=1.9 * sqrt(terms) + 1 / sqrt(terms + 1) <= 1.9 * sqrt(terms + 1)
    ),
)

roots_of_counts = running_sum(sqrt(earlier_visits + 1) - sqrt(earlier_visits))  # it telescopes in each cell

stage_counting = step(
    "stage-counting",
    chain(running_sum(inverse_root), 2 * roots_of_counts, 2 * sqrt(S * A * (k + 1))),
    title="At one stage: cell by cell, and then by Cauchy-Schwarz over the cells",
    trivial=k + 1,
    rests_on=[root_sum_induction],
    wrong=Wrong("the states alone", statement=roots_of_counts <= sqrt(S * (k + 1))),
)

counting_bound = on_sequences(
    "counting-bound",
    potential <= 2 * H * sqrt(S * A * (k + 1)),
    title="The inverse roots of the visit counts sum to at most 2H sqrt(SAK)",
    headline=True,
    trivial=H * (k + 1),
    rests_on=[stage_counting],
    wrong=Wrong("1.98 in place of 2", statement=potential <= 1.98 * H * sqrt(S * A * (k + 1))),
)

round_robin = running_sum(1 / sqrt(floor(k / (S * A)) + 1))

counting_sharp = step(
    "counting-bound-sharp",
    potential <= H * round_robin,
    title="No order of visits beats a round robin",
    trivial=H * (k + 1),
    wrong=Wrong("99.9% of a round robin", statement=potential <= 0.999 * H * round_robin),
)

harmonic_potential = running_sum(sum_stages(1 / (earlier_visits + 1)))

harmonic_counting = step(
    "harmonic-counting",
    harmonic_potential <= 1 / log(2) * H * S * A * log(1 + (k + 1) / (S * A)),
    title="The inverse counts themselves sum to a logarithm",
    trivial=H * (k + 1),
    wrong=Wrong(
        "1.4 for 1 / ln 2", statement=harmonic_potential <= 1.4 * H * S * A * log(1 + (k + 1) / (S * A))
    ),
)
