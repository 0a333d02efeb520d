"""The equations that define UCBVI, with the agent's own bonus and cap.

The text leaves ties free, the model of an unvisited cell, and whether Q is clipped as V is.
"""

from functools import partial

from verify import Lemma, Max, Min, Wrong, max_over, select
from verify.quantities import (
    H,
    N,
    Q_hat,
    V_hat,
    bonus,
    declared_bonus,
    empirical,
    h,
    own_bonus,
    played,
    r_hat,
    value_cap,
)
from verify.quantities.counts import model_distance
from verify.quantities.layers import as_clipped

from . import ucbvi_runs

step = partial(Lemma, source="Lecture 11, Algorithm 1", over=ucbvi_runs, part_of="optimism")
structure = partial(step, layer="structure")
best_Q = max_over(Q_hat, "action")
at_once = r_hat + own_bonus
target = at_once + empirical(V_hat)
# What an unvisited cell is worth at least. A plan may show a smaller bonus there than its formula has.
at_first = Max(at_once, Min(H - h, r_hat + declared_bonus))

empirical_model = structure(
    "empirical-model",
    model_distance == 0,
    title="In each visited cell, the agent's model is the frequency of the transitions seen so far",
    wrong=Wrong("counts divided by N + 1", algorithm="ucbvi/ModelOverNPlusOne"),
)

bonus_formula = step(
    "bonus-formula",
    bonus == declared_bonus,
    title="In each visited cell, the bonus is the declared one, or else the printed one",
    layer="formula",
    where=N >= 1,
    wrong=Wrong("a bonus that is 1% short", algorithm="ucbvi:bonus_scale=0.99"),
)

backup = structure(
    "optimistic-backup",
    Q_hat == as_clipped(target),
    title="In each visited cell, Q is the reward, the bonus and the empirical next value, or a clip of that",
    where=N >= 1,
    rests_on=[empirical_model],
    wrong=Wrong("the backup without its bonus", statement=Q_hat == r_hat + empirical(V_hat)),
)

unvisited_backup = structure(
    "unvisited-backup",
    Min(value_cap, at_first) <= Q_hat,
    title="In an unvisited cell, whatever its model, Q has at least the reward and the bonus",
    where=N == 0,
    wrong=Wrong("a value for every stage that is left", statement=at_once + (H - h) <= Q_hat),
)

value_clip = structure(
    "value-clip",
    V_hat == Min(value_cap, best_Q),
    title="V is the largest Q, clipped at the declared cap or else at the stages that remain",
    wrong=Wrong("the cap of stage 0 at every stage", statement=V_hat == Min(H, best_Q)),
)

greedy_policy = structure(
    "greedy-policy",
    Min(value_cap, played(Q_hat)) == Min(value_cap, best_Q),
    title="The policy takes an action with the largest Q, or one whose Q reaches the cap",
    wrong=Wrong("the clipped value in place of the largest Q", statement=played(Q_hat) == V_hat),
)

value_backup = structure(
    "value-backup",
    [
        Min(value_cap, max_over(select(N >= 1, target, at_first), "action")) <= V_hat,
        V_hat <= Min(value_cap, played(select(N >= 1, target, value_cap))),
    ],
    title="V is the best backup of the agent's own next V, and the policy's action attains it",
    note="It needs only the policy and V. An unvisited cell is worth its reward and bonus, or more.",
    stands_for="bonus",
    rests_on=[backup, unvisited_backup, value_clip, greedy_policy],
    wrong=Wrong("a discount of 0.99", algorithm="ucbvi/Discounted"),
)
