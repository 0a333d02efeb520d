"""The compiled Lin-UCBVI against the printed one, and its provable betas."""

import math
from dataclasses import replace

import numpy as np
import pytest
from references.lin_ucbvi import Naive
from verify.lemmas.linear.family.agent import LinUCBVI
from verify.lemmas.linear.family.beta import Regression, covering_beta, finite_beta, smallest_beta

from verify.base.errors import InputError
from verify.episodic.agent import Task
from verify.instances import load


def task_for(instance, beta, ridge=1.0):
    mdp, rng = instance.mdp, np.random.default_rng(0)
    return Task(mdp.S, mdp.A, mdp.H, 300, 0.05, mdp.start, mdp.r, rng, instance.features, ridge, beta)


def episode(mdp, policy, rng):
    states, actions = [mdp.start], []
    for h in range(mdp.H):
        actions.append(policy[h, states[h]])
        states.append(rng.choice(mdp.S, p=mdp.P[h, states[h], actions[h]]))
    return np.array(states), np.array(actions)


@pytest.mark.parametrize(
    ("spec", "beta", "ridge"),
    [
        ("simplex:S=7,A=3,H=4,d=5", 1.5, 1.0),
        ("signed:S=5,A=4,H=3,d=3,linear_rewards=false", 0.05, 2.5),
        ("signed:S=9,A=2,H=2,d=8", 6.0, 1.0),
        ("one-hot:S=2,A=3,H=3", 1.0, 1.0),
        ("simplex:S=1,A=1,H=1,d=1", 0.0, 1.0),
    ],
)
def test_it_plans_as_the_printed_algorithm(spec, beta, ridge):
    instance = load(spec)
    task = task_for(instance, beta, ridge)
    fast, naive = LinUCBVI(task), Naive(task)
    for _ in range(task.K):
        got, expected = fast.plan(), naive.plan()
        for name in ("policy", "V", "Q", "bonus"):
            assert np.abs(getattr(got, name) - getattr(expected, name)).max() < 1e-11, name
        seen = episode(instance.mdp, got.policy, task.rng)
        fast.observe(*seen)
        naive.observe(*seen)


def test_bonus_scale_scales_the_bonus_and_is_validated():
    task = task_for(load("signed"), 3.0)
    assert np.allclose(LinUCBVI(task, bonus_scale=0.25).plan().bonus, LinUCBVI(task).plan().bonus / 4)
    with pytest.raises(InputError, match="bonus_scale"):
        LinUCBVI(task, bonus_scale=-1)
    with pytest.raises(InputError, match="features"):
        LinUCBVI(replace(task, features=None))


PROBLEM = Regression(S=12, H=3, K=10**7, d=4, ridge=1.0, delta=0.05)


def test_the_finite_beta_is_its_formula():
    noise = math.sqrt(4 * math.log(1 + 10**7 / 4) + 2 * math.log(2 * (2**11 - 1) / 0.05)) / 2
    assert finite_beta(PROBLEM) == pytest.approx(2 * (2 + noise))


@pytest.mark.parametrize("ridge", [1.0, 50.0])
def test_the_covering_beta_covers_its_own_value_functions(ridge):
    c, K = covering_beta(replace(PROBLEM, ridge=ridge)) / 2, PROBLEM.K
    logs = 4 * math.log(1 + K / (4 * ridge)) + 2 * math.log(2 / 0.05) + 8 * math.log(1 + 8 * K / ridge**0.5)
    needed = 2 * ridge**0.5 + 0.5 + math.sqrt(logs + 20 * math.log(1 + 16 * c * (K / ridge) ** 0.5)) / 2
    assert needed <= c <= needed * (1 + 1e-6)


def test_the_default_beta_stops_growing_with_the_states():
    many = replace(PROBLEM, S=10**6)
    assert smallest_beta(PROBLEM) == finite_beta(PROBLEM) < covering_beta(PROBLEM)
    assert smallest_beta(many) == covering_beta(PROBLEM) < finite_beta(many) < math.inf


def test_only_noisy_targets_cost_a_noise_term():
    assert smallest_beta(replace(PROBLEM, H=1)) == 0
    assert finite_beta(replace(PROBLEM, S=1)) == 2 * 2
    assert finite_beta(replace(PROBLEM, S=1, H=1, learns_rewards=True)) > 2
    assert finite_beta(replace(PROBLEM, stationary=True)) == finite_beta(replace(PROBLEM, K=3 * PROBLEM.K))
