"""The regret on which these agents are gated."""

from verify import Lemma, Runs, Wrong, sum_over
from verify.quantities import P, Q_star, V_pi, V_star, action_probability

loss = V_star - V_pi
action_gap = V_star - Q_star

regret_from_gaps = Lemma(
    "regret-from-gaps",
    loss == sum_over(action_probability * (action_gap + P(loss)), "action"),
    title="A policy loses the mean gap of its actions, and what it goes on to lose after them",
    source="Kakade and Langford 2002, the performance difference lemma",
    over=Runs("any"),
    note="Every policy meets it, however badly it explores. It checks the regret that the gate compares.",
    wrong=Wrong(
        "without the later stages", statement=loss == sum_over(action_probability * action_gap, "action")
    ),
)
