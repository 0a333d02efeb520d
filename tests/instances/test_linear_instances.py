"""The linear families, and the test of Definition 2."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings

from verify.base.errors import InputError
from verify.episodic.mdp import MDP, Instance
from verify.instances import linear, load
from verify.measures.linear_model import LinearModel, largest_image, why_not_linear


def brute_force(mu):
    return max(np.linalg.norm(mu @ f) for f in product([-1, 1], repeat=mu.shape[1]))


def assert_linear(instance):
    P, r = instance.mdp.P, instance.mdp.r
    assert P.min() >= 0 and np.allclose(P.sum(axis=-1), 1, rtol=0, atol=1e-14)
    assert r.min() >= 0 and r.max() <= 1
    model = LinearModel(instance.mdp, instance.features)
    assert (model.witness, model.reward_witness) == (None, None)
    assert np.allclose(np.einsum("sad,hdt->hsat", instance.features, model.mu), P, rtol=0, atol=1e-10)


@settings(derandomize=True, max_examples=80, deadline=None)
@given(linear.specs())
def test_drawn_models_are_linear(spec):
    assert_linear(load(spec))


@pytest.mark.parametrize("family", ["simplex", "signed"])
@pytest.mark.parametrize("stationary", [False, True])
def test_large_models_are_certified_exactly(family, stationary):
    instance = load(f"{family}:S=300,A=3,H=3,d=6", stationary=stationary)
    assert_linear(instance)
    assert instance.mdp.stationary == stationary
    assert np.allclose(LinearModel(instance.mdp, instance.features).norm_bounds, np.sqrt(6))


def test_signed_models_have_signed_measures():
    instance = load("signed")
    assert instance.features.min() < 0 and LinearModel(instance.mdp, instance.features).mu.min() < 0


def test_rewards_need_not_be_linear():
    instance = load("simplex:linear_rewards=false")
    assert why_not_linear(instance) is None
    assert "misses the reward of stage" in LinearModel(instance.mdp, instance.features).reward_witness


def test_the_fork_is_linear_and_its_lure_is_worse():
    instance = load("fork")
    assert why_not_linear(instance) is None
    assert instance.mdp.Q_star[0, 0].tolist() == [0.1, 1.0]


@pytest.mark.parametrize("spec", ["simplex:d=0", "signed:d=-1", "fork:lure=2", "one-hot:S=3000,A=2"])
def test_bad_settings_are_refused(spec):
    with pytest.raises(InputError):
        load(spec)


def test_each_condition_has_its_witness():
    good = load("simplex:S=6,A=2,H=2,d=2")
    assert why_not_linear(replace(good, features=None)) == "the model has no features"
    assert "above 1" in why_not_linear(replace(good, features=2 * good.features))
    assert "|mu' f| = 2.82843, above sqrt(d)" in why_not_linear(replace(good, features=good.features / 2))
    P = good.mdp.P.copy()
    P[1, 4, 1] = np.eye(6)[P[1, 4, 1].argmin()]
    bent = Instance(MDP.from_dense(P, good.mdp.r), features=good.features)
    assert "transitions of stage 1, state 4, action 1" in why_not_linear(bent)


def test_single_precision_and_repeated_coordinates_stay_linear():
    good = load("signed:S=30,d=3")
    repeated = np.concatenate([good.features, good.features], axis=2) / np.sqrt(2)
    for features in (good.features, repeated):
        assert why_not_linear(replace(good, features=features.astype(np.float32).astype(float))) is None


@pytest.mark.parametrize("seed", range(5))
def test_the_norm_is_exact_when_small_and_bracketed_when_large(seed):
    mu = np.random.default_rng(seed).normal(size=(3, 9))
    exact = brute_force(mu)
    assert largest_image(mu) == pytest.approx((exact, exact))
    low, high = largest_image(np.tile(mu, 3) / 3)  # the same zonotope, from 27 states
    assert low <= exact * (1 + 1e-12) and exact <= high * (1 + 1e-12) and high < 1.3 * low


def test_an_undecided_norm_is_not_passed_off_as_met():
    instance = load("simplex:S=40,d=3")
    model = LinearModel(instance.mdp, instance.features)
    vars(model)["norm_bounds"] = np.array([[1.7, 1.8]] * 3)
    assert "undecided" in model.witness and "between 1.7 and 1.8" in model.witness
