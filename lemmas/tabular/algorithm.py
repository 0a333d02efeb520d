"""The equations that define UCBVI."""

from functools import partial

from verify import Lemma, Min, Wrong, max_over, sqrt
from verify.quantities import H, L, N, Q_hat, V_hat, bonus, empirical, h, known_rewards, played, r
from verify.quantities.counts import by_count, model_distance

from . import ucbvi_runs

step = partial(Lemma, source="Lecture 11, Algorithm 1", over=ucbvi_runs, part_of="optimism")
best_Q = max_over(Q_hat, "action")

empirical_model = step(
    "empirical-model",
    model_distance == 0,
    title="In each visited cell, the agent's model is the frequency of the transitions seen so far",
    wrong=Wrong("counts divided by N + 1", algorithm="ucbvi/ModelOverNPlusOne"),
)

bonus_formula = step(
    "bonus-formula",
    bonus == by_count(lambda N: 2 * H * sqrt(L / (N + 1)), at_most=H - h),
    title="The bonus is the printed one",
    assumes=[known_rewards],
    wrong=Wrong("a bonus that is 1% short", algorithm="ucbvi:bonus_scale=0.99"),
)

backup = step(
    "optimistic-backup",
    Q_hat == r + bonus + empirical(V_hat),
    title="In each visited cell, Q is the reward, the bonus and the empirical next value, with no clip",
    where=N >= 1,
    assumes=[known_rewards],
    rests_on=[empirical_model],
    wrong=Wrong("the backup without its bonus", statement=Q_hat == r + empirical(V_hat)),
)

unvisited_backup = step(
    "unvisited-backup",
    Min(H - h, r + bonus) <= Q_hat,
    title="In an unvisited cell, whatever its model, Q has at least the reward and the bonus",
    where=N == 0,
    assumes=[known_rewards],
    wrong=Wrong("a value for every stage that is left", statement=r + bonus + (H - h) <= Q_hat),
)

value_clip = step(
    "value-clip",
    V_hat == Min(H - h, best_Q),
    title="V is the largest Q, clipped at the stages that remain",
    wrong=Wrong("the cap of stage 0 at every stage", statement=V_hat == Min(H, best_Q)),
)

greedy_policy = step(
    "greedy-policy",
    played(Q_hat) == best_Q,
    title="The policy takes an action with the largest Q, before any clip",
    wrong=Wrong("the clipped value in place of the largest Q", statement=played(Q_hat) == V_hat),
)
