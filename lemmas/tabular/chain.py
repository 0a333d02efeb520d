"""Lemma 1: on the chain, uniform play waits A^H episodes for a reward."""

import numpy as np

from verify import Lemma, Wrong, integer, quantity
from verify.instances import load

A = integer(2, 5)
H = integer(1, 8)
labels = integer(0, 999, symbol=r"\sigma")  # which action is the correct one in each state
episodes = integer(1, 10_000, symbol="n")


@quantity(r"V^{\mathrm{uniform}}(s_0)")
def success(A: int, H: int, labels: int) -> float:
    """The exact value of uniform play, which is its chance of the one reward."""
    mdp = load(f"chain:H={H},A={A},seed={labels}").mdp
    V = np.zeros(mdp.S)
    for h in reversed(range(H)):
        V = (mdp.r[h] + mdp.mean_next(h, V)).mean(axis=1)
    return float(V[mdp.start])


chain_success = Lemma(
    "chain-success",
    success == (1 / A) ** H,
    title="Uniform play is rewarded on the chain with probability A^-H",
    source="Lecture 11, Lemma 1",
    role="guarantee",
    wrong=Wrong("no choice at the last stage", statement=success == (1 / A) ** (H - 1)),
)

chain_waiting = Lemma(
    "chain-waiting-time",
    1 - (1 - success) ** episodes <= episodes / A**H,
    title="So n episodes see a reward with probability at most n / A^H",
    source="Lecture 11, Lemma 1",
    part_of="chain-success",
    role="guarantee",
    trivial=1,
    scale=episodes,
    rests_on=[chain_success],
    wrong=Wrong("90% of that", statement=1 - (1 - success) ** episodes <= 0.9 * episodes / A**H),
)
