"""An agent such as UCB1 knows neither K nor delta. It owes a probability for each round, and none for a run.

So these steps hold round by round, for any bonus, and a round that misses does not end the checks.
"""

from functools import partial

from verify import Lemma, Wrong, define, indicator, running_sum, sqrt, sum_over, sum_stages
from verify.quantities import A, V_hat, V_star, delta, gap, k, own_bonus, r, regret, visited
from verify.quantities.bandit import mu_hat, worst_gap
from verify.quantities.layers import hoeffding_risk, in_counts

from . import ucb_runs
from .algorithm import best_index, greedy_choice, pulled_before
from .optimism import has_a_choice
from .regret import bonus_bound, counting, factor, root

step = partial(Lemma, source="Auer et al. 2002, UCB1", over=ucb_runs)

misses = define("misses", running_sum(sum_over(indicator(has_a_choice & (V_hat < V_star)), "stage", "state")))
mean_misses = (
    hoeffding_risk(1, delay=A - 1, each_round=True) / A
)  # of the best arm; UCB1 owes k^-3 in round k

missed_rounds = step(
    "ucb-missed-rounds",
    misses <= mean_misses / delta,
    title="By Markov's inequality, few rounds miss optimism beyond what their own probabilities add up to",
    role="guarantee",
    part_of="ucb-optimism",
    trivial=k + 1,
    live_when=has_a_choice & (V_hat < 1),
    assumes=[in_counts],
    fails_at_most=delta,
    wrong=Wrong("a tenth of the bonus", algorithm="ucb:bonus_scale=0.1"),
)

covered = (V_star <= best_index) & (visited(mu_hat - r) <= visited(own_bonus))  # the round's two events

round_regret = step(
    "ucb-anytime-round",
    gap <= 2 * visited(own_bonus),
    title="With an optimistic index and the pulled arm's mean within its bonus, a round costs twice that",
    part_of="ucb-regret",
    where=pulled_before & covered,
    trivial=worst_gap,
    given=[greedy_choice],
    wrong=Wrong("half the bonus", statement=gap <= visited(own_bonus) / 2),
)

uncovered = define(
    "uncovered", running_sum(sum_stages(sum_over(indicator(pulled_before & ~covered), "state")))
)

anytime_regret = step(
    "ucb-anytime-regret",
    regret - uncovered <= A + 4 * sqrt(2) * factor * root,
    title="On every run, the sketched bound holds once each other round is charged 1",
    part_of="ucb-regret",
    trivial=worst_gap * (k + 1),
    given=[greedy_choice, bonus_bound],
    rests_on=[round_regret, counting],
    wrong=Wrong("1/8 in place of 4 sqrt(2)", statement=regret - uncovered <= A + root / 8),
)
