"""The equations that define LinUCB, for the agent's own bonus. Ties and clipping to [0, 1] are free."""

from functools import partial

from verify import Lemma, Max, Min, Wrong, max_over
from verify.quantities import Q_hat, V_hat, own_bonus, played

from . import PAPER, runs
from .notation import Theta, X, index, rounding

best = max_over(index, "action")

step = partial(
    Lemma,
    source=f"{PAPER}, Theorem 3",
    over=runs,
    part_of="oful-optimism",
    layer="structure",
    scale=rounding * (1 + Theta * X + max_over(abs(own_bonus), "action")),
)

indices = step(
    "oful-index",
    [Min(1, index) <= Q_hat, Q_hat <= Max(0, index)],
    title="Q is the prediction of the ridge regression plus the bonus",
    wrong=Wrong("a regression that misses the latest reward", algorithm="linucb/LateReward"),
)

greedy = step(
    "oful-greedy",
    Min(1, best) <= Max(0, played(index)),
    title="In each context, the policy takes an arm with the largest index",
    wrong=Wrong("a choice that counts the bonus at 99%", algorithm="linucb/TimidChoice"),
)

value = step(
    "oful-value",
    [Min(1, best) <= V_hat, V_hat <= Max(0, best)],
    title="V is the largest index",
    wrong=Wrong("a regression that misses the latest reward", algorithm="linucb/LateReward"),
)
