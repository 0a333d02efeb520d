"""The minimax lower bound, in a form that can be computed.

Of M cells an episode tries at most one. Each leads to a state worth g with probability 1/2, but one, unknown,
with 1/2 + eps. The family `needle` has M of order HSA and g of order H, which gives the printed rate.
"""

from functools import cache

from verify import Lemma, Wrong, define, integer, log, quantity, real, sqrt

SOURCE = "Lecture 11, Minimax lower bound"
M = integer(2, 3)
K = integer(2 * M, 30 - 6 * M)
eps = define("eps", (1 - 1 / M) * sqrt(M / (8 * K)))
edge = real(0, 1 / 4, symbol=r"\varepsilon")


@quantity(r"\min_{\mathrm{alg}} \frac{1}{M} \sum_i \mathbb{E}_i R_K / g")
def least_regret(M: int, K: int, eps: float) -> float:
    """The mean regret of the best of all algorithms, by backward induction over wins and losses."""

    @cache
    def to_come(record: tuple[tuple[int, int], ...], left: int) -> float:
        if left == 0:
            return 0.0
        odds = [(1 + 2 * eps) ** wins * (1 - 2 * eps) ** losses for wins, losses in record]
        options = []
        for i, (wins, losses) in enumerate(record):
            right, others = odds[i] / sum(odds), record[:i] + record[i + 1 :]
            won, lost = (tuple(sorted((*others, new))) for new in ((wins + 1, losses), (wins, losses + 1)))
            win = 1 / 2 + eps * right
            options.append(
                eps * (1 - right) + win * to_come(won, left - 1) + (1 - win) * to_come(lost, left - 1)
            )
        return min(options)

    return to_come(((0, 0),) * int(M), int(K))


divergence = Lemma(
    "coin-divergence",
    -log(1 - 4 * edge**2) / 2 <= 4 * edge**2,
    title="The divergence from a fair coin to one with edge eps is at most 4 eps^2",
    source=SOURCE,
    part_of="minimax-lower-bound",
    role="guarantee",
    prove=True,
    wrong=Wrong("2 in place of 4", statement=-log(1 - 4 * edge**2) / 2 <= 2 * edge**2),
)

lower_bound = Lemma(
    "minimax-lower-bound",
    (1 - 1 / M) ** 2 * sqrt(M * K) / (4 * sqrt(2)) <= least_regret,
    title="Every algorithm has regret of order g sqrt(MK) on one of the M instances",
    source=SOURCE,
    role="guarantee",
    rests_on=[divergence],
    effort=0.1,  # each point is a backward induction
    wrong=Wrong(
        "twice the bound, as if nothing could be learnt",
        statement=(1 - 1 / M) ** 2 * sqrt(M * K / 8) <= least_regret,
    ),
)
