"""The sequential test keeps its error rates, however often it is looked at."""

import numpy as np
import pytest
from scipy import stats

from verify.claims import statistics
from verify.claims.statistics import Count


@pytest.mark.parametrize(("failures", "runs"), [(0, 9), (4, 9), (9, 9), (40, 120)])
def test_statistics_match_scipy(failures, runs):
    assert statistics.tail(failures, runs, 0.05) == pytest.approx(stats.binom.sf(failures - 1, runs, 0.05))
    interval = stats.binomtest(failures, runs, alternative="less").proportion_ci(0.95)
    assert statistics.upper_bound(failures, runs) == pytest.approx(interval.high)


def test_the_tail_bounds_runs_with_unequal_probabilities():
    p = np.random.default_rng(0).random(12) ** 3
    for failures in range(13):
        assert stats.poisson_binom.sf(failures - 1, p) <= statistics.tail(failures, 12, p.mean()) + 1e-12


def chance_of_rejection(rate, allowed, level, trials):
    """Exactly, with a look after every trial: the law of the count is followed until it is rejected."""
    alive, rejected = np.ones(1), 0.0
    for n in range(1, trials + 1):
        alive = np.convolve(alive, [1 - rate, rate])
        while Count(len(alive) - 1, n, allowed).p_value <= level:
            rejected, alive = rejected + alive[-1], alive[:-1]
    return rejected


@pytest.mark.parametrize("allowed", [1e-9, 1e-3, 0.05, 0.5, 0.9])
def test_a_tight_claim_is_rejected_less_often_than_once_in_a_million(allowed):
    assert 0 < chance_of_rejection(allowed, allowed, statistics.FALSE_ALARM, 4000) <= statistics.FALSE_ALARM


def test_three_times_the_allowance_is_rejected_within_a_thousand_trials():
    assert chance_of_rejection(0.15, 0.05, 1e-10, 1000) > 0.999


def test_simulated_false_alarms_keep_to_a_level_that_a_repeated_binomial_test_breaks():
    level, alarms, naive = 0.05, 0, 0
    for gaps in np.random.default_rng(0).geometric(0.1, size=(1000, 60)):
        looks = list(enumerate(np.cumsum(gaps).tolist(), 1))  # one at each failure, where it is strongest
        alarms += any(Count(f, n, 0.1).p_value <= level for f, n in looks)
        naive += any(statistics.tail(f, n, 0.1) <= level for f, n in looks)
    assert alarms <= 1000 * level < naive / 2


def test_stopping_early_seldom_clears_twice_the_allowance():
    rng, cleared = np.random.default_rng(0), 0
    for _ in range(2000):
        count = Count(rng.binomial(8, 0.1), 8, 0.05)
        while not count.settled and count.trials < 2048:
            count = Count(count.failures + rng.binomial(count.trials, 0.1), 2 * count.trials, 0.05)
        cleared += count.settled
    assert cleared <= 0.01 * 2000
