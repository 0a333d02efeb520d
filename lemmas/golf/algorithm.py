"""Assumption 1, and the equations that define GOLF."""

from functools import partial

from verify import Lemma, Runs, Wrong, max_over
from verify.measures.function_class import RESOLUTION
from verify.quantities import Q_hat, V_hat, at_start, k, known_rewards, played
from verify.quantities.golf import backup_distance, beta, complete, member_distance, truth_distance
from verify.quantities.golf_losses import best_possibly_inside, best_surely_inside, chosen_excess, rounding

from . import golf_runs

step = partial(Lemma, source="Lecture 11, Algorithm 3", over=golf_runs, part_of="golf-optimism")
best_Q = max_over(Q_hat, "action")

completeness = step(
    "golf-completeness",
    [truth_distance == 0, backup_distance <= RESOLUTION],
    title="The class holds the backup of each of its members, and therefore Q*",
    source="Lecture 11, Assumption 1",
    assumes=[complete],
    wrong=Wrong("a class that only holds Q*", assumes=(), over=Runs("golf", mdp="incomplete", episodes=1)),
)

membership = step(
    "golf-membership",
    member_distance == 0,
    title="At each stage, Q is a member of the class",
    wrong=Wrong("members with a small bonus", algorithm="golf/BonusOnTop"),
)

value = step(
    "golf-value",
    V_hat == best_Q,
    title="V is the largest Q",
    wrong=Wrong("the value of action 0", algorithm="golf/ValueOfFirstAction"),
)

greedy_policy = step(
    "golf-greedy-policy",
    played(Q_hat) == best_Q,
    title="The policy takes an action with the largest Q",
    wrong=Wrong("the policy of the episode before", algorithm="golf/StalePolicy"),
)

confidence_set = step(
    "golf-confidence-set",
    chosen_excess <= beta + rounding,
    title="At each stage, the loss of the chosen function is within beta of the best fit",
    trivial=k,
    assumes=[known_rewards],
    given=[membership],
    note="The data are a multiset, and the choice in an episode uses all earlier episodes.",
    wrong=Wrong("a beta that is 1% too large", algorithm="golf:bonus_scale=1.01"),
)

optimistic_choice = step(
    "golf-optimistic-choice",
    best_surely_inside <= at_start(V_hat),
    title="No function of the confidence set has a larger start value than the chosen one",
    assumes=[known_rewards],
    wrong=Wrong("a beta that is 1% too small", algorithm="golf:bonus_scale=0.99"),
)

attainable_choice = step(
    "golf-attainable-choice",
    at_start(V_hat) <= best_possibly_inside,
    title="Some function of the confidence set has a start value as large as the agent's",
    trivial=1,
    assumes=[known_rewards],
    note="It follows from the test on the chosen function, but needs no Q.",
    wrong=Wrong("a beta that is 1% too large", algorithm="golf:bonus_scale=1.01"),
)

chooses_from_class = [membership, value, greedy_policy]
