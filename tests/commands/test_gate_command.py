"""`verify gate` and `--verify-baseline`, as a maintainer uses them."""

import json
from pathlib import Path

import pytest

from verify import Results

AGENTS = """
from verify import Plan
from verify.lemmas.tabular.family.plain import PlainUCBVI

class Agent(PlainUCBVI):
    def __init__(self, task, scale=1.0):
        super().__init__(task)
        self.L *= scale**2

class Blind(Agent):
    def plan(self):
        plan = super().plan()
        return Plan(plan.policy, plan.V)

class Optimistic(Blind):
    family = "optimistic"
"""
SMALL = ("--mdp", "gamble:H=2", "--episodes", 600, "--runs", 12)
LEMMAS = ("optimism", "bonus-formula", "value-clip")
BASELINE = Path("reports/baseline.json")
CATALOGUE = Path(__file__).parents[2] / "lemmas" / "tabular"


@pytest.fixture
def gate(verify_command):
    """Runs the gate, and returns its status, its failing findings and its output."""
    Path("agent.py").write_text(AGENTS)

    def run(*words):
        done = verify_command("gate", *words, "--jobs", 1)
        findings = Results.load("reports/results.json").gate.findings if done.exit_code != 2 else []
        failing = {(x.kind, x.subject) for x in findings if x.fails}
        return done.exit_code, failing, " ".join(done.output.split())

    return run


@pytest.fixture
def updated(gate):
    assert gate(*LEMMAS, "--algorithm", "ucbvi", *SMALL, "--update")[0] == 0
    return gate


def test_the_baseline_remembers_and_is_reproducible(updated):
    first = BASELINE.read_bytes()
    assert updated()[:2] == (0, set())
    assert len(Results.load("reports/results.json").lemmas) == len(LEMMAS)
    assert updated("--seed", 5)[:2] == (0, set())
    assert updated("optimism")[:2] == (0, set())
    assert updated("--update")[0] == 0
    assert BASELINE.read_bytes() == first
    assert "passed" in Path("reports/gate.md").read_text()


def test_a_plain_agent_is_compared_with_the_built_in(updated):
    assert updated("--algorithm", "agent.py:Agent")[:2] == (0, set())
    status, failing, output = updated("--algorithm", "agent.py:Blind")
    assert (status, failing) == (1, {("lost", "bonus-formula"), ("lost", "value-clip")})
    assert "does not expose `bonus`" in output


def test_a_deleted_bonus_fails_and_is_named(updated):
    status, failing, output = updated("--algorithm", "ucbvi:bonus_scale=0")
    assert status == 1
    assert {("violation", "bonus-formula"), ("violation", "optimism")} <= failing
    assert output.startswith("First broken step: bonus-formula")
    assert "A guarantee failed too: optimism" in output
    assert 'type="violation"' in Path("reports/gate.xml").read_text()


@pytest.mark.parametrize(("seed", "scale", "kind"), [(0, 10, "lost"), (1, 10, "lost"), (1, 1, "slack")])
def test_a_larger_bonus_fails_with_only_the_guarantees(gate, seed, scale, kind):
    assert gate("optimism", "--algorithm", "agent.py:Optimistic:scale=0.3", *SMALL, "--update")[0] == 0
    status, failing, _ = gate("--algorithm", f"agent.py:Optimistic:scale={scale}", "--seed", seed)
    assert status == 1
    assert (kind, "optimism") in failing


def test_compiled_and_plain_agents_meet_on_the_plain_runs(gate):
    """The default runs are longer for a compiled agent, so its baseline keeps the plain ones too."""
    chosen = ("bonus-formula", "--mdp", "gamble:H=2", "--runs", 1, "--profile", "quick")
    for first, second in (("ucbvi", "agent.py:Agent"), ("agent.py:Agent", "ucbvi")):
        assert gate(*chosen, "--algorithm", first, "--update")[0] == 0
        assert gate("--algorithm", second)[:2] == (0, set())
        assert Results.load("reports/results.json").total_episodes == 2000


def test_a_baseline_of_all_built_ins_serves_one_family(gate):
    assert (
        gate("bonus-formula", "elliptical-potential", "--profile", "quick", "--episodes", 50, "--update")[0]
        == 0
    )
    assert gate("--algorithm", "agent.py:Agent")[:2] == (0, set())


def test_other_runs_are_not_compared(updated):
    status, failing, output = updated("--episodes", 700)
    assert (status, failing) == (3, {("error", "gate")})
    assert "episodes is 700, and was 600" in output


def test_a_lemma_that_no_longer_exists_is_gone(updated):
    BASELINE.write_text(BASELINE.read_text().replace("value-clip", "old-name"))
    assert updated()[:2] == (1, {("lost", "old-name")})


def test_stored_results_are_judged(updated, verify_command):
    verify_command("run", *LEMMAS, "--algorithm", "ucbvi", *SMALL, "--out", "all")
    verify_command("run", "optimism", "--algorithm", "ucbvi", *SMALL, "--out", "one")
    assert updated("--results", "all/results.json")[:2] == (0, set())
    assert updated("--results", "one/results.json")[1] == {("lost", x) for x in LEMMAS[1:]}
    partial = json.loads(Path("all/results.json").read_text()) | {"complete": False}
    Path("partial.json").write_text(json.dumps(partial))
    before = BASELINE.read_bytes()
    assert updated("--results", "partial.json")[0] == updated("--results", "partial.json", "--update")[0] == 3
    assert BASELINE.read_bytes() == before


def test_a_violation_is_accepted_only_with_a_reason(updated):
    before, tighter = BASELINE.read_bytes(), ("--algorithm", "ucbvi:bonus_scale=0.9")
    status, _, output = updated(*tighter, "--update")
    assert (status, BASELINE.read_bytes()) == (1, before)
    assert "--accept ID" in output
    assert updated(*tighter, "--update", "--accept", "optimism", "why")[0] == 2
    assert updated(*tighter, "--update", "--accept", "bonus-*", "tuned on purpose")[0] == 0
    status, _, output = updated()
    assert status == 0
    assert output.startswith("accepted bonus-formula: tuned on purpose")
    status, _, output = updated("--algorithm", "ucbvi", "--update")
    assert status == 0
    assert "stale bonus-formula" in output
    assert json.loads(BASELINE.read_text())["accepted"] == {"bonus-formula": "tuned on purpose"}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ((), "there is no baseline"),
        (("--baseline", "agent.py", "--update"), "not valid JSON"),
        (("--accept", "optimism", "why"), "Add --update"),
        (("--update", "--accept", "optimism", " "), "the reason is empty"),
        (("--results", "results.json", "--seed", 1), "takes no lemmas and no settings"),
        (("--update", "--baseline", "reports/results.json"), "each run overwrites this file"),
    ],
)
def test_bad_input_is_explained_to_ci_too(gate, words, message):
    status, _, output = gate(*words)
    assert status == 2
    assert message in output
    assert message in Path("reports/gate.xml").read_text()
    assert Path("agent.py").read_text() == AGENTS


def test_the_gate_is_an_item_of_pytest(updated, pytester, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*words, baseline=BASELINE):
        files = [CATALOGUE / "algorithm.py", "-k", "bonus-formula or value-clip", "-p", "no:cacheprovider"]
        return pytester.runpytest_subprocess(*files, "--verify-baseline", baseline, *words)

    run("-n", "2").assert_outcomes(passed=3)
    blind = run("--verify-algorithm", "agent.py:Blind")
    blind.assert_outcomes(failed=3)  # every selected lemma is skipped, and so nothing was checked
    assert blind.ret == 1
    blind.stdout.fnmatch_lines(["LOST*bonus-formula*"])
    updated("--algorithm", "ucbvi:bonus_scale=0.9", "--update", "--accept", "bonus-formula", "tuned")
    run().assert_outcomes(passed=2, xfailed=1)
    missing = run("--verify-profile", "quick", "-k", "no-such-lemma", baseline="missing.json")
    missing.assert_outcomes(failed=1)
    assert missing.ret == 2
    missing.stdout.fnmatch_lines(["*missing.json: there is no baseline*"])


def test_checks_of_the_baselines_agent_expect_what_it_accepts(gate, pytester, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runs, agent = ("--mdp", "gamble:H=2", "--episodes", 50), "ucbvi:bonus_scale=0.9"
    accept = "--accept", "bonus-formula", "tuned"
    assert gate("bonus-formula", *runs, "--algorithm", agent, "--update", *accept)[0] == 0
    Path("test_mine.py").write_text(
        "import verify\n"
        f"test_same = verify.checks({agent!r}, 'bonus-formula', mdp='gamble:H=2', episodes=50)\n"
        "test_other = verify.checks('ucbvi:bonus_scale=0.5', 'bonus-formula', mdp='gamble:H=2', episodes=50)"
    )
    done = pytester.runpytest_subprocess("test_mine.py", "--verify-baseline", "reports/baseline.json")
    done.assert_outcomes(passed=1, xfailed=1, failed=1)
