"""From a bound on regret to a good policy."""

import numpy as np

from verify import Lemma, Wrong, define, real, running_max, sqrt
from verify.quantities import gap, k, regret
from verify.quantities.room import worst_gap

from . import ucbvi_runs
from .regret import ucbvi_regret

SOURCE = "Lecture 11, Online-to-batch conversion"
best_gap = define("best_gap", -running_max(-gap), r"\min_{i \le k} \mathrm{gap}")

online_to_batch = Lemma(
    "online-to-batch",
    best_gap <= regret / (k + 1),
    title="The best policy so far is no worse than one drawn uniformly from those played",
    source=SOURCE,
    over=ucbvi_runs,
    role="guarantee",
    trivial=worst_gap,
    live_when=regret > 0,
    wrong=Wrong("the last policy in place of the best", statement=gap <= regret / (k + 1)),
)

size = real(1e-9, np.inf, symbol="H^4 S^2 A L")
eps = real(1e-9, np.inf)
episodes = real(1, np.inf, symbol="K")
factor = 4 + 4 * sqrt(2)

sample_complexity = Lemma(
    "sample-complexity",
    factor * sqrt(size / episodes) + eps / 2 <= eps,
    title="With delta = eps / (2H), the mean gap is eps after 373.02 H^4 S^2 A L / eps^2 episodes",
    source=SOURCE,
    part_of="online-to-batch",
    where=episodes >= 4 * factor**2 * size / eps**2,
    prove=True,
    rests_on=[ucbvi_regret, online_to_batch],
    wrong=Wrong("a quarter of the episodes", where=episodes >= factor**2 * size / eps**2),
)
