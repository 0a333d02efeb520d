"""Instances with linear Q* and V*, and the check of Chapter 3's assumptions."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings

from verify.base.errors import InputError
from verify.episodic.mdp import MDP
from verify.instances import load
from verify.instances.linear_values import specs
from verify.measures.linear_values import optimal_parameters, transition_rank, unmet_assumption


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(specs())
def test_drawn_instances_meet_the_assumptions(spec):
    assert unmet_assumption(load(spec)) is None


@pytest.mark.parametrize("seed", range(5))
def test_typed_values_are_linear_though_the_transitions_are_not(seed):
    instance = load("typed:d=3,A=2,H=4,width=5", seed=seed)
    mdp = instance.mdp
    w, theta = np.split(optimal_parameters(mdp, instance.features, instance.state_features), 2)
    states = np.arange(mdp.S - 1)
    stages = (states + 4) // 5
    assert instance.features[states] @ w == pytest.approx(mdp.Q_star[stages, states])
    assert instance.state_features[states] @ theta == pytest.approx(mdp.V_star[stages, states])
    assert mdp.P.sum(axis=3) == pytest.approx(1) and mdp.P.min() >= 0 and mdp.r.min() >= 0
    assert transition_rank(mdp) == 5


@pytest.mark.parametrize(
    ("spec", "witness"),
    [
        ("valued-terminal", "terminal state 1"),
        ("short-feature", "|w*| is 5"),
        ("stageless", "Q* is not linear"),
        ("random", "lacks features"),
    ],
)
def test_each_counterexample_is_named(spec, witness):
    assert witness in unmet_assumption(load(spec))


def test_each_other_assumption_is_checked():
    good = load("typed")
    phi, phi_state = good.features, good.state_features
    P = np.array([[0, 0.1, 0.9], [0, 0, 1], [0, 0, 1]])[:, None]
    lucky = MDP.from_dense(P, np.tile([[0.2], [1.0], [0.0]], (2, 1, 1)))
    values = np.array([[0.3], [1.0], [0.0]])
    broken = {
        "V* is not linear": replace(good, state_features=np.roll(phi_state, 1, axis=0)),
        "|phi(s)| is 2": replace(good, state_features=2 * phi_state),
        "|phi(s, a)| is 2": replace(good, features=2 * phi),
        "|theta*|": replace(good, state_features=phi_state / 9),
        "NaN": replace(good, features=phi * np.nan),
        "shapes": replace(good, features=phi[1:]),
        "can earn 1.2": replace(good, mdp=lucky, features=values[:, None], state_features=values),
    }
    for witness, instance in broken.items():
        assert witness in unmet_assumption(instance)


@pytest.mark.parametrize("spec", ["typed:d=0", "typed:width=100000", "toss:p=2", "line:H=30,loss=0.1"])
def test_bad_settings_are_explained(spec):
    with pytest.raises(InputError):
        load(spec)
