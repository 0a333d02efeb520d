"""What every optimistic algorithm does with the Q that it shows, wherever it clips."""

from functools import partial

from verify import Lemma, Max, Min, Runs, Wrong, max_over
from verify.quantities import H, Q_hat, V_hat, h, played

step = partial(Lemma, source="Lecture 11, Algorithm 1", over=Runs("optimistic"), part_of="optimism")
best_Q = max_over(Q_hat, "action")
capped = Min(max_over(V_hat, "state"), best_Q)

acts_on_Q = step(
    "acts-on-q",
    Min(H - h, played(Q_hat)) == Min(H - h, best_Q),
    title="The policy takes an action with the largest Q, where all above the stages that remain are tied",
    wrong=Wrong("the cap on one side only", statement=played(Q_hat) == Min(H - h, best_Q)),
)

value_from_Q = step(
    "value-from-q",
    Max(0, V_hat) == Max(0, capped),
    title="V is the largest Q, or a cap that the states of its stage share",
    wrong=Wrong("no cap", statement=V_hat == best_Q),
)
