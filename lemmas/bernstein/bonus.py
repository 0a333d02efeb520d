"""What the proof needs of a bonus: that it is large enough for optimism, and small enough for the regret."""

import math
from functools import partial

from verify import (
    Assumption,
    Lemma,
    Max,
    Min,
    Wrong,
    define,
    intermediate,
    max_over,
    quantity,
    running_max,
    select,
    sqrt,
)
from verify.quantities import N, played, variance_hat
from verify.quantities.layers import Declarations, power_of_growth

from . import PAPER, runs
from .algorithm import formula
from .notation import B, b, cap, floored, reward_radius, summed, x

step = partial(Lemma, source=f"{PAPER}, the bonus", over=runs, rests_on=[formula])

large = step(
    "bern-bonus-large",
    Min(cap, Min(floored, summed) + reward_radius) <= b,
    title="The bonus is at least the empirical Bernstein radius at V_hat, in one of its two monotone forms",
    part_of="bern-optimism",
    layer="enough",
    where=N >= 1,
    wrong=Wrong("99% of the built-in's bonus", algorithm="bernstein:bonus_scale=0.99"),
)

# The bound on regret holds for any bonus, with the least constant c that has kept it below c times this rate.
rate = sqrt(2 * x * variance_hat) + 5 * B * x + sqrt(x / 2)
multiple = played(select(N >= 1, Min(cap, b) / rate, 0))
c = define("c", Max(1, running_max(max_over(multiple, "stage", "state"))))


def leading_factor(declarations: Declarations, H: float) -> float | None:
    """sqrt(N) times the bonus, at a variance of 1 and so many visits that only its leading term is left."""
    N = H**10
    far = declarations.bonus_at(H=H, R=H, value_cap=H, h=0, N=N, k=N, K=N, variance_hat=1, r_hat=1, r=1)
    return None if far is None else float(far) * math.sqrt(N)


@intermediate
def reads_more(declarations: Declarations) -> str | None:
    if leading_factor(declarations, 1.0) is None:
        return f"the agent's is {declarations.texts['bonus_formula']}"
    return None


@quantity(r"\gamma", nature="drawn")
def growth(declarations: Declarations) -> float:
    """The power of H by which that factor grows, or 0. It is read at a root of n, so that N stays a float."""
    return 4 * power_of_growth(lambda n: leading_factor(declarations, n ** (1 / 4)))


small = step(
    "bern-bonus-small",
    growth <= 0,
    title="The bonus shrinks as 1 / sqrt(N), and its leading term grows with H only through the variance",
    part_of="bern-regret",
    layer="not too much",
    assumes=[Assumption("a bonus that follows from variance_hat, r_hat, N, k, h and the sizes", reads_more)],
    note="The formula is read at N = H^10 as H grows. Otherwise c would hide a power of N or of H.",
    wrong=Wrong("a Hoeffding bonus", algorithm="bernstein/HoeffdingRate"),
)
