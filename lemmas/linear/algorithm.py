"""The equations that define Lin-UCBVI (Lecture 11, Algorithm 2), each held against the agent's plan."""

from functools import partial

from verify import Lemma, Wrong, max_over
from verify.quantities import H, Q_hat, V_hat, bonus, h, known_rewards, played, r
from verify.quantities.ridge_regression import clip, own_beta, prediction, radius, rounding, width

from . import lin_runs

step = partial(Lemma, source="Lecture 11, Algorithm 2", over=lin_runs, part_of="lin-optimism")


bonus_shape = step(
    "lin-bonus",
    bonus == own_beta * width,
    title="The bonus is a multiple of the features' norm under the inverse design matrix",
    scale=rounding * (1 + own_beta),
    wrong=Wrong("only the visited cell's bonus is refreshed", algorithm="lin-ucbvi/StaleBonus"),
    note="The multiple is read off the agent's bonus, since the proof covers any that is large enough.",
)

bonus_dominates = step(
    "lin-bonus-dominates",
    radius <= bonus,
    title="The bonus is at least the confidence radius",
    scale=rounding,
    wrong=Wrong("a bonus that is 1% short", algorithm="lin-ucbvi:bonus_scale=0.99"),
)

value_range = step(
    "lin-value-range",
    [V_hat <= H - h, V_hat >= 0],
    title="The values lie between 0 and the number of stages left",
    wrong=Wrong("the cap of the first stage at every stage", algorithm="lin-ucbvi/FirstStageCap"),
)

ridge_solution = step(
    "lin-ridge-solution",
    Q_hat - r - bonus == prediction,
    title="The estimate inside an unclipped value is the ridge regression of the next values",
    assumes=[known_rewards],
    where=(Q_hat > 0) & (Q_hat < H - h),
    live_when=h < H - 1,
    scale=rounding,
    wrong=Wrong("the regression misses the latest episode", algorithm="lin-ucbvi/LateTargets"),
)

backup = step(
    "lin-backup",
    Q_hat == clip(r + prediction + bonus),
    title="The action values are the clipped sum of reward, estimate and bonus",
    assumes=[known_rewards],
    scale=rounding,
    rests_on=[ridge_solution],
    wrong=Wrong("no clip from above", statement=Q_hat == r + prediction + bonus),
)

greedy = step(
    "lin-greedy",
    [played(Q_hat) == V_hat, max_over(Q_hat, "action") == V_hat],
    title="The policy is greedy, and the values are those of its actions",
    wrong=Wrong("the choice leaves out the bonus", algorithm="lin-ucbvi/GreedyWithoutBonus"),
)

value_backup = step(
    "lin-value-backup",
    V_hat == played(clip(r + prediction + bonus)),
    title="The values are the backup at the policy's action",
    assumes=[known_rewards],
    scale=rounding,
    rests_on=[backup, greedy],
    wrong=Wrong("the choice leaves out the bonus", algorithm="lin-ucbvi/GreedyWithoutBonus"),
)

value_dominates = step(
    "lin-value-dominates",
    clip(max_over(r + prediction + radius, "action")) <= V_hat,
    title="The values are at least the backup with the confidence radius",
    assumes=[known_rewards],
    trivial=H - h,
    scale=rounding,
    rests_on=[bonus_dominates, backup, greedy],
    wrong=Wrong("a bonus that is 1% short", algorithm="lin-ucbvi:bonus_scale=0.99"),
    note="This is all that optimism needs of the algorithm, and it reads only the values.",
)
