"""One episode: the variances along it sum to B^2, and not to H B^2. That saves the factor sqrt(H)."""

from functools import partial

from verify import Lemma, Wrong, chain, define, select, sqrt
from verify.quantities import Delta, H, P, V_star, at_start, gap, h, played
from verify.quantities.variances import variance

from . import PAPER, runs
from .events import hellinger, upper
from .notation import N1, B, E, G
from .optimism import optimism
from .surplus import c0, c1, c2, c3, surplus, u

result = partial(Lemma, source=f"{PAPER}, one episode", over=runs)
step = partial(result, part_of="bern-episode")

U = define("U", E(u), "U_k")
y = define("y", E(1 / N1), "y_k")

gap_bound = step(
    "bern-gap",
    chain(gap, at_start(Delta), U),
    title="An optimistic agent loses at most the surpluses that its policy expects to meet",
    trivial=H,
    given=[optimism],
    wrong=Wrong("99.9% of them", statement=at_start(Delta) <= 0.999 * U),
)

squares_lost = E(select(h >= 1, V_star**2 - P(V_star) ** 2, 0))
m = define("m", at_start(played(P(V_star))))

total_variance = step(
    "bern-total-variance",
    E(variance(V_star)) == squares_lost - m**2,
    title="The law of total variance: under any policy, the second moments telescope",
    role="guarantee",
    wrong=Wrong("without the mean after the first step", statement=E(variance(V_star)) == squares_lost),
)

variance_optimal = step(
    "bern-variance-optimal",
    chain(E(variance(V_star)), m * (2 * (H - 1) - m), (H - 1) ** 2),
    title="Under any policy, the variances of V* sum to at most (H - 1)^2",
    role="guarantee",
    rests_on=[total_variance],
    note="Each difference of squares is at most 2 (H - 1) (V* - P V*), and those differences sum to m.",
    wrong=Wrong(
        "a quarter of that, as for the return itself", statement=E(variance(V_star)) <= (H - 1) ** 2 / 4
    ),
)

variance_excess = step(
    "bern-variance-excess",
    E(variance(G)) <= 2 * B * U,
    title="In the same way, the variances of G are paid for by the surpluses",
    trivial=H * B**2 / 4,
    given=[optimism],
    rests_on=[total_variance],
    wrong=Wrong("0.4 B in place of 2B", statement=E(variance(G)) <= 0.4 * B * U),
)

leading = define("C", c0 * sqrt(H) + c1 * B)
bound = leading * sqrt(y) + c2 * sqrt(2 * B * U * y) + c3 * y

episode = result(
    "bern-episode",
    U <= bound,
    title="By Cauchy-Schwarz, an episode's surplus is bounded by its inverse counts and by its own root",
    trivial=H,
    given=[upper, hellinger, optimism],
    rests_on=[surplus, variance_optimal, variance_excess],
    wrong=Wrong("a tenth of it", statement=U <= bound / 10),
)
