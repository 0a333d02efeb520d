"""What the proofs take for granted about the true values."""

from verify import Lemma, Wrong, chain
from verify.quantities import H, P, Q_star, V_pi, V_star, h, r, visited

from . import ucbvi_runs

bellman_optimality = Lemma(
    "bellman-optimality",
    visited(Q_star) == visited(r + P(V_star)),
    title="The optimal values meet the Bellman equation",
    source="Lecture 11, Setup",
    over=ucbvi_runs,
    role="guarantee",
    part_of="optimism",
    wrong=Wrong("the value of the policy in place of V*", statement=visited(Q_star) == visited(r + P(V_pi))),
)

value_range = Lemma(
    "value-range",
    [chain(visited(V_pi), visited(V_star), H - h), 0 <= visited(V_pi)],
    title="No policy beats the optimal values, and these are at most the stages that remain",
    source="Lecture 11, Setup",
    over=ucbvi_runs,
    role="guarantee",
    part_of="optimism",
    wrong=Wrong("one stage too few", statement=chain(visited(V_pi), visited(V_star), H - h - 1)),
)
