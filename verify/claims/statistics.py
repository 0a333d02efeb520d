"""Exact tests of a failure probability."""

import math

FALSE_ALARM = 1e-6  # the chance that a whole run wrongly rejects any true lemma


def tail(failures: int, runs: int, p: float) -> float:
    """P(at least `failures` of `runs` independent runs fail), where the mean failure probability is `p`.

    The binomial tail is exact for equal probabilities. It bounds that of unequal ones from one above the mean
    on (Hoeffding, 1956, Theorem 4); below that, Markov's inequality does.
    """
    if failures == 0:
        return 1.0
    if failures < runs * p + 1:
        return min(1.0, runs * p / failures)
    if failures == runs:
        return p**runs
    from scipy.special import bdtrc

    return float(bdtrc(failures - 1, runs, p))


def upper_bound(failures: int, runs: int) -> float:
    """The one-sided 95% Clopper-Pearson bound on the failure rate."""
    if failures == runs:
        return 1.0
    if failures == 0:
        return -math.expm1(math.log(0.05) / runs)
    from scipy.special import betaincinv

    return float(betaincinv(failures + 1, runs - failures, 0.95))


def runs_to_reject(p: float, level: float) -> float:
    """The fewest runs that would reject `p` at `level` if all of them failed."""
    return 1 if p <= level else math.inf if p >= 1 else math.ceil(math.log(level) / math.log(p))
