"""The equations that define the algorithm. Each backup is checked from the agent's own next values."""

from functools import partial

from verify import Lemma, Min, Wrong, chain, define, max_over, select
from verify.quantities import H, N, Q_hat, V_hat, bonus, declared_bonus, empirical, h, played, r, r_hat
from verify.quantities.rewards import learned

from . import PAPER, runs
from .notation import b, cap

step = partial(Lemma, source=f"{PAPER}, the algorithm", over=runs, part_of="bern-optimism", layer="structure")

formula = step(
    "bern-bonus-formula",
    Min(cap, bonus) == Min(cap, declared_bonus),
    title="Below the cap, the bonus is the one that the agent declares, or else the built-in's",
    layer="formula",
    where=N >= 1,
    wrong=Wrong("99% of the bonus", algorithm="bernstein:bonus_scale=0.99"),
)

target = define("target", Min(cap, r_hat + empirical(V_hat) + b), r"\tilde{Q}")
most_possible = Min(cap, select(learned == 1, 1, r) + H - h - 1)

backup = step(
    "bern-backup",
    Min(cap, Q_hat) == target,
    title="In a visited cell, Q is the reward, the empirical next value and the bonus, up to the cap",
    where=N >= 1,
    wrong=Wrong("the last stage's values at every stage", algorithm="bernstein/LastStageValues"),
)

unvisited = step(
    "bern-unvisited",
    most_possible <= Q_hat,
    title="An unvisited cell is worth at least the most that it could be",
    where=N == 0,
    wrong=Wrong("99% of that", algorithm="bernstein/LowStart"),
)

greedy_in_Q = step(
    "bern-greedy-in-q",
    [V_hat == Min(cap, max_over(Q_hat, "action")), V_hat == Min(cap, played(Q_hat))],
    title="V is the largest Q, up to the cap, and the policy's action attains it",
    wrong=Wrong("a cap that is one stage lower", statement=V_hat == Min(cap - 1, played(Q_hat))),
)

# The next two steps read only the policy and V. For them, an unvisited cell has a range of values.
lowest, highest = select(N >= 1, target, most_possible), select(N >= 1, target, cap)

value = step(
    "bern-value",
    chain(max_over(lowest, "action"), V_hat, max_over(highest, "action")),
    title="V is the largest backup",
    stands_for="bonus",
    wrong=Wrong("the last stage's values at every stage", algorithm="bernstein/LastStageValues"),
)

greedy = step(
    "bern-greedy",
    V_hat <= played(highest),
    title="The policy's action has that backup",
    wrong=Wrong("an action that is within 0.01 of the best", algorithm="bernstein/NearlyGreedy"),
)
