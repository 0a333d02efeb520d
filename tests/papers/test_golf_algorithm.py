"""The compiled GOLF against one that enumerates the product class."""

from dataclasses import replace

import numpy as np
import pytest
from verify.lemmas.golf.family.agent import GOLF
from verify.lemmas.golf.family.plain import PlainGOLF

from verify.base.errors import InputError
from verify.episodic.agent import Task
from verify.instances import classes


def task_for(instance, beta):
    mdp, rng = instance.mdp, np.random.default_rng(0)
    return Task(
        mdp.S,
        mdp.A,
        mdp.H,
        100,
        0.05,
        mdp.start,
        mdp.r,
        rng,
        beta=beta,
        function_class=instance.function_class,
    )


def episode(mdp, policy, rng):
    states, actions = [mdp.start], []
    for h in range(mdp.H):
        actions.append(policy[h, states[-1]])
        states.append(rng.choice(mdp.S, p=mdp.P[h, states[-1], actions[-1]]))
    return np.array(states), np.array(actions)


def assert_same_plans(instance, beta, episodes):
    fast, slow = GOLF(task_for(instance, beta / 2), bonus_scale=2), PlainGOLF(task_for(instance, beta))
    rng, played = np.random.default_rng(1), set()
    for _ in range(episodes):
        got, expected = fast.plan(), slow.plan()
        for field in ("Q", "V", "policy"):
            assert np.array_equal(getattr(got, field), getattr(expected, field))
        played.add(got.Q.tobytes())
        data = episode(instance.mdp, got.policy, rng)
        fast.observe(*data)
        slow.observe(*data)
    return played


@pytest.mark.parametrize(
    ("S", "A", "H", "n"), [(3, 2, 3, 13), (2, 3, 4, 6), (4, 2, 1, 9), (1, 3, 2, 5), (3, 1, 2, 7)]
)
@pytest.mark.parametrize("beta", [0.02, 0.5])
def test_it_plays_what_enumeration_plays(S, A, H, n, beta):
    instance = classes.complete(np.random.default_rng(S + n), S=S, A=A, H=H, n=n)
    assert len(assert_same_plans(instance, beta, 300)) > 1


@pytest.mark.parametrize("seed", range(4))
def test_it_agrees_on_arbitrary_classes_whose_members_come_and_go(seed):
    rng = np.random.default_rng(seed)
    functions = tuple(rng.random((n, 3, 2)) for n in (5, 9, 7))
    instance = replace(classes.complete(rng, S=3, A=2, H=3), function_class=functions)
    assert len(assert_same_plans(instance, 0.1, 300)) > 2


def test_a_noiseless_error_is_played_until_its_squares_exceed_beta():
    instance, rng = classes.decoy(np.random.default_rng(0)), np.random.default_rng(0)
    agent, pulls = GOLF(task_for(instance, 3.0)), 0
    for _ in range(20):
        states, actions = episode(instance.mdp, agent.plan().policy, rng)
        agent.observe(states, actions)
        pulls += actions[0]
    assert pulls == 4  # the error is 1, and the test is not strict


def test_episodes_observed_without_a_plan_between_them_all_count():
    instance = classes.decoy(np.random.default_rng(0))
    agent = GOLF(task_for(instance, 3.0))
    for _ in range(4):
        agent.observe([0, 0], [1])
    assert agent.plan().policy[0, 0] == 0


def test_bad_settings_are_refused():
    task = task_for(classes.decoy(np.random.default_rng(0)), 1.0)
    with pytest.raises(InputError, match="function class"):
        GOLF(replace(task, function_class=None))
    with pytest.raises(InputError, match="bonus_scale"):
        GOLF(task, bonus_scale=-1)
