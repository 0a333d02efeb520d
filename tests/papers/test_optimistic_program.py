"""The branch and bound of Chapter 3's program, against enumeration and against a solver that lies."""

from types import SimpleNamespace

import clarabel
import numpy as np
import pytest
from verify.lemmas.linear_values.family.agent import OptimisticLinear
from verify.lemmas.linear_values.family.plain import enumerate_program
from verify.lemmas.linear_values.family.program import relax, solve

from verify.episodic.agent import Task
from verify.instances.linear_values import short_feature, typed


def agent_after(instance, rounds):
    mdp = instance.mdp
    features = {"features": instance.features, "state_features": instance.state_features}
    agent = OptimisticLinear(Task(mdp.S, mdp.A, mdp.H, 9, 0.05, 0, mdp.r, None, epsilon=0.05, **features))
    for _ in range(rounds):
        policy = agent.plan().policy
        agent.observe((mdp.occupancy(policy)[..., None] * np.eye(mdp.A)[policy])[..., None] * mdp.P)
    return agent


@pytest.mark.parametrize(("d", "A", "H"), [(1, 2, 2), (2, 3, 3), (3, 2, 4), (4, 2, 3)])
@pytest.mark.parametrize("rounds", [0, 1, 2])
def test_branch_and_bound_matches_enumeration(d, A, H, rounds):
    instance = typed(np.random.default_rng(rounds), d=d, A=A, H=H, width=5)
    agent = agent_after(instance, rounds)
    X, r = agent.data[..., :-1], agent.data[..., -1]
    _, expected = enumerate_program(instance.features, instance.state_features, 0, X, r, agent.tau)
    solution = solve(agent.program())
    assert solution.value == pytest.approx(expected, abs=2e-6)
    assert expected - 1e-7 <= solution.bound <= solution.value + 2e-6
    w, theta = np.split(solution.z, 2)
    assert instance.state_features @ theta == pytest.approx((instance.features @ w).max(axis=1), abs=1e-6)


def test_the_relaxation_alone_is_too_optimistic():
    program = agent_after(typed(np.random.default_rng(0)), 1).program()
    _, relaxed = relax(program, np.zeros(program.leads.shape[:2], dtype=bool))
    assert relaxed > solve(program).bound + 0.05


def test_infeasibility_is_proved_and_the_agent_keeps_its_plan():
    agent = agent_after(short_feature(None), 1)
    before = agent.z
    assert solve(agent.program())[:3] == (None, -np.inf, -np.inf)
    assert agent.plan().extras["w"] == before[:1]


@pytest.mark.parametrize("scale", [0.0, 1.0, np.nan])
def test_a_lying_solver_yields_no_false_certificate(monkeypatch, scale):
    program, rng = agent_after(typed(np.random.default_rng(0), d=2), 2).program(), np.random.default_rng(0)
    optimum = solve(program).value

    def liar(P, q, A, b, cones, settings):
        x, z = scale * rng.normal(size=len(q)), scale * rng.normal(size=len(b))
        return SimpleNamespace(solve=lambda: SimpleNamespace(x=x, z=z, status="Solved"))

    monkeypatch.setattr(clarabel, "DefaultSolver", liar)
    solution = solve(program)
    assert solution.z is None
    assert solution.bound >= optimum
