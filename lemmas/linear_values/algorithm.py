"""The equations that define Algorithm 2. A numerical solver may miss each by eta."""

from functools import partial

from verify import Lemma, Max, Wrong, max_over, sqrt
from verify.quantities import Q_hat, V_hat, played
from verify.quantities.linear_rivals import rival_value
from verify.quantities.linear_values import (
    Q_w,
    V_theta,
    eta,
    inner,
    linear_values,
    past_residual,
    promise,
    reachable,
    tau,
    theta,
    w,
)

from . import rounds
from .concentration import feasible

step = partial(Lemma, source="Chapter 3, Algorithm 2", over=rounds, part_of="linear-values-optimism")


def planted(why: str, name: str) -> Wrong:
    return Wrong(why, algorithm=f"optimistic-linear/{name}")


state_values = step(
    "program-state-values",
    abs(V_hat - V_theta) <= eta,
    title="The agent's V is theta.phi(s)",
    where=reachable > 0,
    wrong=Wrong("w.phi(s, a) for any action", statement=abs(V_hat - Q_w) <= eta),
)

action_values = step(
    "program-action-values",
    abs(Q_hat - Q_w) <= eta,
    title="The agent's Q is w.phi(s, a)",
    where=reachable > 0,
    wrong=Wrong("theta.phi(s) for any action", statement=abs(Q_hat - V_theta) <= eta),
)

longer = Max(sqrt(inner(w, w)), sqrt(inner(theta, theta)))

norms = step(
    "program-norms",
    longer <= 1 + eta,
    title="w and theta lie in the unit ball",
    wrong=Wrong("a ball that is 1% smaller", statement=longer <= 0.99 + eta),
)

consistency = step(
    "program-consistency",
    abs(V_theta - max_over(Q_w, "action")) <= eta,
    title="In every state, theta.phi(s) is the largest w.phi(s, a)",
    wrong=planted("only the convex relaxation", "RelaxationOnly"),
)

greedy = step(
    "program-greedy",
    max_over(Q_w, "action") <= played(Q_w) + eta,
    title="The policy is greedy for w",
    where=reachable > 0,
    wrong=planted("the policy of the round before", "StalePolicy"),
)

constraint = step(
    "program-constraint",
    past_residual <= tau + eta,
    title="At each stage, the mean residuals on the data of the earlier rounds have a norm of at most tau",
    assumes=[linear_values],
    given=[feasible],
    note="The square is that of the mean, and there is one constraint for each stage.",
    wrong=Wrong("a radius that is 20% larger", algorithm="optimistic-linear:threshold_scale=1.2"),
)

maximal = step(
    "program-maximal",
    rival_value <= promise + eta,
    title="No feasible (w, theta) has a larger value at the start",
    note="The checker searches on its own: all greedy patterns if there are at most 16, and else two.",
    wrong=Wrong("half the radius", algorithm="optimistic-linear:threshold_scale=0.5"),
)
