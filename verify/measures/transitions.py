"""The non-zero transitions of one stage, as the measures walk them."""

import numpy as np

from verify.base.arrays import Array, Floats, Ints
from verify.episodic.mdp import MDP


def entries(mdp: MDP, h: int) -> tuple[Ints, Array, Floats]:
    """The cell s * A + a, the next state and the probability of each possible move at stage h."""
    bounds, targets, probabilities, stride = mdp.rows
    edges = bounds[h * stride : h * stride + mdp.S * mdp.A + 1]
    cells = np.repeat(np.arange(mdp.S * mdp.A), np.diff(edges))
    return cells, targets[edges[0] : edges[-1]], probabilities[edges[0] : edges[-1]]
