"""The equations that define UCB. The text leaves ties free, and the index of an arm that was never pulled."""

from functools import partial

from verify import Lemma, Min, Wrong, max_over, select
from verify.quantities import N, Q_hat, V_hat, bonus, k, visited
from verify.quantities.bandit import index, mu_hat, radius

from . import ucb_runs

# A running mean drifts by a rounding at each pull, and the agent's own values show the precision it works in.
drift = k / 64 + Min(abs(V_hat), 1)
step = partial(Lemma, source="Lecture 11, Theorem 2", over=ucb_runs, part_of="ucb-optimism")

bonus_formula = step(
    "ucb-bonus",
    bonus == radius,
    title="The bonus of an arm with N pulls is sqrt(2 ln(2 K A / delta) / N)",
    where=N >= 1,
    wrong=Wrong("a bonus that is 1% too large", algorithm="ucb:bonus_scale=1.01"),
)

index_formula = step(
    "ucb-index",
    Q_hat == mu_hat + radius,
    title="The index of an arm is its mean reward so far plus its bonus",
    where=N >= 1,
    scale=drift,
    rests_on=[bonus_formula],
    wrong=Wrong("a bonus that is 1% too large", algorithm="ucb:bonus_scale=1.01"),
)

best_index = max_over(select(N >= 1, index, 1), "action")  # an arm that was never pulled counts as 1

greedy_choice = step(
    "ucb-greedy",
    best_index <= visited(index),
    title="The arm that is pulled has the largest index, or was never pulled before",
    scale=drift,
    rests_on=[index_formula],
    wrong=Wrong("a bonus that is 1% too large", algorithm="ucb:bonus_scale=1.01"),
)

value_dominance = step(
    "ucb-value",
    Min(1, best_index) <= V_hat,
    title="The agent's value is at least the largest index, or 1",
    scale=drift,
    rests_on=[index_formula],
    wrong=Wrong("a bonus that is 1% too small", algorithm="ucb:bonus_scale=0.99"),
)
