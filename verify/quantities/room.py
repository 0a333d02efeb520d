"""The room that an instance leaves for an error or a loss. Where there is none, no bound on one can fail."""

import numpy as np

from verify.base.arrays import Floats, Ints
from verify.claims.functions import previous, running_max, running_sum
from verify.claims.quantity import quantity
from verify.claims.terms import Term
from verify.episodic.mdp import MDP
from verify.quantities.cells import visited


def _entries(mdp: MDP, h: int) -> tuple[slice, Ints]:
    """Where the transitions of stage h lie, and where among them each of its rows starts."""
    edges = mdp.rows.bounds[h * mdp.rows.stride :][: mdp.S * mdp.A + 1]
    return slice(edges[0], edges[-1]), edges[:-1] - edges[0]


@quantity(r"\mathrm{TV}_{\max}", "stage state action")
def farthest(mdp: MDP) -> Floats:
    """The most by which an empirical row can differ from the true one, in total variation.

    That is 1 less the least positive probability of the row, and so 0 where the next state is certain.
    """
    least = np.empty_like(mdp.r)
    for h in range(mdp.H):
        entries, starts = _entries(mdp, h)
        least[h].flat = np.minimum.reduceat(mdp.rows.probabilities[entries], starts)
    return 1 - least


@quantity(r"\max_{s'} |V^*(s') - P V^*|", "stage state action")
def value_swing(mdp: MDP) -> Floats:
    """How far the optimal value of a possible next state can be from its mean."""
    swing = np.zeros_like(mdp.r)
    for h in range(mdp.H - 1):
        entries, starts = _entries(mdp, h)
        V = mdp.V_star[h + 1]
        possible, mean = V[mdp.rows.targets[entries]], mdp.mean_next(h, V).ravel()
        low, high = np.minimum.reduceat(possible, starts), np.maximum.reduceat(possible, starts)
        swing[h].flat = np.maximum(high - mean, mean - low)
    return swing


@quantity(r"\Delta_{\max}")
def worst_gap(mdp: MDP) -> float:
    """The regret of one episode of the worst policy, from the start state where it loses most."""
    V = np.zeros(mdp.S)
    for h in reversed(range(mdp.H)):
        V = (mdp.r[h] + mdp.mean_next(h, V)).min(axis=1)
    return float((mdp.V_star[0] - V)[mdp.initial > 0].max())


def has_moved(martingale: Term) -> Term:
    """Whether it has left 0 by more than rounding, which it never does where chance has no hold on it."""
    return running_max(abs(martingale)) > 1e-6


def has_met(room: Term) -> Term:
    """Whether earlier episodes took a step at this stage in which `room` was more than rounding."""
    return previous(running_sum(visited(room))) > 1e-6
