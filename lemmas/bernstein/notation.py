"""The terms of the proof. A table has an entry for each cell, as it stands before the episode."""

from verify import Max, Min, define, log, max_over, next_stage, sqrt, sum_stages
from verify.quantities import (
    H,
    K,
    L,
    N,
    P,
    S,
    V_hat,
    V_star,
    empirical,
    empirical_variance,
    expect,
    h,
    own_bonus,
    r_hat,
    value_cap,
    variance,
    variance_hat,
)
from verify.quantities.rewards import learned
from verify.quantities.tabular import pooling
from verify.typing import Term

b, cap = own_bonus, value_cap
R_star = define("R_star", H - h - 1, "R^*_h")  # the next V* lies in [0, R_star]
R = define("R", Max(R_star, next_stage(cap)), "R_h")  # and the next V_hat in [0, R]
B = define("B", Max(1, max_over(Max(R, cap - 1), "stage")))  # H - 1, with the printed cap

LS = define("LS", L + (S - 1) * log(pooling * K + 1), "L_S")
N1 = define("N1", Max(N, 1), "N^+")
x = define("x", L / N1)
z = define("z", LS / N1)

G = define("G", V_hat - V_star)


def sd(f: Term) -> Term:
    return sqrt(variance(f))


def sd_hat(f: Term) -> Term:
    return sqrt(empirical_variance(f))


def error(f: Term) -> Term:
    """By how much the empirical mean of `f` exceeds the true one."""
    return empirical(f) - P(f)


def E(cost: Term) -> Term:
    """The exact mean of the sum of `cost` over an episode, under that episode's policy."""
    return sum_stages(expect(cost))


# Two forms of the empirical Bernstein radius at V_hat. Without its floor, it needs a larger second term.
floored = Max(sqrt(2 * x * variance_hat), 2 * R * x) + 3 * R * x
summed = sqrt(2 * x * variance_hat) + 3.5 * R * x

# Two radii for a mean reward, which an agent that is told the rewards does not need.
hoeffding = learned * sqrt(x / 2)
reward_radius = define("reward_radius", Min(hoeffding, sqrt(2 * r_hat * x) + 2 * x), r"\mathrm{rad}_r")

needed = Min(cap, Min(floored, summed) + reward_radius)  # of a bonus, for optimism
