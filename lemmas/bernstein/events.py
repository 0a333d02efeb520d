"""What the proof asks of the samples. Each event fails with probability at most exp(-L) for one cell and
count, and there are SAHK of those. An agent that pools its stages has `pooling` = H times as many counts.
"""

from functools import partial

from verify import Lemma, Wrong, sqrt, sum_over
from verify.quantities import N, V_star, delta, n, p, p_hat, r, r_hat, visited
from verify.quantities.rewards import learned
from verify.quantities.room import farthest, value_swing
from verify.quantities.tabular import pooling

from . import PAPER, runs
from .notation import LS, R_star, error, hoeffding, reward_radius, sd, sd_hat, x

budget = pooling * delta / 2
event = partial(Lemma, source=f"{PAPER}, concentration", over=runs, role="guarantee", fails_at_most=budget)
radius = sqrt(2 * x) * sd(V_star) + R_star * x / 3

lower = event(
    "bern-lower",
    [-error(V_star) <= radius, r - r_hat <= reward_radius],
    title="By Bernstein's inequality, the empirical means of V* and of the reward are not far too low",
    where=N >= 1,
    trivial=value_swing,
    fails_at_most=(1 + learned) * budget,
    wrong=Wrong("a third of the radius", statement=-error(V_star) <= radius / 3),
)

upper = event(
    "bern-upper",
    [error(V_star) <= radius, r_hat - r <= hoeffding],
    title="Nor are they far too high",
    where=N >= 1,
    trivial=value_swing,
    fails_at_most=(1 + learned) * budget,
    wrong=Wrong("a third of the radius", statement=error(V_star) <= radius / 3),
)

spread = sqrt(sd_hat(V_star) ** 2 + error(V_star) ** 2)  # of the samples, around their true mean

deviation = event(
    "bern-variance",
    sd(V_star) <= spread + R_star * sqrt(x),
    title="The samples of V* spread around their true mean almost as widely as its standard deviation",
    where=N >= 1,
    live_when=R_star * sqrt(x) < sd(V_star),
    note="It is Chernoff's bound on the lower tail of the squared deviations, in its Hellinger form.",
    wrong=Wrong("a twentieth of the margin", statement=sd(V_star) <= spread + R_star * sqrt(x) / 20),
)

distance = sum_over((sqrt(p_hat) - sqrt(p)) ** 2, "next_state")

hellinger = event(
    "bern-hellinger",
    distance <= LS / n,
    title="Each empirical row is near the true one, in Hellinger's distance",
    trivial=2 - 2 * sqrt(1 - visited(farthest)),
    note="There are at most (n + 1)^(S - 1) empirical rows, and each has probability at most exp(-n KL).",
    wrong=Wrong("without the logarithm", statement=distance <= 1 / n),
)
