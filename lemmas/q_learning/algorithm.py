"""Algorithm 1: the equations that define Q-learning."""

from functools import partial

from verify import Lemma, Min, Wrong, chain, max_over, select
from verify.quantities import H, Q_hat, V_hat, arrived, bonus, h, over_visits, played

from . import PAPER, runs
from .notation import alpha, reward, t

step = partial(Lemma, source=f"{PAPER}, Algorithm 1", over=runs, part_of="ql-optimism")
best_Q = max_over(Q_hat, "action")

start = step(
    "ql-start",
    H - h <= Q_hat,
    title="Until its first visit, a cell is worth at least the stages that remain",
    where=t == 0,
    wrong=Wrong("a start that is 1% short", algorithm="q-learning/LowStart"),
)

target = reward + arrived(V_hat) + bonus
updated = select(t == 0, target, (1 - alpha) * Q_hat + alpha * target)

update = step(
    "ql-update",
    Q_hat == over_visits(lambda Q: updated),
    title="A visit moves Q towards its target by the step size (H + 1) / (H + t), and nothing else moves it",
    where=t >= 1,
    wrong=Wrong(
        "stages that are updated backwards, and so read a fresher V", algorithm="q-learning/Backwards"
    ),
)

value = step(
    "ql-value",
    chain(Min(H - h, best_Q), V_hat, Min(H, best_Q)),
    title="V is the largest Q, capped at H or at the stages that remain",
    wrong=Wrong("a cap of H + 1", algorithm="q-learning/HighCap"),
)

greedy = step(
    "ql-greedy",
    played(Q_hat) == best_Q,
    title="The policy takes an action with the largest Q, before any cap",
    wrong=Wrong("the capped value in place of the largest Q", statement=played(Q_hat) == V_hat),
)
