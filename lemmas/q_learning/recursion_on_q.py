"""Lemma 4.2: the error of Q is an average of the errors at the next stage, of noise and of bonuses."""

from verify import Lemma, Wrong
from verify.quantities import H, Q_hat, Q_star, value_cap

from . import PAPER, runs
from .algorithm import update
from .notation import B, F, Z, drift, t
from .step_sizes import weights

recursion_on_q = Lemma(
    "ql-recursion-on-q",
    Q_hat - Q_star == F + Z + B,
    title="In a visited cell, Q - Q* is the averaged overestimate at the next stage, plus noise and bonus",
    source=f"{PAPER}, Lemma 4.2",
    over=runs,
    where=(t >= 1) & (Q_hat != value_cap) & (Q_hat != H),
    scale=drift,
    rests_on=[update, weights],
    wrong=Wrong(
        "stages that are updated backwards, and so read a fresher V", algorithm="q-learning/Backwards"
    ),
)
