"""The instances of GOLF meet the assumptions that they are meant to."""

import numpy as np
import pytest
from hypothesis import given, settings

from verify.base.errors import InputError
from verify.instances import classes, load
from verify.measures import completeness


def assert_meets_assumptions(instance):
    assert completeness(instance).value < 1e-12
    assert classes.largest_return(instance.mdp) <= 1 + 1e-12
    assert all(F.min() >= 0 and F.max() <= 1 for F in instance.function_class)


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(classes.specs())
def test_generated_classes_are_complete_and_normalised(spec):
    assert_meets_assumptions(load(spec))


@pytest.mark.parametrize("family", sorted(set(classes.GENERATORS) - {"incomplete"}))
def test_named_classes_are_complete_and_normalised(family):
    assert_meets_assumptions(load(family))


@pytest.mark.parametrize("stationary", [False, True])
def test_a_generated_class_has_n_distinct_members_on_both_sides_of_the_truth(stationary):
    instance = load("complete:S=4,A=3,H=3,n=64", stationary=stationary)
    assert instance.mdp.stationary == stationary
    for F, V in zip(instance.function_class, instance.mdp.V_star, strict=True):
        assert len(np.unique(F, axis=0)) == len(F) == 64
        assert (F.max(axis=2) > V).all(axis=1).any() and (F.max(axis=2) < V).all(axis=1).any()


def test_the_incomplete_class_holds_the_truth():
    instance = load("incomplete")
    for F, Q in zip(instance.function_class, instance.mdp.Q_star, strict=True):
        assert np.abs(F - Q).max(axis=(1, 2)).min() < 1e-15


@pytest.mark.parametrize("spec", ["random:S=6,A=3,H=7", "chain:H=6,A=2"])
def test_any_mdp_can_be_given_a_class(spec):
    source = load(spec)
    instance = classes.with_complete_class(source, np.random.default_rng(0), 5)
    assert_meets_assumptions(instance)
    assert instance.scale * instance.mdp.optimal_value == pytest.approx(
        source.scale * source.mdp.optimal_value
    )


def test_the_largest_return_follows_possible_moves_only():
    assert classes.largest_return(load("incomplete").mdp) == 0.6
    assert classes.largest_return(load("coin").mdp) == 1


@pytest.mark.parametrize(
    "spec", ["complete:n=0", "complete:S=100000", "coin:rival=2", "hadamard:S=6", "many-arms:A=1"]
)
def test_impossible_settings_are_refused(spec):
    with pytest.raises(InputError, match=spec.split(":")[0]):
        load(spec)
