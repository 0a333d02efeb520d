"""The family `any`, and what `optimistic` asks of a Q that is shown."""

from itertools import product

import numpy as np
import pytest
from verify.lemmas.tabular.family.plain import PlainUCBVI

import verify
from verify import AgentError, Plan, Task
from verify.episodic.stochastic import AnyPolicy, mixed_occupancy, mixed_values
from verify.instances import load
from verify.quantities import V_pi, V_star, played, r

SPEC = "sparse:S=3,A=2,H=2,seed=1"
MDP = load(SPEC).mdp
MIXED = np.random.default_rng(0).dirichlet(np.ones(2), size=(2, 3))


def showing(*policies):
    """An agent that shows these in turn, and then the last for ever."""

    class Agent:
        family = "any"

        def __init__(self, task):
            self.played = 0

        def plan(self):
            return Plan(policy=policies[min(self.played, len(policies) - 1)])

        def observe(self, states, actions):
            self.played += 1

    return Agent


def run(agent, *lemmas, mdp=SPEC, episodes=50):
    return verify.run(*lemmas, algorithm=agent, mdp=mdp, episodes=episodes, jobs=1)


@pytest.mark.parametrize("stationary", [False, True])
def test_a_stochastic_policy_is_the_mixture_of_the_deterministic_ones(stationary):
    mdp = load(SPEC, stationary=stationary).mdp
    rules = np.array(list(product(range(2), repeat=6))).reshape(-1, 2, 3)
    weights = np.take_along_axis(MIXED[None], rules[..., None], axis=3).prod(axis=(1, 2, 3))
    for mixed, pure in ((mixed_values, mdp.values), (mixed_occupancy, mdp.occupancy)):
        assert mixed(mdp, MIXED[None])[0] == pytest.approx(np.tensordot(weights, pure(rules), 1))


def test_actions_are_drawn_from_the_probabilities():
    task = Task(3, 2, 2, 8000, 0.05, MDP.start, MDP.r, np.random.default_rng(0))
    visits = np.zeros((2, 3, 2))
    for block in AnyPolicy(showing(MIXED)(task), task, MDP, np.random.SeedSequence(0)).blocks((), task.K):
        np.add.at(visits, (np.arange(2), block["states"][:, :-1], block["actions"]), 1 / task.K)
    assert visits == pytest.approx(mixed_occupancy(MDP, MIXED[None])[0, ..., None] * MIXED, abs=0.025)


@pytest.mark.parametrize("policy", [np.full((1, 1, 3), 1 / 3, dtype="f4"), [[[0.5, 0.25, 0.25]]]])
def test_the_regret_is_exact_and_the_output_says_what_was_not_checked(policy):
    mdp = load("bandit:A=3,seed=2").mdp
    results = run(showing(policy), mdp="bandit:A=3,seed=2")
    assert results.ok
    assert results.regrets[0].totals == pytest.approx([50 * (mdp.r.max() - (mdp.r * policy).sum())])
    assert "does not check how an agent estimates or explores" in results.notes[0]


def test_probabilities_may_give_way_to_actions():
    results = run(showing(MIXED, MDP.Q_star.argmax(axis=2)))
    first = MDP.optimal_value - mixed_values(MDP, MIXED[None])[0, 0, MDP.start]
    assert results.regrets[0].totals == pytest.approx([first])


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        (0.9 * MIXED, "sum to 1"),
        (np.nan * MIXED, "sum to 1"),
        (np.broadcast_to([1.5, -0.5], MIXED.shape), "0 or more"),
        (MIXED[:1], r"\[H, S, A\] = \(2, 3, 2\)"),
        (np.full((2, 3), 2), "whole numbers from 0 to 1"),
    ],
)
def test_a_policy_that_is_no_distribution_is_refused(policy, message):
    with pytest.raises(AgentError, match=f"episode 1.*{message}"):
        run(showing(MIXED, policy))


def test_other_families_still_need_values():
    with pytest.raises(AgentError, match="left `V` empty"):
        run(type("Agent", (showing(np.zeros((2, 3), int)),), {"family": "optimistic"}))


def test_a_users_lemma_reads_the_stochastic_policy():
    assert run(showing(MIXED), verify.Lemma("best", V_star <= V_pi, over=verify.Runs("any"))).exit_status == 1
    with pytest.raises(verify.InputError, match="action_probability"):
        run(showing(MIXED), verify.Lemma("paid", played(r) <= V_pi, over=verify.Runs("any")))


CAP = np.array([2.0, 1.0])[:, None, None]


@pytest.mark.parametrize(
    ("change", "broken"),
    [
        (lambda p: Plan(p.policy, p.V, np.minimum(p.Q, CAP)), set()),
        (lambda p: Plan(np.minimum(p.Q, CAP).argmax(axis=2), p.V, p.Q), set()),
        (lambda p: Plan(p.policy, p.Q.max(axis=2), p.Q), set()),
        (lambda p: Plan(p.Q.argmin(axis=2), p.V, p.Q), {"acts-on-q"}),
        (lambda p: Plan(p.policy, p.V + 0.01, p.Q), {"value-from-q"}),
        (lambda p: Plan(p.policy, p.Q.mean(axis=2), p.Q), {"value-from-q"}),
    ],
)
def test_an_optimistic_agent_is_greedy_for_its_q_wherever_it_clips(change, broken):
    class Agent(PlainUCBVI):
        family = "optimistic"

        def plan(self):
            return change(super().plan())

    results = run(Agent, mdp="random:S=2,A=2,H=2,seed=1", episodes=2500)
    assert {lemma.id for lemma in results.lemmas if lemma.failed} == broken
    assert "family optimistic does not check" in results.notes[0]
