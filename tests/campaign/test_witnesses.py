"""Witnesses are round, replay without an edit, come first in later runs, and stay."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

import verify
from verify.cli import main
from verify.commands.run import run
from verify.results.records import Settings

HEAD = "from verify import *\n"
FALSE = HEAD + "x, y = real(0, 10), real(0, 10)\nclaim = Lemma('draft', x * y <= 5 + x)\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def checked(code, name="draft.py", **settings):
    Path(name).write_text(code)
    return run(Settings(select=[name], profile="quick", **settings), out=Path("out")).lemmas[0]


def replayed(*words):
    found = CliRunner().invoke(main, ["replay", *words])
    return found.exit_code, found.output


def test_the_smallest_is_round_and_the_worst_is_worst():
    smallest, worst = (json.loads(Path(x).read_text()) for x in checked(FALSE).violation.witnesses)
    assert all(value == round(value) for value in smallest["inputs"].values())
    assert smallest["lhs"] - smallest["rhs"] < 10
    assert (worst["format"], worst["inputs"], worst["lhs"]) == (1, {"x": 10, "y": 10}, 100)


def test_a_sequence_shrinks_to_its_fewest_members():
    code = "K = integer(1, 40); x = vectors(episode=K, dim=3)\n"
    found = checked(HEAD + code + "claim = Lemma('draft', norm(sum_over(x, 'episode')) <= 2.5)")
    inputs = json.loads(Path(found.violation.witnesses[0]).read_text())["inputs"]
    assert inputs["K"] == 3
    assert all(sorted(map(abs, row)) == [0, 0, 1] for row in inputs["x"])


def test_replay_follows_the_lemma_through_its_repair(monkeypatch):
    witness = str(Path(checked(FALSE).violation.witnesses[1]).resolve())
    with monkeypatch.context() as elsewhere:
        elsewhere.chdir("out")
        status, output = replayed(witness)
    assert status == 1
    assert "certified in exact arithmetic, by a margin of 85" in output
    Path("draft.py").write_text(FALSE.replace("5 + x", "100"))
    status, output = replayed(witness)
    assert (status, "not violated" in output) == (0, True)
    Path("draft.py").write_text(FALSE.replace("0, 10", "0, 2"))
    status, output = replayed(witness)  # nothing is checked there now
    assert (status, "outside the ranges" in output) == (3, True)


def test_a_stored_witness_is_tried_first():
    # The needle is inside a function, so that no point is drawn from its literal.
    hidden = "x = real(0, 1)\n@quantity\ndef found(x): return max(0, 1 - 1e7 * abs(x - 0.123457))\n"
    needle = hidden + "claim = Lemma('draft', found <= 0.5{})"
    assert checked(HEAD + needle.format("")).verdict == "held"
    checked(HEAD + needle.format(", over=Inputs({x: x}, examples=[{x: 0.123457}])"))
    assert checked(HEAD + needle.format("")).verdict == "violated"
    assert checked(HEAD + needle.format("").replace("0, 1)", "0.2, 1)")).verdict == "held"


def test_no_other_lemma_overwrites_a_witness():
    first = {path: Path(path).read_text() for path in checked(FALSE).violation.witnesses}
    checked(FALSE, "other.py")
    checked(FALSE.replace("5 + x", "6"))
    checked(FALSE.replace("'draft'", "'../draft'"))
    assert {path: Path(path).read_text() for path in first} == first
    assert len(list(Path("out/witnesses").iterdir())) == 8


def test_a_witness_of_samples_replays():
    code = "p = real(0, 1)\nclaim = Lemma('draft', flips(p, episode=2) <= 0.5, fails_at_most=p)"
    assert replayed(checked(HEAD + code).violation.witnesses[0])[0] == 1


def test_a_witness_of_a_run_replays():
    code = "from verify.quantities import gap\nclaim = Lemma('draft', gap <= 0.01, over=Runs('ucbvi'))"
    found = checked(HEAD + code, episodes=50, runs=1)
    status, output = replayed(found.violation.witnesses[1])
    assert status == 1
    assert f"{found.violation.worst.lhs:.10g}" in output
    assert "floating point only" in output


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format": 2}, "Upgrade"),
        ({"file": "gone.py"}, "--lemma"),
        ({"lemma": "drafts"}, "Did you mean 'draft'"),
        ({"inputs": {"x": 1}}, "Restore their names"),
        ({"inputs": {"x": "__import__('os')", "y": 1}}, "not numbers"),
        ({"inputs": None}, "either"),
    ],
)
def test_a_damaged_witness_is_bad_input(change, message):
    path = Path(checked(FALSE).violation.witnesses[0])
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    status, output = replayed(str(path))
    assert status == 2
    assert message in output


def test_nothing_is_stored_without_a_folder():
    Path("draft.py").write_text(FALSE)
    assert verify.run("draft.py", profile="quick")["draft"].violation.witnesses == []
    assert not Path("reports").exists()
