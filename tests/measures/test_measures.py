"""Coverability, eluder dimension and completeness, against their definitions."""

from dataclasses import replace

import numpy as np
import pytest
from references import golf as plain

from verify.base.errors import InputError
from verify.episodic.mdp import MDP, Instance
from verify.instances import classes
from verify.measures import (
    bellman_eluder_dimension,
    completeness,
    coverability,
    distributional_eluder_dimension,
    eluder_dimension,
)
from verify.measures.coverage_program import coverability_by_program, occupancies


def build(family, seed=0, **settings):
    return classes.GENERATORS[family](np.random.default_rng(seed), **settings)


def with_ties(instance):
    return replace(instance, function_class=tuple(np.round(F * 4) / 4 for F in instance.function_class))


def assert_independent(dimension, eps):
    W = dimension.witness
    assert W.shape == (dimension.lower, dimension.lower)
    if dimension.lower:
        assert max(eps, np.linalg.norm(np.tril(W, -1), axis=1).max()) < W.diagonal().min()


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("ties", ["any", "first"])
def test_coverability_of_a_class_is_the_optimum_of_its_linear_program(seed, ties):
    instance = build("complete", seed, S=3, A=2, H=3, n=3 + seed % 2)
    instance = with_ties(instance) if seed % 2 else instance
    found = coverability(instance, ties=ties)
    assert found.exact
    assert found.value == pytest.approx(coverability_by_program(instance, ties), rel=1e-8)
    assert (occupancies(instance, ties) <= found.value * found.mu.reshape(3, -1) + 1e-12).all()


@pytest.mark.parametrize("stationary", [False, True])
def test_coverability_without_a_class_ranges_over_all_policies(stationary):
    instance = Instance(build("complete", 1, S=2, A=2, H=4, stationary=stationary).mdp)
    found = coverability(instance)
    assert found.exact and found.policies == "all policies"
    assert found.value == pytest.approx(coverability_by_program(instance), rel=1e-8)


def test_coverability_of_a_large_deterministic_model_needs_no_search():
    S, A, H = 3000, 2, 40
    target = (np.arange(S)[:, None] + [0, 1]).ravel() % S
    mdp = MDP.from_entries(np.arange(S * A), target, np.ones(S * A), np.zeros((H, S, A)), staged=False)
    found = coverability(Instance(mdp), effort=0)
    assert found.exact and found.value == H * A


@pytest.mark.parametrize("effort", [0, 1e5, 1e7])
@pytest.mark.parametrize("has_class", [False, True])
def test_coverability_falls_back_to_bounds_that_hold(effort, has_class):
    instance = build("complete", 2, S=12, A=3, H=8, n=4)
    instance = instance if has_class else Instance(instance.mdp)
    exact, found = coverability(instance), coverability(instance, effort=effort)
    assert exact.exact and (effort > 1e5 or not found.exact)
    assert found.lower - 1e-12 <= exact.value <= found.upper + 1e-12
    assert (exact.reach <= found.reach + 1e-12).all()


@pytest.mark.parametrize("seed", range(40))
def test_eluder_dimension_matches_a_search_of_all_orders(seed):
    rng = np.random.default_rng(seed)
    means = rng.uniform(-1, 1, rng.integers(1, 6, size=2)) ** 3
    means = np.round(means * 4) / 4 if seed % 2 else means
    found = eluder_dimension(means, 0.25 if seed % 2 else 0.1)
    assert found.exact and found.value == plain.eluder_dimension(means, 0.25 if seed % 2 else 0.1)
    assert_independent(found, 0.1)


def test_one_scale_serves_the_whole_sequence():
    assert eluder_dimension(np.array([[1 / 8, 1 / 4, 1 / 2, 1]]), 0.1).value == 1


def test_the_scale_may_exceed_eps():
    assert eluder_dimension(np.where(np.eye(100), 1, 1 / 100), 1 / 200).value == 100


def test_eluder_dimension_falls_back_to_bounds_that_hold():
    means = np.random.default_rng(0).random((12, 9))
    exact, found = eluder_dimension(means, 0.1), eluder_dimension(means, 0.1, effort=3e5)
    assert exact.exact and not found.exact and "between" in str(found)
    assert 1 <= found.lower <= exact.value <= found.upper
    assert_independent(found, 0.1)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("family", ["policies", "points"])
def test_bellman_eluder_dimension_matches_its_definition(seed, family):
    instance = build("complete", seed, S=2, A=2, H=2, n=3)
    (first, last), mdp = instance.function_class, instance.mdp
    residuals = [[f - mdp.r[0] - mdp.P[0] @ g.max(axis=1) for f in first for g in last], last - mdp.r[1]]
    expected = []
    for h, d in enumerate(occupancies(instance).transpose(1, 0, 2)):
        measures = np.unique(d, axis=0) if family == "policies" else np.eye(4)
        expected.append(plain.eluder_dimension(np.reshape(residuals[h], (-1, 4)) @ measures.T, 0.02))
        assert distributional_eluder_dimension(instance, h, 0.02, family).value == expected[h]
    found = bellman_eluder_dimension(instance, 0.02, family)
    assert found.exact and found.value == max(expected)


@pytest.mark.parametrize("S", [4, 8])
def test_small_coverability_with_a_large_dimension(S):
    instance = build("hadamard", S=S)
    assert coverability(instance).value == pytest.approx(2)
    assert bellman_eluder_dimension(instance, 0.1, "policies", ties="first").value == S
    assert bellman_eluder_dimension(instance, 0.1, "points").lower == S + 1


@pytest.mark.parametrize("A", [4, 16])
@pytest.mark.parametrize("family", ["policies", "points"])
def test_large_coverability_with_a_small_dimension(A, family):
    instance = build("many-arms", A=A)
    assert coverability(instance).value == pytest.approx(A)
    assert bellman_eluder_dimension(instance, 0.01, family).value == 2


def test_an_incomplete_class_has_a_witness():
    found = completeness(build("incomplete"))
    assert not found.complete and found.exact
    assert found.value == pytest.approx(0.4)  # the backup (0.2, 0.01) against the member (0.6, 0.3)
    assert (found.witness.stage, found.witness.member, found.witness.state) == (1, 0, 0)
    assert "the backup of F[2][0] is not in F[1]" in str(found)


def test_a_class_without_the_last_reward_is_incomplete():
    instance = build("decoy")
    found = completeness(replace(instance, function_class=(instance.function_class[0][1:],)))
    assert "the reward is not in F[0]" in str(found)


def test_a_class_stored_in_single_precision_is_still_complete():
    instance = build("complete")
    rounded = tuple(F.astype(np.float32).astype(float) for F in instance.function_class)
    assert completeness(replace(instance, function_class=rounded)).complete


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda i: completeness(Instance(i.mdp)), "no function class"),
        (lambda i: bellman_eluder_dimension(Instance(i.mdp), 0.1), "no function class"),
        (lambda i: bellman_eluder_dimension(i, 0.0), "positive"),
        (lambda i: bellman_eluder_dimension(i, 0.1, "pairs"), "'policies' or 'points'"),
        (lambda i: distributional_eluder_dimension(i, 2, 0.1), "from 0 to 1"),
        (lambda i: coverability(i, ties="last"), "'any' or 'first'"),
        (lambda i: eluder_dimension([[np.nan]], 0.1), "finite"),
    ],
)
def test_bad_input_is_explained(call, message):
    with pytest.raises(InputError, match=message):
        call(build("coin"))
