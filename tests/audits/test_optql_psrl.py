"""The findings on rlberry's OptQL and PSRL: through the adapters, and then on the bare library."""

import numpy as np
import pytest
from references.rlberry_peer import finite_mdp
from rlberry.agents.optql import OptQLAgent
from rlberry.agents.psrl import PSRLAgent

from verify import Task
from verify.instances import load


def bare(kind, mdp, seed=0, unit_range=False):
    env = finite_mdp(mdp)
    if unit_range:
        env.reward_range = (0, 1)
    agent = kind(env, horizon=mdp.H, seeder=seed)
    agent.set_writer(None)
    return agent


def test_the_default_instances_show_the_cap_of_optql(audit):
    found = audit("audit_optql.py")
    assert "First broken step: ql-value " in found.outputs[0]
    assert "A guarantee failed too: ql-optimism" in found.outputs[0]


def test_optql_has_the_structure_of_the_paper_on_the_unit_range(audit):
    results = audit("audit_optql.py").results[1]
    assert {results[id].verdict for id in ("ql-start", "ql-update", "ql-value", "ql-greedy")} == {"held"}
    assert "owes no probability" in results["ql-optimism"].reason


def test_bare_optql_drops_to_its_cap_at_the_first_visit():
    agent = bare(OptQLAgent, load("flat:H=2").mdp)
    assert agent.V[0, 0] == 2
    agent.fit(1)
    assert agent.V[0, 0] == 1


def test_optql_loses_optimism_on_the_gamble_as_the_bare_library_does(audit):
    mdp = load("gamble:H=10,A=1", stationary=True).mdp

    def falls(agent):
        for _ in range(500):
            agent.fit(1)
            if agent.V[0, mdp.start] < mdp.optimal_value:
                return True
        return False

    assert audit("audit_optql.py").results[2]["ql-optimism"].failed_runs > 10
    assert sum(falls(bare(OptQLAgent, mdp, seed)) for seed in range(10)) > 5


def test_the_gate_sees_the_cap_of_psrl(audit):
    found = audit("audit_psrl.py")
    unit_range, own_range = (np.median(results.regrets[0].totals) for results in found.results[1:])
    assert unit_range < 10 and own_range > 100
    assert "regret is over 10% higher in 16 of 16 paired runs" in found.outputs[2]


@pytest.mark.parametrize(("unit_range", "learnt"), [(False, "stay"), (True, "detour")])
def test_bare_psrl_takes_the_detour_only_on_the_unit_range(audit, unit_range, learnt):
    mdp = load(str(audit("audit_psrl.py").folder / "detour.json")).mdp
    agent = bare(PSRLAgent, mdp, unit_range=unit_range)
    agent.fit(1000)
    assert ("stay", "detour")[agent.policy(0)] == learnt
    assert agent.V_policy[0, 0] == pytest.approx(9.8 if unit_range else 2, abs=0.1)


@pytest.mark.parametrize(
    ("file", "name", "kind"), [("audit_optql.py", "OptQL", OptQLAgent), ("audit_psrl.py", "PSRL", PSRLAgent)]
)
def test_the_adapter_acts_as_rlberry_does_by_itself(audit, file, name, kind):
    """rlberry's own `fit` on a real FiniteMDP, and the adapter fed the steps that it took."""
    mdp, K, steps = load("random:S=3,A=2,H=4", stationary=True).mdp, 60, []
    alone = bare(kind, mdp, seed=int(np.random.default_rng(0).integers(2**32)))
    step = alone.env.step
    alone.env.step = lambda action: steps.append((action, *step(action))) or steps[-1][1:]
    alone.fit(K)
    adapter = audit(file).adapter[name](Task(3, 2, 4, K, 0.05, mdp.start, mdp.r, np.random.default_rng(0)))
    for actions, following in np.array([taken[:2] for taken in steps]).reshape(K, 4, 2).swapaxes(1, 2):
        states = np.append(mdp.start, following)
        np.testing.assert_array_equal(adapter.plan().policy[range(4), states[:-1]], actions)
        adapter.observe(states, actions)
    np.testing.assert_array_equal(adapter.agent.Q, alone.Q)
