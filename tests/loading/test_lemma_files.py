"""A user's own file: its mistakes get messages, and both fronts give the same report."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

import verify
from verify.cli import main
from verify.quantities import V_hat

GALLERY = Path(__file__).parents[2] / "docs" / "gallery"

MISTAKES = {
    "is not defined": "x = real(0, 1); claim = Lemma('a', y <= x)",
    "Did you mean 'x'": "x = real(0, 1)\n@quantity\ndef f(xx): return xx\nclaim = Lemma('a', f <= x)",
    "belongs to a run": "from verify.quantities import H\nx = real(0, 1); claim = Lemma('a', x <= H)",
    "has length 3 elsewhere": "x, y = real(0, 1, i=3), real(0, 1, i=4); claim = Lemma('a', x <= y)",
    "declares the axes": "x = real(0, 1, i=3)\n@quantity\ndef f(x): return x\nclaim = Lemma('a', f <= 1)",
    "Name one of its axes": "x = real(0, 1, i=3); claim = Lemma('a', sum_over(x, 'j') <= 3)",
    "2 < x is impossible": "x = real(0, 1); claim = Lemma('a', x <= 1, where=x > 2)",
    "K < 7 is impossible": "K = integer(1, 9); claim = Lemma('a', K <= 1, assumes=(K > 6) & (K < 7))",
    "from 1 to 0, is empty": "x = real(1, 0); claim = Lemma('a', x <= 1)",
    "the range of x": "n = integer(1, 3); x = real(n + 5, n); claim = Lemma('a', x <= 1)",
    "with integer": "n = real(1.1, 1.9); x = real(0, 1, i=n); claim = Lemma('a', x <= 1)",
    "nothing in it is random": "x = real(0, 1); claim = Lemma('a', x <= 1, fails_at_most=0.1)",
    "trial by trial": "n = integer(1, 2); claim = Lemma('a', sum_over(flips(0.5, episode=3)) <= n)",
    "with no quotes": "x = real(0, 1); claim = Lemma('a', x <= 1, over=Inputs(examples=[{'x': 1}]))",
    "one draw for each": "@adapted(episode=3)\ndef X(rng, past): return 1\nclaim = Lemma('a', X <= 1)",
    "rng, past": "n = integer(1, 2)\n@adapted(episode=n)\ndef X(past): return 1\nclaim = Lemma('a', X <= 1)",
    "(at n=0)": "n = integer(0, 2)\n@quantity\ndef f(n): return 1 // int(n)\nclaim = Lemma('a', f <= 1)",
}


@pytest.mark.parametrize("command", [["run", "--profile", "quick"], ["search", "--evaluations", "200"]])
@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_ends_with_status_2_and_says_what_to_change(message, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("draft.py").write_text(f"from verify import *\n{MISTAKES[message]}\n")
    found = CliRunner().invoke(main, [*command, "draft.py"])
    assert found.exit_code == 2, found.exception
    assert "draft.py" in found.output
    assert message in found.output


def test_a_chain_names_its_wrong_link():
    x = verify.real(0, 1)
    found = verify.run(verify.Lemma("steps", verify.chain(x**2, x / 2, x)), profile="quick")[
        "steps"
    ].violation
    assert (found.smallest.link, found.conclusion_survives) == ("x^2 <= x / 2", True)


def test_a_condition_that_draws_never_meet_is_solved_for():
    x, y = verify.real(0, 1), verify.real(0, 1)
    lemma = verify.Lemma("narrow", x <= y, where=(x > 0.61234) & (x < 0.61235) & (y < 0.3))
    assert verify.run(lemma, profile="quick")["narrow"].verdict == "violated"


def test_pytest_and_verify_run_give_the_same_results(pytester):
    pytester.path.joinpath("draft.py").write_text((GALLERY / "counting_false.py").read_text())
    pytester.runpytest_subprocess("draft.py", "--verify-out", "a").assert_outcomes(failed=1)
    verify.run("draft.py", out="b")
    a, b = (json.loads(Path(folder, "results.json").read_text())["lemmas"][0] for folder in "ab")
    names = [[Path(path).name for path in x["violation"].pop("witnesses")] for x in (a, b)]
    assert a == b
    assert names[0] == names[1]


@pytest.mark.parametrize(
    ("name", "agent", "optimism"),
    [("bernstein", "BernsteinUCBVI", "bern-optimism"), ("q_learning", "OptimisticQLearning", "optimism")],
)
def test_the_example_agents_meet_their_own_lemmas(name, agent, optimism):
    options = {
        "algorithm": f"{GALLERY / name}_agent.py:{agent}",
        "mdp": "random:S=2,A=2,H=2",
        "episodes": 1500,
    }
    results = verify.run(GALLERY / f"{name}_lemma.py", optimism, jobs=1, runs=1, **options)
    assert all(x.live_checks and not x.violations for x in results.lemmas)


def test_a_lemma_keeps_the_quantities_with_which_it_was_stated():
    """As in a notebook, where a lemma outlives the cell that it depends on."""
    notebook = {"quantity": verify.quantity}
    exec("@quantity\ndef cap(H): return H\n@quantity\ndef bound(cap): return cap", notebook)
    claim = verify.Lemma("capped", V_hat <= notebook["bound"], over=verify.Runs("ucbvi"))
    options = {"mdp": "random:S=2,A=2,H=2", "episodes": 20, "jobs": 1}
    assert verify.run(claim, **options)["capped"].verdict == "held"
    exec("@quantity\ndef cap(H): return H / 2", notebook)
    assert verify.run(claim, **options)["capped"].verdict == "held"
    with pytest.raises(verify.InputError, match="Define bound again"):
        verify.Lemma("capped", V_hat <= notebook["bound"], over=verify.Runs("ucbvi"))
    exec("@quantity\ndef bound(cap): return cap", notebook)
    claim = verify.Lemma("capped", V_hat <= notebook["bound"], over=verify.Runs("ucbvi"))
    assert verify.run(claim, **options)["capped"].verdict == "violated"
