"""A plain, slow counterpart of the eluder dimension, written straight from Lecture 11."""

from itertools import permutations

import numpy as np


def eluder_dimension(means, eps):
    """Definition 3 by trying every order of the measures at every scale."""
    W = np.abs(means)

    def independent(sequence, scale):
        return all(
            ((np.linalg.norm(W[:, list(sequence[:t])], axis=1) <= scale) & (W[:, mu] > scale)).any()
            for t, mu in enumerate(sequence)
        )

    longest = 0
    for scale in np.unique(W[W > eps + 1e-8]) - 1e-8:
        while any(independent(sequence, scale) for sequence in permutations(range(W.shape[1]), longest + 1)):
            longest += 1
    return longest
