"""The equations that define UCB, with the agent's own bonus.

The text leaves ties free, and a clip at 1. So is all that an agent shows while it pulls an arm for the first
time.
"""

from functools import partial

import numpy as np

from verify import Lemma, Min, Wrong, chain, define, max_over, select
from verify.quantities import N, Q_hat, V_hat, bonus, declared_bonus, k, own_bonus, value_cap, visited
from verify.quantities.bandit import mu_hat
from verify.quantities.layers import as_clipped

from . import ucb_runs

# A running mean drifts by a rounding at each pull, and the agent's own values show the precision it works in.
drift = k / 64 + Min(abs(V_hat), 1)
step = partial(Lemma, source="Lecture 11, Theorem 2", over=ucb_runs, part_of="ucb-optimism")
structure = partial(step, layer="structure", scale=drift)

pulled_before = visited(N) >= 1
index = define("index", select(N >= 1, mu_hat + own_bonus, np.inf), r"\mathrm{UCB}")
# An arm that was never pulled may have any index, from its bonus or 1 up.
least_index = select(N >= 1, mu_hat + own_bonus, Min(1, declared_bonus))
best_index = define("best_index", Min(value_cap, max_over(least_index, "action")), r"\mathrm{UCB}_{\max}")

bonus_formula = step(
    "ucb-bonus",
    bonus == declared_bonus,
    title="The bonus is the declared one, or else the printed sqrt(2 ln(2 K A / delta) / N)",
    layer="formula",
    where=(N >= 1) & pulled_before,
    wrong=Wrong("a bonus that is 1% too large", algorithm="ucb:bonus_scale=1.01"),
)

index_formula = structure(
    "ucb-index",
    Q_hat == as_clipped(mu_hat + own_bonus),
    title="The index of an arm is its mean reward so far plus its bonus",
    where=(N >= 1) & pulled_before,
    rests_on=[bonus_formula],
    wrong=Wrong("rewards divided by N + 1", algorithm="ucb/MeanOffByOne"),
)

greedy_choice = structure(
    "ucb-greedy",
    best_index <= visited(index),
    title="The arm that is pulled has the largest index, or was never pulled before",
    rests_on=[index_formula],
    wrong=Wrong("rewards divided by N + 1", algorithm="ucb/MeanOffByOne"),
)

value_dominance = structure(
    "ucb-value",
    chain(best_index, V_hat, max_over(index, "action")),
    title="The agent's value is the largest index, which it may clip",
    where=pulled_before,
    rests_on=[index_formula],
    wrong=Wrong("rewards divided by N + 1", algorithm="ucb/MeanOffByOne"),
)
