"""The command line, Python and pytest give one status for one cause."""

import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

import verify
from verify.commands import arguments
from verify.results.records import LemmaResult

HEAD = "from verify import Lemma, Runs, real\nfrom verify.quantities import H, k\nx = real(0, 2)\n"
DRAFTS = {
    "true": ("x <= 2", 0),
    "false": ("x**2 <= x", 1),
    "mistaken": ("y <= x", 2),
    "vacuous": ("k <= 10**9, trivial=10**8, over=Runs('ucbvi', mdp='gamble:H=2', episodes=20, runs=1)", 3),
    "skipped": ("k <= 5, assumes=H > 9, over=Runs('ucbvi', mdp='gamble:H=2', episodes=20, runs=1)", 3),
}
SMALL = {"mdp": "gamble:H=2", "episodes": 20, "jobs": 1}
OUTSIDE = ("elliptical-potential", "--algorithm", "lin-ucbvi:ridge=0.1", "--mdp", "simplex", "--episodes", 20)


def draft(*statements):
    lines = [f"claim{i} = Lemma('claim{i}', {text})" for i, text in enumerate(statements)]
    Path("draft.py").write_text(HEAD + "\n".join(lines) + "\n")


@pytest.fixture
def run_pytest(tmp_path, monkeypatch):
    """In this process. Not through pytester, which unloads the modules that a run has imported."""
    monkeypatch.chdir(tmp_path)
    return lambda *words: pytest.main(["-p", "no:cacheprovider", "--import-mode=importlib", *map(str, words)])


@pytest.mark.parametrize("name", DRAFTS)
def test_the_fronts_agree(name, verify_command, run_pytest):
    statement, status = DRAFTS[name]
    draft("x <= 3", statement)
    assert verify_command("run", "draft.py", "--profile", "quick", "--jobs", 1).exit_code == status
    assert (
        verify_command("gate", "draft.py", "--update", "--profile", "quick", "--jobs", 1).exit_code == status
    )
    assert run_pytest("draft.py", "--verify-profile", "quick") == status
    if status == 2:
        with pytest.raises(verify.InputError):
            verify.run("draft.py", profile="quick", jobs=1)
    else:
        results = verify.run("draft.py", profile="quick", jobs=1)
        assert (results.exit_status, bool(results)) == (status, status == 0)


def test_another_failing_test_keeps_pytests_own_status(run_pytest):
    draft(DRAFTS["vacuous"][0])
    Path("test_other.py").write_text("def test_other(): assert False")
    assert run_pytest("draft.py", "test_other.py") == 1


@pytest.mark.parametrize("command", [("run", "--jobs", 1), ("search", "--evaluations", 100)])
def test_a_named_lemma_that_is_skipped_is_untested(command, verify_command):
    done = verify_command(*command, *OUTSIDE)
    assert (done.exit_code, "skipped" in done.output) == (3, True)


def test_a_skipped_lemma_that_nobody_named_is_no_failure():
    results = verify.run(algorithm="lin-ucbvi:ridge=0.1", mdp="simplex", episodes=20, jobs=1)
    assert results["elliptical-potential"].verdict == "skipped"
    assert not results["elliptical-potential"].untested


def test_an_untested_lemma_fails_the_gate_everywhere(verify_command, run_pytest):
    words = (
        "--algorithm",
        "ucbvi",
        "--mdp",
        "random:S=5,A=2,H=5",
        "--episodes",
        20,
        "--runs",
        1,
        "--jobs",
        1,
    )
    assert verify_command("gate", "optimism", "bonus-formula", *words, "--update").exit_code == 3
    gates = [
        lambda: verify_command("gate", "--jobs", 1).exit_code,
        lambda: run_pytest("--verify-baseline", "reports/baseline.json"),
    ]
    for gate in gates:
        assert gate() == 3
        assert "passed" not in Path("reports/gate.md").read_text()
        failed = ElementTree.parse("reports/gate.xml").findall(".//testcase[failure]")
        assert [case.get("name") for case in failed] == ["optimism"]


def test_checks_inside_a_test_run_at_once():
    verify.checks("ucbvi", "bonus-formula", **SMALL)
    with pytest.raises(AssertionError, match=r"bonus-formula .*is violated"):
        verify.checks("ucbvi:bonus_scale=0.5", "bonus-formula", **SMALL)
    with pytest.raises(AssertionError, match="is skipped"):
        verify.checks("lin-ucbvi:ridge=0.1", "elliptical-potential", mdp="simplex", episodes=20, jobs=1)


def test_checks_from_a_factory_are_still_collected(run_pytest, capsys):
    Path("test_mine.py").write_text(
        "import verify\n"
        "def made(ridge):\n"
        "    options = {'mdp': 'simplex', 'episodes': 20, 'jobs': 1}\n"
        "    return verify.checks(f'lin-ucbvi:ridge={ridge}', 'elliptical-potential', **options)\n"
        "test_outside = made(0.1)\n"
    )
    assert run_pytest("test_mine.py") == 3
    assert "test_outside::elliptical-potential" in capsys.readouterr().out


def test_a_bad_option_is_told_once_under_xdist(pytester):
    draft("x <= 2", "x <= 3")
    done = pytester.runpytest_subprocess("draft.py", "-n", "1", "--verify-algorithm", "ucvbi")
    done.assert_outcomes(failed=1)
    assert done.ret == 2
    done.stdout.fnmatch_lines(["*Did you mean 'ucbvi'*"])
    done.stdout.no_fnmatch_line("*crashed*")


@pytest.mark.parametrize("error", [KeyError("lost"), EOFError("cut"), BrokenPipeError(32, "closed")])
def test_a_crash_is_status_2(error, verify_command, run_pytest, monkeypatch):
    def crash(*args, **options):
        raise error

    draft("x <= 2")
    assert verify_command("gate", "draft.py", "--update", "--profile", "quick", "--jobs", 1).exit_code == 0
    monkeypatch.setattr(arguments, "run", crash)
    done = verify_command("gate")
    assert done.exit_code == 2
    assert type(error).__name__ in done.stderr
    assert "Traceback" not in done.stderr
    assert "Traceback" in verify_command("--traceback", "gate").stderr
    assert "passed" not in Path("reports/gate.md").read_text()
    assert run_pytest("draft.py") == 2


@pytest.mark.parametrize(
    ("now", "status"),
    [
        ("x**2 <= x", 1),
        ("x**2 <= 2 * x", 0),
        ("x**2 <= x, where=x <= 1", 3),
        ("x**2 <= x, assumes=x <= 1", 3),
    ],
)
def test_replay_passes_only_what_it_checked(now, status, verify_command):
    draft("x**2 <= x")
    verify_command("run", "draft.py", "--profile", "quick", "--jobs", 1)
    (witness,) = Path("reports/witnesses").glob("*-worst.json")
    draft(now)
    assert verify_command("replay", witness).exit_code == status
    witness.write_text(json.dumps(json.loads(witness.read_text()) | {"inputs": {"x": 7}}))
    assert verify_command("replay", witness).exit_code == 3


def paper(scale):
    Path("paper").mkdir()
    Path("paper/family.py").write_text(
        "from verify import Batch, Family\n"
        "from verify.lemmas.tabular.family.plain import PlainUCBVI\n"
        "class Mine(PlainUCBVI):\n"
        "    family = 'mine'\n"
        "    def __init__(self, task):\n"
        "        super().__init__(task)\n"
        f"        self.L *= {scale}\n"
        "mine = Family('mine', parent='ucbvi', agent=Mine, runs=[Batch('gamble:H=2', 20, 2)])\n"
    )
    Path("paper/bound.py").write_text(HEAD + "Lemma('counted', k >= 0, over=Runs('mine'))\n")


def test_every_front_finds_the_family_of_a_users_paper(verify_command, run_pytest):
    paper(1)
    own = "paper/bound.py"
    assert verify.run(own, algorithm="mine", jobs=1)
    assert run_pytest(own, "--verify-algorithm", "mine") == 0
    for algorithm in ((), ("--algorithm", "mine")):
        assert verify_command("gate", own, *algorithm, "--update", "--jobs", 1).exit_code == 0
        assert verify_command("gate", "--jobs", 1).exit_code == 0
        assert run_pytest(own, "--verify-baseline", "reports/baseline.json") == 0


def test_pytest_checks_what_a_paper_inherits(run_pytest):
    paper(0.5)
    assert run_pytest("paper", "-k", "counted") == 0
    assert run_pytest("paper", "-k", "bonus-formula") == 1


@pytest.mark.parametrize("form", ["{}", "tests = [{}]", "test_it = {}", "class TestIt:\n    test_it = {}"])
def test_checks_are_collected_once_with_a_name_or_without(form, run_pytest, capsys, tmp_path):
    call = f"verify.checks('ucbvi:bonus_scale=0.5', 'bonus-formula', **{SMALL!r})"
    name = f"{tmp_path.name}.py"  # a new one each time, since this process keeps the module
    Path(name).write_text("import verify\n" + form.format(call))
    assert run_pytest(name) == 1
    assert "= 1 failed in" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("verdict", "as_lemma", "as_erratum"),
    [
        ("held", True, False),
        ("proved", True, False),
        ("violated", False, True),
        ("vacuous", False, False),
        ("inconclusive", False, False),
        ("skipped", False, False),
    ],
)
def test_a_single_result_is_true_only_where_it_passed(verdict, as_lemma, as_erratum):
    for erratum, expected in ((False, as_lemma), (True, as_erratum)):
        assert bool(LemmaResult(id="a", source="", role="step", erratum=erratum, verdict=verdict)) is expected
