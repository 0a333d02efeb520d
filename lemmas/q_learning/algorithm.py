"""Algorithm 1: the equations that define Q-learning, with the agent's own bonus and cap.

The proof leaves free the ties, also among actions that reach the cap, and whether the Q on which the agent
acts is capped. The Q that it updates is not.
"""

from functools import partial

import numpy as np

from verify import Lemma, Min, Runs, Wrong, indicator, max_over, select
from verify.quantities import (
    H,
    Q_hat,
    V_hat,
    bonus,
    declared_bonus,
    h,
    k,
    own_bonus,
    played,
    value_cap,
    visited,
)
from verify.quantities.layers import as_clipped, has_formula

from . import PAPER, runs
from .notation import backup, cap, drift, t

step = partial(Lemma, source=f"{PAPER}, Algorithm 1", over=runs, part_of="ql-optimism")
structure = partial(step, layer="structure")
best_Q = max_over(Q_hat, "action")

bonus_formula = step(
    "ql-bonus",
    bonus == declared_bonus,
    title="The bonus is the declared one",
    layer="formula",
    over=[runs, Runs("q-learning", mdp="random:S=2,A=2,H=2", algorithm="q-learning/Anytime", episodes=200)],
    assumes=[has_formula],
    note="The paper names no constant, so any other bonus is held only to the two bounds on its average.",
    wrong=Wrong("a bonus that is 1% above its formula", algorithm="q-learning/AboveItsFormula"),
)

start = structure(
    "ql-start",
    Min(H - h, value_cap) <= Q_hat,
    title="Until its first visit, a cell is worth at least the stages that remain",
    where=t == 0,
    wrong=Wrong("a start that is 1% short", algorithm="q-learning/LowStart"),
)

update = structure(
    "ql-update",
    Q_hat == as_clipped(backup),
    title="A visit moves Q towards its target by the step size (H + 1) / (H + t), and nothing else moves it",
    where=t >= 1,
    scale=drift,
    wrong=Wrong(
        "stages that are updated backwards, and so read a fresher V", algorithm="q-learning/Backwards"
    ),
)

value = structure(
    "ql-value",
    V_hat == Min(cap, best_Q),
    title="V is the largest Q, under a fixed cap from the stages that remain up to H or the declared one",
    wrong=Wrong("a cap of H + 1", algorithm="q-learning/HighCap"),
)

greedy = structure(
    "ql-greedy",
    Min(cap, played(Q_hat)) == Min(cap, best_Q),
    title="The policy takes an action with the largest Q, or one whose Q reaches the cap",
    wrong=Wrong("the capped value in place of the largest Q", statement=played(Q_hat) == V_hat),
)

value_backup = structure(
    "ql-value-backup",
    [
        Min(cap, max_over(select(t >= 1, backup, H - h), "action")) <= V_hat,
        V_hat <= Min(cap, played(select(t >= 1, backup, np.inf))),
        V_hat <= value_cap,  # an undefined V fails this, and leaves the two above undecided
        indicator(visited(own_bonus) == np.inf) == 0,  # it would stay in Q for ever
    ],
    title="V is the best average of targets made from the agent's own V, and the policy's action attains it",
    note="It needs only the policy and V. An unvisited cell is worth the stages that remain, or more.",
    scale=k / 64,  # the drift of any cell
    stands_for="Q",
    rests_on=[start, update, value, greedy],
    wrong=Wrong("a discount of 0.99", algorithm="q-learning/Discounted"),
)
