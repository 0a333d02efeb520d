"""Nothing that a paper's folder asks for goes unchecked, however the folder is laid out or named."""

import pytest
from loading.test_folders import ids, write

import verify
from verify import Family, InputError
from verify.instances import load

HEAD = """
from verify import *
from verify.quantities import *
from verify.template.agent import Agent
class Good(Agent):
    family = "f"
class Same(Good):
    pass
class NoBonus(Good):
    def __init__(self, task):
        super().__init__(task, bonus_scale=0.0)
def paper(name, agent, **more):
    more.setdefault("runs", [Batch("gamble:H=2", 200, 2)])
    return Family(name, parent="optimistic", agent=agent, **more)
"""
IMPORTS = "from verify import *\nfrom verify.quantities import *\n"
CAP = IMPORTS + "cap = Lemma('cap', V_hat <= H, over=Runs('f'))\n"
SOUND, UNSOUND = HEAD + "f = paper('f', Good)\n", HEAD + "f = paper('f', NoBonus)\n"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*patterns):
    return verify.run(*patterns, profile="quick", jobs=1)


@pytest.mark.parametrize("home", ["family.py", "family/__init__.py"])
def test_a_folder_of_papers_checks_what_each_inherits(home):
    write({f"papers/one/{home}": UNSOUND, "papers/one/proof.py": CAP})
    write({f"papers/old/two/{home}": SOUND.replace("'f'", "'g'").replace('"f"', '"g"')})
    assert set(ids("papers")) == set(ids("papers/one"))
    optimism = run("papers::optimism")["optimism"]
    assert optimism.verdict == "violated"
    assert {group.algorithm for group in optimism.groups} == {"f@papers/one", "g@papers/old/two"}


def test_a_lemma_in_the_package_of_a_family_is_refused():
    write({"draft/family/__init__.py": SOUND + "from . import more", "draft/family/more.py": CAP})
    with pytest.raises(InputError, match=r"more\.py states the lemma 'cap'"):
        ids("draft")


def test_pytest_collects_a_lemma_in_the_file_of_a_family(capsys):
    write({"draft/family.py": SOUND + CAP})
    assert pytest.main(["--collect-only", "-q", "draft"]) == 0
    found = [line.partition("::")[2] for line in capsys.readouterr().out.splitlines() if "::" in line]
    assert sorted(found) == sorted(ids("draft"))
    assert "cap" in ids("draft")


def test_a_name_stands_for_both_a_lemma_and_a_folder_of_lemmas():
    write({"optimism/plot.py": "print('no lemma')"})
    assert ids("optimism") == ["optimism"]
    write({"optimism/proof.py": IMPORTS + "Lemma('mine', real(0, 1) <= 0.5)"})
    assert ids("optimism") == ["optimism", "mine"]


def test_an_edit_to_a_family_within_a_package_is_noticed():
    bound = IMPORTS + "Lemma('above', at_start(V_hat) >= at_start(V_star), over=Runs('f'))"
    write({"a/__init__.py": "", "a/b/__init__.py": "", "a/b/family.py": SOUND, "a/b/proof.py": bound})
    assert run("a/b/proof.py").exit_status == 0
    write({"a/b/family.py": UNSOUND})
    assert run("a/b/proof.py").exit_status == 1


def test_two_generators_of_one_name_are_refused():
    two = "f = paper('f', Good, generators={'m': min})\ng = paper('g', Good, generators={'m': max})"
    write({"draft/family.py": HEAD + two})
    with pytest.raises(InputError, match="different generators called 'm'"):
        ids("draft")


@pytest.mark.parametrize("array", ["instance.mdp.r", "task.rewards", "instance.mdp.V_star"])
def test_side_information_cannot_change_the_true_model(array):
    told = f"def told(task, instance, settings):\n    {array}[:] = 0\n    return {{}}\n"
    write({"draft/family.py": HEAD + told + "f = paper('f', NoBonus, side_information=told)"})
    assert run("draft::optimism").exit_status == 1


def test_check_family_holds_each_family_of_a_folder_to_what_it_inherits():
    other = "class Other(Agent):\n    family = 'g'\ng = paper('g', Other)"
    write({"draft/family.py": UNSOUND + other, "draft/proof.py": CAP})
    with pytest.raises(AssertionError, match="1 of 2 checks failed:\nlive/optimism: it is violated"):
        verify.check_family("draft", only="live/optimism*")


def test_an_erratum_catches_no_bug():
    erratum = "Lemma('printed', V_hat <= 0, over=Runs('f'), repaired_by=cap)"
    write({"draft/family.py": HEAD + "f = paper('f', Good, bugs=[Same])", "draft/proof.py": CAP + erratum})
    with pytest.raises(AssertionError, match="bug/Same: no lemma catches it"):
        verify.check_family("draft", only="bug/*")


def test_a_number_that_equals_the_default_still_overrides_the_parent():
    parent = Family("parent", hunt_episodes=7)
    assert Family("heir").below(parent).hunt_episodes == 7
    assert Family("heir", hunt_episodes=200).below(parent).hunt_episodes == 200


@pytest.mark.parametrize("array", ["mdp.r", "task.rewards", "instance.mdp.r"])
def test_a_quantity_cannot_change_the_true_model(array):
    zero = f"@quantity\ndef zero(mdp, task, instance):\n    {array}[:] = 0\n    return 0.0\n"
    paid = "Lemma('paid', zero <= at_start(V_hat), over=Runs('f'))"
    write({"draft/family.py": UNSOUND, "draft/proof.py": IMPORTS + zero + paid})
    instance = load("gamble:H=2")
    assert verify.run("draft::paid", mdp=instance, episodes=20, jobs=1)
    assert (instance.mdp.r == load("gamble:H=2").mdp.r).all()


@pytest.mark.parametrize("place", ["draft/a.py", "draft"])
def test_the_gate_tells_a_broken_file_from_a_lemma_that_is_gone(place, verify_command):
    def stating(id, bound):
        return IMPORTS + f"Lemma('{id}', real(0, 1) <= {bound})"

    write({"draft/a.py": stating("a", 1), "b.py": stating("b", 1)})
    assert verify_command("gate", f"{place}::a", "b.py", "--update", "--jobs", 1).exit_code == 0
    write({"draft/a.py": stating("a", "typo")})
    for words in ((), ("--update",)):
        done = verify_command("gate", *words, "--jobs", 1)
        assert done.exit_code == 2 and "NameError" in done.output
    write({"draft/a.py": stating("renamed", 1)})
    done = verify_command("gate", "--jobs", 1)
    assert done.exit_code == 1 and "is gone" in done.output


def test_power_gives_no_credit_to_a_lemma_that_fails_without_a_bug(verify_command):
    false = CAP.replace("<= H", "<= 0")
    write({"draft/family.py": HEAD + "f = paper('f', Good, bugs=[Same])", "draft/proof.py": false})
    done = verify_command("power", "draft", "--jobs", 1)
    assert done.exit_code == 2 and "violates cap with no bug planted" in done.output
