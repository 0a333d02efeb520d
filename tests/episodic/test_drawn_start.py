"""A start state that each episode draws."""

from dataclasses import replace

import numpy as np
import pytest
from verify.lemmas.tabular.family.agent import UCBVI

import verify
from verify import Family, InputError, Lemma, Runs, Task, quantity
from verify.episodic.episodes import Episodes
from verify.instances import load
from verify.measures import coverability
from verify.quantities import H, V_star, at_start, gap

LAW = np.array([0.2, 0.0, 0.8])
FIXED = load("random:S=3,A=2,H=3")
DRAWN = replace(FIXED, mdp=replace(FIXED.mdp, start_law=LAW))
drawing = Family("drawing", agent=UCBVI, drawn_start=True)


class Plain(UCBVI):
    family = drawing

    def plan(self):
        return super().plan()


def states_of(kind, mdp, K=2000):
    task = Task(mdp.S, mdp.A, mdp.H, K, 0.05, mdp.start, mdp.r, np.random.default_rng(0))
    blocks = Episodes(kind(task), task, mdp, np.random.SeedSequence(0)).blocks((), K)
    return np.concatenate([block["states"].copy() for block in blocks])


def test_both_loops_draw_from_the_law():
    states = states_of(UCBVI, DRAWN.mdp)
    assert (states == states_of(Plain, DRAWN.mdp)).all()
    assert np.bincount(states[:, 0]) / len(states) == pytest.approx(LAW, abs=0.04)
    assert 1 not in states[:, 0]


def test_the_draws_leave_the_other_noise_alone():
    certain = replace(FIXED.mdp, start_law=FIXED.mdp.initial)
    assert (states_of(UCBVI, certain) == states_of(UCBVI, FIXED.mdp)).all()


def test_values_and_occupancies_are_means_under_the_law():
    mdp = DRAWN.mdp
    best = mdp.Q_star.argmax(axis=2)
    rewards = np.take_along_axis(mdp.r, best[..., None], 2)[..., 0]
    assert mdp.optimal_value == pytest.approx((mdp.occupancy(best) * rewards).sum())
    assert mdp.optimal_value == pytest.approx(LAW @ mdp.V_star[0])
    one_stage = load("random:S=3,A=2,H=1")
    assert coverability(replace(one_stage, mdp=replace(one_stage.mdp, start_law=LAW))).value == 2


@quantity("g", "episode")
def lost(mdp, policy, states):
    return (mdp.V_star - mdp.values(policy))[np.arange(len(states)), 0, states[:, 0]]


def run(statement):
    lemma = Lemma("claim", statement, over=Runs(drawing))
    return verify.run(lemma, algorithm=Plain, mdp=DRAWN, episodes=300, jobs=1)["claim"]


def test_the_regret_is_taken_at_the_state_that_was_drawn():
    assert run(gap == lost).verdict == "held"
    assert run(gap == 0).verdict == "violated"


def test_a_constant_of_the_start_is_refused():
    with pytest.raises(InputError, match="start state is drawn"):
        run(at_start(V_star) <= H)


def test_a_proof_for_a_fixed_start_refuses_it():
    with pytest.raises(InputError, match="needs a fixed one"):
        verify.run(algorithm="ucbvi", mdp=DRAWN, episodes=10, jobs=1)
