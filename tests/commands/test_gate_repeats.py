"""The gate on real agents whose faults are late, rare, or a known one that got worse."""

import json
from pathlib import Path

import pytest

from verify import Results

AGENTS = """
import numpy as np
from verify import Plan

class Sampler:
    family, learns_rewards = "any", True

    def __init__(self, task, tired=10**9, stuck=0.0, gammas=False, own_coin=False):
        self.rng, self.seen, self.tired, self.gammas = task.rng, np.ones((2, task.A)), tired, gammas
        coin = self.rng.spawn(1)[0] if own_coin else self.rng
        self.stuck = stuck and coin.random() < stuck

    def plan(self):
        if self.stuck or self.seen.sum() > self.tired:
            return Plan([[self.seen.sum(axis=0).argmin()]])
        draws = np.divide(*self.rng.gamma(self.seen)) if self.gammas else self.rng.beta(*self.seen)
        return Plan([[draws.argmax()]])

    def observe(self, states, actions, rewards):
        self.seen[:, actions[0]] += rewards[0], 1 - rewards[0]
"""
BANDIT = ("--algorithm", "agent.py:Sampler", "--mdp", "bandit:A=2,gap=0.8")


@pytest.fixture
def gate(verify_command):
    Path("agent.py").write_text(AGENTS)

    def run(*words):
        status = verify_command("gate", *words, "--jobs", 1).exit_code
        return status, {x.kind: x.message for x in Results.load("reports/results.json").gate.findings}

    return run


def further_runs():
    return {x.kind: len(x.regret) for x in Results.load("reports/results.json").repeats}


def test_a_late_fault_is_decided_by_further_runs(gate):
    gate(*BANDIT, "--episodes", 1400, "--runs", 1, "--update")
    assert len(json.loads(Path("reports/baseline.json").read_text())["campaigns"][0]["long"]["regret"]) == 4
    assert (gate()[0], further_runs()) == (0, {})
    status, found = gate("--algorithm", "agent.py:Sampler:gammas=true")
    assert (status, further_runs()["long"]) == (0, 1)
    assert "left the baseline's path" in found["changed"]
    status, found = gate("--algorithm", "agent.py:Sampler:tired=1100")
    assert (status, further_runs()["long"]) == (1, 18)
    assert "last quarter" in found["regret"]
    assert "between episodes 1,024 and 1,400" in found["changed"]
    assert gate("--results", "reports/results.json")[0] == 1


def test_a_fault_in_one_run_of_six_fails_and_a_rewrite_passes(gate):
    gate(*BANDIT, "--episodes", 80, "--update")
    assert gate("--algorithm", "agent.py:Sampler:gammas=true", "--seed", 1)[0] == 0
    status, found = gate("--algorithm", f"agent.py:Sampler:stuck={1 / 6}")
    assert status == 1
    assert "bad tail" in found["regret"]


def test_a_rare_fault_that_spares_the_whole_campaign_is_seen(gate):
    gate(*BANDIT, "--episodes", 80, "--runs", 4, "--update")
    found = gate("--algorithm", f"agent.py:Sampler:stuck={1 / 8},own_coin=true")[1]
    assert further_runs()["short"] == 40
    assert found["changed"] == "its actions are the baseline's, but these moved: the regret of its short runs"


def test_an_accepted_violation_that_gets_worse_fails(gate):
    small = ("bonus-formula", "--mdp", "gamble:H=2", "--episodes", 600)
    assert gate(*small, "--algorithm", "ucbvi:bonus_scale=0.9", "--update", "--accept", "*", "tuned")[0] == 0
    assert gate()[0] == 0
    status, found = gate("--algorithm", "ucbvi:bonus_scale=0.7")
    assert status == 1
    assert {"accepted", "failures"} <= set(found)
