"""Coverability straight from Definition 5, as a linear program that owes nothing to Lemma 25."""

from itertools import product

import numpy as np

from verify.base.arrays import Floats
from verify.episodic.mdp import Instance
from verify.measures.function_class import Ties


def occupancies(instance: Instance, ties: Ties = "any") -> Floats:
    """`[policy, H, S * A]` for each greedy policy of the class or, with no class, for each policy.

    Their number is exponential in H and S, so this is for small instances.
    """
    mdp, count = instance.mdp, None if ties == "any" else 1
    stages = [
        sorted(
            {rule for f in F for rule in product(*(np.flatnonzero(row == row.max())[:count] for row in f))}
        )
        for F in instance.function_class or np.zeros((mdp.H, 1, mdp.S, mdp.A))
    ]
    policies = np.array(list(product(*stages)))
    cells: Floats = mdp.occupancy(policies)[..., None] * np.eye(mdp.A)[policies]
    return cells.reshape(len(policies), mdp.H, -1)


def coverability_by_program(instance: Instance, ties: Ties = "any") -> float:
    """The least C for which each stage has a distribution mu with d <= C mu for every policy."""
    return max(_least_factor(np.unique(d, axis=0)) for d in occupancies(instance, ties).transpose(1, 0, 2))


def _least_factor(d: Floats) -> float:
    """Maximise t = 1 / C over distributions mu, subject to t d <= mu."""
    from scipy.optimize import linprog

    cells = d.shape[1]
    rows = np.column_stack([d.ravel(), -np.tile(np.eye(cells), (len(d), 1))])
    best = linprog([-1] + [0] * cells, rows, np.zeros(len(rows)), [[0] + [1] * cells], [1])
    return float(-1 / best.fun)  # type: ignore[operator]
