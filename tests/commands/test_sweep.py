"""`--sweep` gives one row for each value, on the seeds of a plain run."""

from pathlib import Path

import pytest
from click.testing import CliRunner

import verify
from verify.campaign.workers import Workers
from verify.cli import main
from verify.commands.sweep import sweep
from verify.results.records import Results, Settings

GALLERY = Path(__file__).parents[2] / "docs" / "gallery"
SMALL = {"mdp": "random:S=2,A=2,H=2", "episodes": 2000, "runs": 2}


def swept(option, lemma, **settings):
    return sweep(option, Settings(select=[str(lemma)], profile="quick", **settings), Workers(1))


@pytest.mark.parametrize(
    ("option", "same"),
    [
        ("bonus_scale=1,0.2", {"algorithm": "ucbvi:bonus_scale=0.2"}),
        ("delta=0.01,0.5", {"delta": 0.5}),
        ("S=2,3", {"mdp": "random:S=3,A=2,H=2"}),
        ("K=100,1e3", {"episodes": 1000}),
    ],
)
def test_a_row_is_the_plain_run_at_its_value(option, same):
    first, last = swept(option, "counting-bound", **SMALL).sweep.rows
    plain = verify.run("counting-bound", jobs=1, **SMALL | same)
    assert last.max_ratio == plain["counting-bound"].max_ratio
    assert last.regret == pytest.approx(sum(plain.regrets[0].totals) / 2)
    assert first.regret != last.regret


def test_a_value_outside_the_assumptions_is_evaluated_and_refutes_nothing():
    results = swept("ridge=0.01,1", "elliptical-potential", episodes=100, runs=1)
    outside, inside = results.sweep.rows
    assert (outside.verdict, outside.outside) == ("violated", "it assumes 1 <= ridge")
    assert (inside.verdict, inside.outside) == ("held", "")
    assert results.exit_status == 0


@pytest.mark.parametrize(("bound", "verdict", "status"), [("0", "violated", 1), ("H * (H - 1)", "held", 0)])
def test_the_verdict_is_that_of_the_instances_inside_the_assumptions(tmp_path, bound, verdict, status):
    """The suite has instances with H = 1, and only they break the second statement."""
    tmp_path.joinpath("draft.py").write_text(
        "from verify import Lemma, Runs\nfrom verify.quantities import H, V_star\n"
        f"x = Lemma('x', V_star <= {bound}, over=Runs('ucbvi'), assumes=[H >= 2])"
    )
    results = swept("delta=0.1,0.2", tmp_path / "draft.py", episodes=20, runs=1)
    assert [(row.verdict, row.outside) for row in results.sweep.rows] == [(verdict, "")] * 2
    assert results.exit_status == status


def test_a_named_lemma_is_untested_unless_each_value_inside_tested_it():
    assert swept("ridge=0.01,0.1", "elliptical-potential", episodes=20, runs=1).exit_status == 3
    results = swept("bonus_scale=1,100", "optimism", mdp="gamble:H=2", episodes=600, runs=100)
    assert [row.verdict for row in results.sweep.rows] == ["held", "vacuous"]
    assert results.exit_status == 3


def test_an_input_is_swept_from_the_command_line(tmp_path):
    words = [
        "run",
        str(GALLERY / "counting_false.py"),
        "--sweep=K=1,2",
        "--profile=quick",
        f"--out={tmp_path}",
    ]
    assert CliRunner().invoke(main, words).exit_code == 1
    assert [row.verdict for row in Results.load(tmp_path / "results.json").sweep.rows] == ["held", "violated"]


@pytest.mark.parametrize(
    "option", ["delta", "delta=", "delta=0.1,2", "delta=nan", "bonus=1", "bonus_scale=-1", "S=0", "K=1.5"]
)
def test_bad_values_are_refused_before_any_run(option):
    with pytest.raises(verify.InputError):
        swept(option, "optimism")
