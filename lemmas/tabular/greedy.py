"""What every optimistic algorithm does with the Q that it shows, wherever it clips."""

from functools import partial

from verify import Lemma, Max, Min, Runs, Wrong, max_over
from verify.quantities import H, Q_hat, V_hat, h, played

step = partial(Lemma, source="Lecture 11, Algorithm 1", over=Runs("optimistic"), part_of="optimism")
best_Q = max_over(Q_hat, "action")

acts_on_Q = step(
    "acts-on-q",
    Min(H - h, best_Q) <= played(Q_hat),
    title="The policy takes an action with the largest Q, where all above the stages that remain are tied",
    wrong=Wrong(
        "the largest Q of any state", statement=Min(H - h, max_over(best_Q, "state")) <= played(Q_hat)
    ),
)

value_from_Q = step(
    "value-from-q",
    [V_hat <= Max(0, best_Q), Min(max_over(V_hat, "state"), best_Q) <= V_hat],
    title="V is the largest Q, or a cap that the states of its stage share",
    wrong=Wrong("no cap", statement=best_Q <= V_hat),
)
