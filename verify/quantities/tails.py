"""Exact failure probabilities on small cases."""

from itertools import product

import numpy as np

from verify.base.arrays import Array


def crossing(p: float, above: Array, below: Array | None = None) -> float:
    """The probability that the mean of n coin flips, for some n, is more than `above[n - 1]` over their bias
    `p` or more than `below[n - 1]` under it.
    """
    alive, crossed = np.ones(1), 0.0
    for n in range(1, len(above) + 1):
        alive = np.convolve(alive, [1 - p, p])
        excess = np.arange(n + 1) / n - p
        out = (excess > above[n - 1]) | (-excess > (np.inf if below is None else below[n - 1]))
        crossed += alive[out].sum()
        alive[out] = 0
    return float(crossed)


def l1_tail(p: Array, n: int, radius: float) -> float:
    """The probability that the frequencies of n draws from `p` are further than `radius` from it."""
    from scipy.special import gammaln, xlogy

    heads = np.array(list(product(range(n + 1), repeat=len(p) - 1)))
    counts = np.column_stack([heads, n - heads.sum(axis=1)])
    counts = counts[(counts[:, -1] >= 0) & (np.abs(counts / n - p).sum(axis=1) > radius)]
    return float(np.exp(gammaln(n + 1) + (xlogy(counts, p) - gammaln(counts + 1)).sum(axis=1)).sum())
