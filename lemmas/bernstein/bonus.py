"""What the proof needs of a bonus: that it is large enough for optimism, and small enough for the regret."""

from functools import partial

from verify import Lemma, Max, Min, Wrong, define, max_over, running_max, select, sqrt
from verify.quantities import N, V_star, played, value_cap, variance_hat

from . import PAPER, runs
from .algorithm import formula
from .declared import growth, in_variances
from .notation import B, b, cap, needed, x

step = partial(Lemma, source=f"{PAPER}, the bonus", over=runs, rests_on=[formula])

high_cap = step(
    "bern-cap-large",
    V_star <= value_cap,
    title="The cap cuts off no optimal value",
    part_of="bern-optimism",
    rests_on=(),
    wrong=Wrong("half the cap", statement=V_star <= value_cap / 2),
)

large = step(
    "bern-bonus-large",
    needed <= b,
    title="The bonus is at least the empirical Bernstein radius at V_hat, in one of its two monotone forms",
    part_of="bern-optimism",
    layer="enough",
    where=N >= 1,
    given=[high_cap],
    wrong=Wrong("99% of the built-in's bonus", algorithm="bernstein:bonus_scale=0.99"),
)

# The bound on regret holds for any bonus, with the least constant c that has kept it below c times this rate.
rate = sqrt(2 * x * variance_hat) + 5 * B * x + sqrt(x / 2)
multiple = played(select(N >= 1, Min(cap, b) / rate, 0))
c = define("c", Max(1, running_max(max_over(multiple, "stage", "state"))))

small = step(
    "bern-bonus-small",
    growth <= 0,
    title="The bonus shrinks as 1 / sqrt(N), and its leading term grows with H only through the variance",
    part_of="bern-regret",
    layer="not too much",
    assumes=[in_variances],
    note="The formula is read at N = H^10 as H grows. Otherwise c would hide a power of N or of H.",
    wrong=Wrong("a Hoeffding bonus", algorithm="bernstein/HoeffdingRate"),
)
