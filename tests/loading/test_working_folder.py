"""Relative paths mean what they meant when the command was given, whoever calls `os.chdir`."""

from pathlib import Path

import numpy as np
import pytest

import verify

AGENT = """
import os
from verify.lemmas.tabular.family.plain import PlainUCBVI
{top}
class Agent(PlainUCBVI):
    def __init__(self, task):
        super().__init__(task)
        {each}
        with open("weights.txt", "r+") as file:
            file.read()
            file.write("run ")
"""
LEMMA = """
from verify import Lemma, Runs
from verify.quantities import V_star
Lemma("poor", V_star <= float(open("cap.txt").read()), over=Runs("ucbvi"))
"""


def model(reward):
    np.savez("model.npz", P=np.full((2, 2, 2, 2), 0.5), r=np.full((2, 2, 2), reward))


@pytest.mark.parametrize("where", ["top", "each"])
def test_an_agent_that_changes_folder_moves_nothing(where, verify_command, tmp_path):
    Path("away").mkdir()
    Path("away/weights.txt").touch()
    Path("agent.py").write_text(AGENT.format(**{"top": "", "each": "", where: "os.chdir('away')"}))
    model(0.5)
    small = ("--mdp", "model.npz", "--episodes", 20, "--runs", 2, "--jobs", 1)
    done = verify_command("run", "empirical-model", "--algorithm", "agent.py:Agent", *small)
    assert done.exit_code == 0, done.output
    assert Path.cwd() == tmp_path
    assert Path("reports/results.json").exists()
    assert list(Path("away").iterdir()) == [Path("away/weights.txt")]


def test_each_run_of_a_search_starts_in_the_callers_folder(verify_command, tmp_path):
    Path("away").mkdir()
    Path("away/weights.txt").touch()
    Path("agent.py").write_text(AGENT.format(top="", each="os.chdir('away')"))
    words = (
        "--algorithm",
        "agent.py:Agent",
        "--mdp",
        "random:S=2,A=2,H=2",
        "--episodes",
        10,
        "--evaluations",
        500,
    )
    done = verify_command("search", "empirical-model", *words)
    assert done.exit_code == 0, done.output
    assert Path("away/weights.txt").read_text().count("run") > 1
    assert Path.cwd() == tmp_path
    assert list(Path("away").iterdir()) == [Path("away/weights.txt")]


def test_workers_follow_the_caller_to_another_folder(tmp_path, monkeypatch):
    sides = []
    for reward, cap in ((0.25, 1), (0.5, 2)):
        (folder := tmp_path / str(cap)).mkdir()
        monkeypatch.chdir(folder)
        model(reward)
        Path("cap.txt").write_text(str(cap))
        Path("poor.py").write_text(LEMMA)
        seen = verify.run("poor.py", mdp="model.npz", episodes=10, runs=2, jobs=2)["poor"].tightest
        sides.append((seen.lhs, seen.rhs))
    assert sides == [(0.5, 1), (1, 2)]
