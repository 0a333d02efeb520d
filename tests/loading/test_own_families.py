"""Users' own families: what they inherit, what they add, and how they are found."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from verify.lemmas.tabular.family.plain import PlainUCBVI

import verify
from verify import Batch, Family, InputError, Lemma, Results, Runs, Wrong
from verify.loading.catalogue import select
from verify.loading.families import Paper, find
from verify.loading.subject import Subject
from verify.quantities import H, V_hat

VARIANT = """
from verify import Family, Lemma, Runs
from verify.quantities import H, V_hat
variant = Family("variant", parent="ucbvi", without=["bernstein-*"])
capped = Lemma("value-clip", V_hat <= H, over=Runs(variant))
"""
FAMILY = """
from dataclasses import replace
import numpy as np
from verify import Batch, Family, Plan, quantity
from verify.instances import from_arrays

def ladder(rng, *, H=2, prize=0.5):
    instance = from_arrays(np.ones((1, 2, 1)), [[0, prize]], H=H)
    return replace(instance, extras={"hint": np.array([prize])})

def side_information(task, instance, settings):
    return {"hint": instance.extras["hint"] * settings.get("trust", 1)}

@quantity("u")
def hint(task):
    return task.extras["hint"][0]

class Hinted:
    def __init__(self, task):
        self.V = task.extras["hint"] * np.arange(task.H, 0, -1.0)[:, None]
    def plan(self):
        return Plan(np.ones(self.V.shape, int), self.V)
    def observe(self, states, actions):
        pass

class Scribbling(Hinted):
    def __init__(self, task):
        task.extras["hint"][0] = 1

hinted = Family(
    "hinted",
    agent=Hinted,
    bugs=[Scribbling],
    generators={"ladder": ladder},
    runs=[Batch("ladder:H=3", 20, 2)],
    prepare=lambda instance: instance if "hint" in instance.extras else "it has no hint",
    degenerate=lambda instance: False,
    settings={"trust": ()},
    side_information=side_information,
    quantities=[hint],
)
"""
PROOF = """
from verify import Lemma, Runs, quantity
from verify.quantities import V_star, at_start

@quantity("v")
def promise(hint, task):
    return hint * task.H

enough = Lemma("enough", at_start(V_star) <= promise, over=Runs("hinted"))
"""


@pytest.fixture
def hinted(verify_command):
    Path("hinted").mkdir()
    Path("hinted/family.py").write_text(FAMILY)
    Path("hinted/proof.py").write_text(PROOF)
    return lambda *words: verify_command("run", *words, "--jobs", 1)


def test_a_variant_needs_a_name_a_parent_and_its_lemmas(tmp_path):
    folder = tmp_path / "variant"
    folder.mkdir()
    (folder / "family.py").write_text(VARIANT.rpartition("capped =")[0])
    (folder / "proof.py").write_text(
        VARIANT.replace('variant = Family("variant"', "from .family import variant #")
    )
    entries = {entry.id: entry for entry in select([str(folder)])}
    assert {"optimism", "bonus-formula"} <= set(entries)
    assert not {"bernstein-concentration", "count-shift", "golf-optimism"} & set(entries)
    assert entries["value-clip"].lemma.origin == folder / "proof.py"
    results = verify.run(folder, mdp="gamble:H=2", episodes=2000, runs=1, jobs=1)
    assert {run.family for run in results.regrets} == {"variant"}
    assert results["bonus-formula"].verdict == "held"


def test_one_file_may_hold_a_family_and_its_lemmas(tmp_path):
    (file := tmp_path / "draft.py").write_text(VARIANT)
    results = verify.run(file, mdp="gamble:H=2", episodes=50, runs=1, jobs=1)
    assert Subject.of(results.regrets[0].algorithm).family.name == "variant"


def test_side_information_instances_and_quantities_of_its_own(hinted, verify_command):
    assert hinted("hinted").exit_code == 0
    assert hinted("hinted", "--mdp", "ladder:H=5,prize=0.25", "--episodes", 5).exit_code == 0
    assert hinted("hinted", "--algorithm", "hinted:trust=0.5").exit_code == 1
    found = Results.load("reports/results.json")["enough"].violation
    assert found.first.instance.startswith("ladder:")
    assert hinted(*shlex.split(found.first.command)[2:], "--out", "again").exit_code == 1
    assert verify_command("replay", found.witnesses[0]).exit_code == 1
    assert "S=1, A=2, H=4" in verify_command("inspect", "hinted", "--mdp", "ladder:H=4").output
    assert "the family hinted" in verify_command("list", "hinted", "--quantities").output


def test_side_information_is_read_only(hinted):
    done = hinted("hinted", "--algorithm", "hinted/Scribbling")
    assert done.exit_code == 2
    assert "wrote into the task" in done.output


def test_an_installed_algorithm_runs_on_a_papers_instance(hinted):
    Path("hinted/more.py").write_text(
        "from verify import Lemma, Runs\nfrom verify.quantities import V_hat\n"
        'low = Lemma("low", V_hat <= 1, over=Runs("ucbvi"))\n'
    )
    assert hinted("hinted/more.py", "--mdp", "ladder:H=3", "--episodes", 5).exit_code == 1
    assert Results.load("reports/results.json")["low"].violation.first.algorithm == "ucbvi@hinted"


def test_an_agent_elsewhere_may_claim_it(hinted):
    Path("mine.py").write_text(
        "from hinted.family import Hinted\nclass Mine(Hinted):\n    family = 'hinted'\n"
    )
    assert hinted("hinted", "--algorithm", "mine.py:Mine:trust=0.5").exit_code == 1
    algorithm = Results.load("reports/results.json")["enough"].violation.first.algorithm
    assert algorithm == "mine.py:Mine@hinted:trust=0.5"
    assert hinted("--algorithm", algorithm).exit_code == 1
    assert "name its folder too" in hinted("--algorithm", "mine.py:Mine").output


def test_a_path_may_hold_an_at_sign(tmp_path):
    (folder := tmp_path / "me@work").mkdir()
    (folder / "family.py").write_text(FAMILY + "Hinted.family = 'hinted'\n")
    for name in (f"{folder}/family.py:Hinted", f"hinted@{folder}", f"hinted/Scribbling@{folder}:trust=2"):
        assert Subject.of(name).family.name == "hinted"


def test_a_family_that_is_made_in_python():
    class Boasting(PlainUCBVI):
        def value(self, h, Q):
            return np.full(self.S, self.H + 1.0)

    made = Family("made", agent=PlainUCBVI, bugs=[Boasting], runs=[Batch("gamble:H=2", 20, 2)])
    capped = Lemma(
        "capped", V_hat <= H, over=Runs(made), trivial=2 * H, wrong=Wrong("0", statement=V_hat <= 0)
    )
    assert verify.check_family(made, capped) == ["live/capped", "wrong/capped", "bug/Boasting"]
    assert verify.run(capped, jobs=2)["capped"].verdict == "held"


def test_own_runs_replace_all_of_the_parents():
    own = [Batch("chain:H=3", 10)]
    family = Paper.of(Family("short", parent="golf", runs=own, normalised=False)).families["short"]
    assert family.batches("deep", compiled=True) == own
    assert (family.agent, family.settings, family.bugs) == (find("golf").agent, find("golf").settings, ())
    assert not family.normalised


def test_an_entry_point_adds_a_paper(hinted, tmp_path):
    site = tmp_path / "site"
    (info := site / "hinted_paper-1.dist-info").mkdir(parents=True)
    Path("hinted").rename(site / "hinted_paper")
    (site / "hinted_paper" / "__init__.py").write_text('TITLE = "A paper with hints"\n')
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: hinted-paper\nVersion: 1\n")

    def command(package, *words):
        (info / "entry_points.txt").write_text(f"[lemmacheck.papers]\nhinted = {package}\n")
        environment = os.environ | {"PYTHONPATH": str(site)}
        words = [sys.executable, "-m", "verify", *words]
        return subprocess.run(words, env=environment, capture_output=True, text=True)

    done = command(
        "hinted_paper", "run", "enough", "--algorithm", "hinted", "--mdp", "ladder", "--episodes", "5"
    )
    assert done.returncode == 0, done.stderr
    assert "A paper with hints" in Path("reports/index.html").read_text()
    done = command("misspelt", "list")
    assert done.returncode == 2
    assert "the entry point 'hinted'" in done.stderr


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Family("two words"), "starts with its name"),
        (lambda: Family("x", parent="ucbv"), "Did you mean 'ucbvi'"),
        (lambda: Family("x", parent="x"), "its own ancestor"),
        (lambda: Family("x", bugs=PlainUCBVI), "takes a list of classes"),
        (lambda: Family("x", without="optimism"), "takes a list of ids"),
        (lambda: Family("x", runs=[]), "`runs` takes a list"),
        (lambda: Family("x", runs={"quick": [Batch("chain", 5)]}), "for each of quick, standard, deep"),
        (lambda: Family("x", runs=[Batch("chain", 0)]), "whole numbers from 1 up"),
        (lambda: Family("x", settings={"radius": 1.0}), "lists the words"),
        (lambda: Family("x"), "has no agent"),
        (lambda: Family("x", parent="ucbvi", prepare=lambda instance: None), "returned NoneType"),
        (lambda: Family("x", parent="ucbvi", side_information=lambda *given: 1 / 0), "ZeroDivisionError"),
    ],
)
def test_a_mistake_is_explained(make, message):
    with pytest.raises(InputError, match=message):
        verify.run(Lemma("capped", V_hat <= H, over=Runs(make())), mdp="chain", episodes=5, jobs=1)
