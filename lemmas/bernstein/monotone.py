"""A larger next value may have a smaller variance, and so a smaller bonus. The backup must still not fall.

Values are in units of their range R here.
"""

from functools import partial

from verify import Inputs, Lemma, Max, Min, Wrong, distributions, integer, real, sqrt, sum_over
from verify.typing import Term

from . import PAPER

S = integer(1, 5)
x = real(0, 1)
row = distributions(state=S, symbol=r"\hat{P}")
v = real(0, 1, state=S)
rise = real(0, 1, state=S)
raised = Min(v + rise, 1)

# The worst case: a rare state has a low value, and that value rises.
inputs = Inputs(
    {S: S, x: x, row: row, v: v, rise: rise},
    examples=[
        {S: 2, x: 0.001, row: [0.00199, 0.99801], v: [0, 1], rise: [0.001, 0]},
        {S: 2, x: 0.001, row: [0.0005, 0.9995], v: [0, 1], rise: [1, 0]},
    ],
)
step = partial(Lemma, source=f"{PAPER}, optimism", over=inputs, part_of="bern-optimism", effort=0.2)


def mean(f: Term) -> Term:
    return sum_over(row * f, "state")


def sd(f: Term) -> Term:
    return sqrt(mean((f - mean(f)) ** 2))


def backup(f: Term, floor: float) -> Term:
    return mean(f) + Max(sqrt(2 * x) * sd(f), floor * x)


monotone = step(
    "bern-monotone",
    backup(v, floor=2) <= backup(raised, floor=2),
    title="With the floor 2 R x under the variance term, the backup rises with every next value",
    note="Above the floor, the slope of the variance term in v(s') is at least -P_hat(s').",
    wrong=Wrong("a floor of 1.99 R x", statement=backup(v, floor=1.99) <= backup(raised, floor=1.99)),
)

nearly_monotone = step(
    "bern-nearly-monotone",
    backup(v, floor=0) <= backup(raised, floor=0) + x / 2,
    title="With no floor, the backup falls by at most R x / 2",
    note="The variance of the rise is at most R times its mean.",
    wrong=Wrong("0.499 R x", statement=backup(v, floor=0) <= backup(raised, floor=0) + 0.499 * x),
)
