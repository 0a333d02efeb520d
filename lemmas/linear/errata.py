"""What fails on the event of Proposition 16 as Lecture 11 prints it, without the absolute value.

On the fork the regression can only fall short, so that event holds surely, however small beta is. The agent
then takes the lure for ever. Nothing is random there, so the regret is also the expected regret.
"""

from verify import Lemma, Runs, log, sqrt
from verify.quantities import H, P, V_hat, V_star, bonus, delta, gap
from verify.quantities import regret as total_regret
from verify.quantities.linear import d, n, ridge
from verify.quantities.ridge_regression import beta, prediction

from . import episode, optimism, regret
from .confidence import confidence_as_printed

fork = Runs("lin-ucbvi", mdp="fork:seed=0", algorithm="lin-ucbvi:beta=0.01", episodes=1000)

estimate_as_printed = Lemma(
    "lin-optimism-estimate-as-printed",
    P(V_hat) <= prediction + bonus,
    title="On the one-sided event, the estimate plus the bonus is at least the true mean",
    source="Lecture 11, Lemma 17",
    over=fork,
    given=[confidence_as_printed],
    repaired_by=optimism.estimate,
    note="False: Lemmas 17 and 18 both cite Proposition 16 for this, which is the side that it omits.",
)

optimism_as_printed = Lemma(
    "lin-optimism-as-printed",
    V_star <= V_hat,
    title="On the one-sided event, the values are never below the optimal ones",
    source="Lecture 11, Lemma 17",
    over=fork,
    given=[confidence_as_printed],
    repaired_by=optimism.optimism,
    note="False, for want of an absolute value in Proposition 16.",
)

episode_bound_as_printed = Lemma(
    "lin-episode-bound-as-printed",
    gap <= 2 * episode.expected_bonus,
    title="On the one-sided event, the regret of an episode is at most twice its expected bonuses",
    source="Lecture 11, Lemma 18",
    over=fork,
    given=[confidence_as_printed],
    repaired_by=episode.episode_bound,
    note="False, for want of an absolute value in Proposition 16.",
)

regret_as_printed = Lemma(
    "lin-regret-as-printed",
    total_regret <= 2 * sqrt(2) * beta * H * sqrt(n * d * log(1 + n / ridge)) + delta * n * H,
    title="Any beta for which the one-sided event is likely gives the regret bound",
    source="Lecture 11, Theorem 15",
    over=fork,
    given=[confidence_as_printed],
    repaired_by=regret.regret_bound,
    note="False, whatever the constant: the regret stays at 0.9 K as beta goes to 0.",
)
