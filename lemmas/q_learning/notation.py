"""The terms of the proof. A table has an entry for each cell, as it stands before the episode."""

from verify import Max, Task, define, max_over, quantity, running_max, running_sum, select, sqrt
from verify.quantities import H, L, P, V_hat, V_star, arrived, bonus, h, over_visits, r, visited
from verify.typing import Array, Term

q = define("q", 1 + 1 / H)
kappa = define("kappa", (2 * H + 2) / (2 * H + 1))
rho = define("rho", (H + 1) ** 2 / (2 * H + 1))


def step_size(visit: Term) -> Term:
    return (H + 1) / (H + visit)


t = define("t", over_visits(lambda t: t + 1))  # the visits so far
alpha = define("alpha", step_size(t + 1))  # of the next one


def average(x: Term) -> Term:
    """`x` over a cell's visits, each weighted as Q weights the target of that visit."""
    return over_visits(lambda y: (1 - alpha) * y + alpha * x)


def total(x: Term) -> Term:
    """`x` along the trajectories, summed over the episodes so far, at each stage."""
    return running_sum(visited(x))


@quantity(r"\mathbf 1_{\mathrm{learned}}", nature="count")
def learned(task: Task) -> bool:
    """1 where the rewards are drawn and the agent learns them, and 0 where it is told their means."""
    return task.rewards is None


@quantity(r"\tilde{r}", "episode stage", nature="drawn")
def drawn(rewards: Array) -> Array:
    """The rewards that were drawn for an agent that learns them."""
    return rewards


reward = define("reward", select(learned == 1, drawn, r), "r_h")
G = define("G", V_hat - V_star)

# What Q - Q* is made of: the overestimates at the next stage, the noise and the bonuses.
F = define("F", average(arrived(G)), "F_t")
Z = define("Z", average(reward + arrived(V_star) - r - P(V_star)), "Z_t")
B = define("B", average(bonus), "B_t")

# Each update rounds the agent's Q, of size about H, and Q remembers its last t / H updates. In float32 one
# rounding is a 64th of the tolerance, so this is the `scale` of a statement that unrolls them all.
drift = t / 64

# One target ranges over an interval of this width, and W is the sum of the squared weights.
width = define("width", H - h - 1 + learned, "w_h")
W = define("W", over_visits(lambda y: (1 - alpha) ** 2 * y + alpha**2), "W_t")
radius = define("radius", width * sqrt(W * L / 2), r"\mathrm{rad}_t")

# The proof leaves two choices to the agent: its cap on V, and any large enough constant in its bonus.
cap = define("cap", running_max(max_over(V_hat, "state")), "C_h")
first_bonus = running_max(max_over(visited(select(t == 0, bonus, 0)), "stage"))
c = define("c", Max(1 / 2, first_bonus / sqrt(H**3 * L)))
beta = define("beta", kappa * c * sqrt(H**3 * L))
