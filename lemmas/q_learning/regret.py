"""Theorem 1: unroll the recursion over the stages, and count the visits."""

from functools import partial

from verify import (
    Inputs,
    Lemma,
    Wrong,
    define,
    e,
    index,
    indicator,
    integer,
    log,
    select,
    sqrt,
    sum_over,
    sum_stages,
)
from verify.quantities import A, H, K, L, S, delta, h, regret
from verify.quantities.layers import cap_at_most
from verify.quantities.rewards import learned

from . import PAPER, runs
from .algorithm import value_backup
from .bonus import large, small
from .notation import B, beta, c, cap, kappa, q, rho, t, total
from .optimism import noise
from .stages import U, g, n, stage_recursion, zeta
from .step_sizes import roots, squares

result = partial(Lemma, source=f"{PAPER}, Theorem 1", over=runs)
step = partial(result, part_of="ql-regret")

M = define("M", sum_stages(total(zeta)), "M_k")
most_lost = n * H * (H + 1) / 2  # the action at stage h loses at most H - h

gap_identity = step(
    "ql-gap-identity",
    regret - M == sum_stages(total(g)),
    title="The regret, less a martingale, is what the actions along the trajectories lost",
    role="guarantee",
    wrong=Wrong("without the martingale", statement=regret == sum_stages(total(g))),
)

unrolled = sum_stages(q**h * U)

regret_any = step(
    "ql-regret-any",
    regret - M <= unrolled,
    title="For any bonus that is large enough, that is at most the widths, compounded over the stages",
    trivial=most_lost,
    given=[noise, large, value_backup],
    rests_on=[gap_identity, stage_recursion],
    wrong=Wrong("99% of it", statement=regret - M <= 0.99 * unrolled),
)

inverse_roots = total(select(t >= 1, 1 / sqrt(t), 0))

counting = step(
    "ql-counting",
    [inverse_roots <= 2 * sqrt(S * A * n), total(indicator(t == 0)) <= S * A],
    title="At each stage the inverse roots of the counts sum to little, and few visits are first ones",
    role="guarantee",
    trivial=n,
    wrong=Wrong("1.99 in place of 2", statement=inverse_roots <= 1.99 * sqrt(S * A * n)),
)

j = index(H, "stage")

unrolling = step(
    "ql-unrolling",
    [kappa * (q**H - 1) <= e - 1, sum_over(q ** (j - 1)) == H * (q**H - 1)],
    title="Compounding over H stages costs a factor e - 1, with kappa thrown in",
    over=Inputs({H: integer(1, 300), j: j}),
    wrong=Wrong("1.716 for e - 1", statement=kappa * (q**H - 1) <= 1.716),
)

by_beta = H * (q**H - 1) * (S * A * H + 2 * (beta + (H - 1 + learned) * sqrt(rho * L / 2)) * sqrt(S * A * n))

regret_beta = step(
    "ql-regret-beta",
    regret - M <= by_beta,
    title="The bound for a bonus that shrinks, with the radius kept apart from it",
    trivial=most_lost,
    assumes=[cap_at_most(H)],
    given=[noise, large, value_backup, small],
    rests_on=[regret_any, squares, counting, unrolling],
    wrong=Wrong("a quarter of it", statement=regret - M <= by_beta / 4),
)

bound = 4 * (e - 1) * c * sqrt(H**5 * S * A * n * L) + (e - 1) * H**2 * S * A

ql_regret = result(
    "ql-regret",
    regret - M <= bound,
    title="Q-learning's regret, less a martingale, is at most 6.88 c sqrt(H^5 SAKL) + 1.72 H^2 SA",
    trivial=most_lost,
    assumes=[cap_at_most(H)],
    given=[noise, large, value_backup, small],
    rests_on=[regret_any, roots, counting, unrolling],
    waterfall=[
        ("measured regret", regret),
        ("the martingale", regret - M),
        ("optimism, the noise and unrolling", unrolled),
        ("the radius, raised to the bonus", sum_stages(q**h * total(select(t == 0, cap, 2 * B)))),
        ("Lemma 4.1", sum_stages(q**h * total(select(t == 0, cap, 2 * beta / sqrt(t))))),
        ("counting", bound),
    ],
    noise_steps=["the martingale"],
    wrong=Wrong("a tenth of it", statement=regret - M <= bound / 10),
)

deviation = sqrt(K * H**3 * log(1 / delta) / 6)

martingale = step(
    "ql-martingale",
    M <= deviation,
    title="By the maximal form of Azuma's inequality the martingale stays small, for any agent",
    role="guarantee",
    trivial=n * H * (H - 1) / 2,
    fails_at_most=delta,
    wrong=Wrong("without K and the logarithm", statement=M <= sqrt(H**3 / 6)),
)

regret_whole = step(
    "ql-regret-whole",
    regret <= bound + deviation,
    title="With probability 1 - 2 delta, the regret itself is at most the sum of the two bounds",
    trivial=n * H,
    assumes=[cap_at_most(H)],
    given=[noise, large, value_backup, small, martingale],
    rests_on=[ql_regret],
    wrong=Wrong("a twelfth of it", statement=regret <= (bound + deviation) / 12),
)
