"""The equations that define Lin-UCBVI (Lecture 11, Algorithm 2), with the agent's own bonus and cap.

The proof leaves free the ties, any beta that is large enough, and whether Q is clipped as V is.
"""

from functools import partial

from verify import Lemma, Wrong, max_over, select
from verify.quantities import H, Q_hat, V_hat, V_star, bonus, declared_bonus, h, played, r, value_cap
from verify.quantities.layers import declares
from verify.quantities.rewards import learned
from verify.quantities.ridge_regression import clip, estimate, own_beta, radius, rounding, width

from . import lin_runs
from .notation import b, target

step = partial(Lemma, source="Lecture 11, Algorithm 2", over=lin_runs, part_of="lin-optimism")
structure = partial(step, layer="structure")
has_target = h < H - 1 + learned

bonus_shape = step(
    "lin-bonus",
    bonus == select(declares == 1, declared_bonus, own_beta * width),
    title="The bonus is the declared one, or else a multiple of the features' norm",
    layer="formula",
    scale=rounding * (1 + own_beta),
    wrong=Wrong("only the visited cell's bonus is refreshed", algorithm="lin-ucbvi/StaleBonus"),
    note="The multiple is read off the agent's bonus, since the proof covers any that is large enough.",
)

bonus_dominates = step(
    "lin-bonus-dominates",
    radius <= b,
    title="The bonus is at least the confidence radius",
    layer="enough",
    scale=rounding,
    wrong=Wrong("a bonus that is 1% short", algorithm="lin-ucbvi:bonus_scale=0.99"),
)

value_range = structure(
    "lin-value-range",
    [V_hat <= value_cap, V_hat >= 0],
    title="The values lie between 0 and the declared cap, or else the number of stages left",
    wrong=Wrong("the cap of the first stage at every stage", algorithm="lin-ucbvi/FirstStageCap"),
)

ridge_solution = structure(
    "lin-ridge-solution",
    Q_hat - r - b == estimate,
    title="The estimate inside an unclipped value is the ridge regression of its targets",
    where=(Q_hat > 0) & (Q_hat < value_cap),
    live_when=has_target,
    scale=rounding,
    wrong=Wrong("the regression misses the latest episode", algorithm="lin-ucbvi/LateTargets"),
)

backup = structure(
    "lin-backup",
    Q_hat == select((Q_hat == 0) | (Q_hat == value_cap), clip(target), target),
    title="The action values are the sum of reward, estimate and bonus, or a clip of that",
    scale=rounding,
    rests_on=[ridge_solution],
    wrong=Wrong("no clip from above", statement=Q_hat == target),
)

greedy = structure(
    "lin-greedy",
    [clip(played(Q_hat)) == V_hat, clip(max_over(Q_hat, "action")) == V_hat],
    title="The policy is greedy, and the values are the clipped ones of its actions",
    wrong=Wrong("the choice leaves out the bonus", algorithm="lin-ucbvi/GreedyWithoutBonus"),
)

value_backup = structure(
    "lin-value-backup",
    [V_hat == clip(played(target)), V_hat == clip(max_over(target, "action"))],
    title="V is the best backup of the agent's own next V, and the policy's action attains it",
    scale=rounding,
    rests_on=[backup, greedy],
    wrong=Wrong("the choice leaves out the bonus", algorithm="lin-ucbvi/GreedyWithoutBonus"),
    note="It needs only the policy and V.",
)

high_cap = step(
    "lin-cap-dominates",
    V_star <= value_cap,
    title="The cap cuts off no optimal value",
    wrong=Wrong("half the cap", statement=V_star <= value_cap / 2),
)

value_dominates = step(
    "lin-value-dominates",
    clip(max_over(r + estimate + radius, "action")) <= V_hat,
    title="The values are at least the backup with the confidence radius",
    layer="enough",
    trivial=H - h,
    scale=rounding,
    given=[high_cap],
    rests_on=[bonus_dominates, value_backup],
    wrong=Wrong("a bonus that is 1% short", algorithm="lin-ucbvi:bonus_scale=0.99"),
    note="This is all that optimism needs of the algorithm, and it reads only the values.",
)
