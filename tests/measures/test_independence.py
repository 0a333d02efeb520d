"""eps-independence: the float decision, the rational one, the counter and the extremal sequences."""

import math

import numpy as np
import pytest
from scipy.optimize import minimize

from verify.base.errors import InputError
from verify.measures.independence import (
    IndependentSequence,
    doubling_sequence,
    implicit_bound,
    is_independent,
    is_independent_in_rationals,
    leaning_sequence,
    squared_width,
)


def in_ball(rng, n, d):
    x = rng.normal(size=(n, d))
    return x / np.linalg.norm(x, axis=1, keepdims=True) * rng.uniform(0, 1, (n, 1))


def primal_width(x, earlier, epsilon):
    """Definition 3.5 handed to a general solver. The problem is convex."""
    limits = [lambda rho: 1 - np.sum((earlier @ rho) ** 2) / epsilon**2, lambda rho: 4 - rho @ rho]
    constraints = [{"type": "ineq", "fun": limit} for limit in limits]
    return -minimize(lambda rho: -rho @ x, 0 * x, constraints=constraints, tol=1e-12).fun


def test_the_decision_and_the_width_match_the_definition():
    rng, outcomes = np.random.default_rng(0), []
    for _ in range(60):
        d, epsilon = rng.integers(1, 5), rng.choice([0.1, 0.5, 1.0])
        x, *earlier = in_ball(rng, rng.integers(1, 12), d)
        earlier = np.reshape(earlier, (-1, d))
        width = primal_width(x, earlier, epsilon)
        assert squared_width(x, earlier, epsilon) == pytest.approx(width**2, rel=1e-4)
        assert is_independent(x, earlier, epsilon) == (width > epsilon)
        assert is_independent_in_rationals(x, earlier, epsilon) == (width > epsilon)
        outcomes.append(width > epsilon)
    assert 15 < sum(outcomes) < 45


@pytest.mark.parametrize(
    ("x", "earlier"),
    [([0.25], []), ([0.625], [[0.375], [0.5]]), ([0.5, 0.25], [[0.5, 0.25]]), ([0.0, 0.25], [[1.0, 0.0]])],
)
def test_a_tie_is_dependent_and_the_next_float_is_not(x, earlier):
    assert not is_independent(np.array(x), np.array(earlier), 0.5)
    assert is_independent(np.nextafter(x, 2) * np.sign(x), np.array(earlier), 0.5)


def test_floats_and_rationals_agree_on_both_sides_of_an_inner_tie():
    rng = np.random.default_rng(1)
    for _ in range(15):
        x, *earlier = in_ball(rng, 4, 3)
        earlier, low, high = np.array(earlier), 0.0, 1e3
        while low < (middle := (low + high) / 2) < high:
            low, high = (
                (low, middle) if is_independent_in_rationals(middle * x, earlier, 0.3) else (middle, high)
            )
        assert high * math.sqrt(squared_width(x, earlier, 0.3)) == pytest.approx(0.3, rel=1e-6)
        for step in (0, 1e-12, 1e-7, 1e-5, 1e-2):
            assert not is_independent(low * (1 - step) * x, earlier, 0.3)
            assert is_independent(high * (1 + step) * x, earlier, 0.3)


@pytest.mark.parametrize("scale", [2.0**-600, 2.0**-30, 2.0**500])
def test_the_decision_does_not_depend_on_units(scale):
    stream = in_ball(np.random.default_rng(2), 40, 3)
    kept = IndependentSequence(3, 0.2).extend(stream)
    assert (IndependentSequence(3, 0.2 * scale).extend(stream * scale) == kept).all()


@pytest.mark.parametrize("epsilon", [0.5, 1e-9])
def test_the_counter_matches_a_decision_at_every_step(epsilon):
    rng = np.random.default_rng(3)
    table = np.vstack(
        [in_ball(rng, 20, 3) * rng.choice([1, 1e-8], (20, 1)), np.eye(3), -np.eye(3), np.zeros(3)]
    )
    stream, counter, sequence = table[rng.integers(len(table), size=120)], IndependentSequence(3, epsilon), []
    kept = np.concatenate([counter.extend(block) for block in np.split(stream, [0, 1, 9, 40, 110])])
    for x, flag in zip(stream, kept, strict=True):
        assert flag == is_independent_in_rationals(x, np.reshape(sequence, (-1, 3)), epsilon)
        sequence += [x] * int(flag)
    assert len(sequence) > 3


def test_the_implicit_bound_lies_between_the_built_sequences_and_the_closed_bound():
    for d in (1, 2, 5):
        for epsilon in (1.9, 1.0, 0.1, 0.01):
            closed = 3.902 * d * math.log(1 + 9.866 / epsilon**2)
            assert len(leaning_sequence(d, epsilon)) <= implicit_bound(d, epsilon) <= closed


@pytest.mark.parametrize("epsilon", [1.9, 1.0, 0.5, 0.1, 0.01])
def test_doubling_reaches_the_exact_maximum_on_a_line(epsilon):
    assert len(doubling_sequence(1, epsilon)) == 1 + math.ceil(math.log2(4 / epsilon**2))


@pytest.mark.parametrize(("d", "epsilon", "record"), [(2, 1.0, 11), (3, 0.1, 41), (5, 1.0, 33)])
def test_built_sequences_are_independent_in_rationals(d, epsilon, record):
    short, long = doubling_sequence(d, epsilon), leaning_sequence(d, epsilon)
    assert len(short) < record <= len(long)
    for vectors in (short, long):
        assert np.linalg.norm(vectors, axis=1).max() <= 1
        assert all(is_independent_in_rationals(x, vectors[:k], epsilon) for k, x in enumerate(vectors))


def test_nothing_is_independent_at_the_diameter():
    assert leaning_sequence(3, 2.0).shape == (0, 3)
    assert not is_independent(np.ones(1), np.empty((0, 1)), 2.0)


@pytest.mark.parametrize(("x", "epsilon"), [(1.0, 0.0), (1.0, math.nan), (math.inf, 1.0)])
def test_bad_input_is_explained(x, epsilon):
    with pytest.raises(InputError, match="eps-independence"):
        is_independent(np.array([x]), np.empty((0, 1)), epsilon)
