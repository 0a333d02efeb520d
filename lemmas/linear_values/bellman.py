"""Definition 3.1, the Bellman identities (3.1) to (3.3), and the linear form (3.5) of the residual."""

from functools import partial

from verify import Lemma, Runs, Wrong, define, max_over, sum_over
from verify.quantities import P, Q_star, V_star, expect, occupancy, r
from verify.quantities.linear_values import (
    Q_w,
    V_theta,
    W,
    W_star,
    X,
    inner,
    linear_values,
    phi_cell,
    phi_state,
    reachable,
    theta_star,
    w_star,
)

from . import rounds

result = partial(Lemma, over=rounds, role="guarantee")
step = partial(result, part_of="linear-residual")
FIT = 10**4  # (w*, theta*) is fitted, and accepted when it errs by at most 1e-9

realisable = step(
    "linear-values",
    [Q_star == inner(w_star, phi_cell), V_star == inner(theta_star, phi_state)],
    title="One (w*, theta*) gives Q* and V* wherever an episode can be",
    source="Chapter 3, Definition 3.1",
    where=reachable > 0,
    assumes=[linear_values],
    scale=FIT,
    note="States must carry their stage, or one parameter cannot serve all stages.",
    wrong=Wrong(
        "a state without its stage", assumes=(), over=Runs("optimistic-linear", mdp="stageless", episodes=1)
    ),
)

bellman = step(
    "bellman-equation",
    Q_star == r + P(max_over(Q_star, "action")),
    title="Q* is the reward plus the mean of V* at the next state",
    source="Chapter 3, Equation 3.1",
    wrong=Wrong("V* at the same state", statement=Q_star == r + V_star),
)

true_residual = Q_star - r - P(V_star)

zero_residual = step(
    "bellman-residual",
    true_residual == 0,
    title="So the residual of (Q*, V*) has mean 0 in each cell",
    source="Chapter 3, Equation 3.2",
    rests_on=[bellman],
    wrong=Wrong("V* in place of Q*", statement=V_star - r - P(V_star) == 0),
)

distribution = step(
    "trajectory-distribution",
    sum_over(occupancy * reachable, "state") == 1,
    title="At each stage a policy gives a distribution over the reachable states",
    source="Chapter 3, Definition 3.3",
    scale=FIT,
    wrong=Wrong("all its mass on one state", statement=max_over(occupancy, "state") == 1),
)

mean_residual = step(
    "bellman-residual-on-policy",
    expect(true_residual) == 0,
    title="And so it has mean 0 under any policy",
    source="Chapter 3, Equation 3.3",
    rests_on=[zero_residual, distribution],
    wrong=Wrong("V* in place of Q*", statement=expect(V_star - r - P(V_star)) == 0),
)

residual = define("residual", expect(Q_w - r - P(V_theta)), r"\mathcal{E}_h")
linear_form = inner(W - W_star, X)

without_rewards = step(
    "residual-without-rewards",
    residual == expect(Q_w - P(V_theta) - Q_star + P(V_star)),
    title="In a candidate's mean residual, Q* - V* can stand for the reward",
    source="Chapter 3, Equation 3.4",
    rests_on=[mean_residual],
    wrong=Wrong("V* in place of Q*", statement=residual == expect(Q_w - P(V_theta) - V_star + P(V_star))),
)

linear_residual = result(
    "linear-residual",
    residual == linear_form,
    title="A candidate's mean Bellman residual is the inner product of W - W* with X",
    source="Chapter 3, Equation 3.5",
    assumes=[linear_values],
    scale=FIT,
    rests_on=[realisable, without_rewards],
    wrong=Wrong("without W*", statement=residual == inner(W, X)),
)
