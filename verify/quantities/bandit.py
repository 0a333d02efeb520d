"""The quantities of a bandit: an MDP with one state and one stage, with rewards in [0, 1] of mean r."""

from types import SimpleNamespace

import numpy as np

from verify.base.arrays import Floats, Ints
from verify.claims.functions import log, select, sqrt
from verify.claims.quantity import define, quantity
from verify.quantities import room
from verify.quantities.common import A, K, delta
from verify.quantities.counts import N


@quantity(r"\sum r", "episode stage state action")
def earned(A: int, actions: Ints, rewards: Floats, memory: SimpleNamespace) -> Floats:
    """What each arm has paid before this round."""
    sums = np.zeros((len(actions) + 1, A))
    sums[0] = getattr(memory, "last", 0.0)
    sums[np.arange(1, len(sums)), actions[:, 0]] = rewards[:, 0]
    memory.last = np.cumsum(sums, axis=0, out=sums)[-1]
    return sums[:-1, None, None]


worst_gap = room.worst_gap  # here, the regret of one pull of the worst arm
ell = define("ell", log(2 * K * A / delta), r"\ell")
mu_hat = define("mu_hat", earned / N, r"\hat{\mu}")
radius = define("radius", sqrt(2 * ell / N), r"\mathrm{rad}")  # infinite before the first pull
index = define("index", select(N >= 1, mu_hat + radius, np.inf), r"\mathrm{UCB}")
