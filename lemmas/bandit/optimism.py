"""The second ingredient of Theorem 2: the indices are upper confidence bounds."""

from functools import partial

from verify import Lemma, Wrong
from verify.quantities import Q_hat, V_hat, V_star, delta, r, visited
from verify.quantities.bandit import index

from . import ucb_runs
from .algorithm import greedy_choice, index_formula, value_dominance
from .concentration import concentration

result = partial(Lemma, source="Lecture 11, Theorem 2", over=ucb_runs, trivial=1)
step = partial(result, part_of="ucb-optimism")

arm_optimism = step(
    "ucb-arm-optimism",
    r <= Q_hat,
    title="The agent's index of each arm is at least the arm's mean",
    role="guarantee",
    given=[concentration, index_formula],
    fails_at_most=delta,
    wrong=Wrong("a tenth of the bonus", algorithm="ucb:bonus_scale=0.1"),
)

chosen_optimism = step(
    "ucb-chosen-optimism",
    V_star <= visited(index),
    title="The printed index of the arm that is pulled is at least the best mean",
    given=[concentration, greedy_choice],
    wrong=Wrong("for any choice of arm", given=(), algorithm="ucb/NeverTheLastArm"),
)

optimism = result(
    "ucb-optimism",
    V_star <= V_hat,
    title="The agent's value is at least the best arm's mean",
    role="guarantee",
    required=True,
    given=[concentration, value_dominance],
    fails_at_most=delta,
    rests_on=[arm_optimism, chosen_optimism],
    wrong=Wrong("a tenth of the bonus", algorithm="ucb:bonus_scale=0.1"),
)
