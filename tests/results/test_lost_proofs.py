"""A proof that only another version of the prover lost is no regression."""

import pytest

from verify.campaign.provenance import provenance
from verify.results.baseline import Baseline
from verify.results.compare import compare
from verify.results.records import LemmaResult, Provenance, Results, Settings


def results(verdict, z3, **changes):
    stated = {"text": ["x <= 1"], "ranges": ["x in [0, 1]"], "kind": "symbolic", "required": True} | changes
    lemma = LemmaResult(id="step", source="", role="step", erratum=False, verdict=verdict, **stated)
    return Results(lemmas=[lemma], settings=Settings(), provenance=Provenance(versions={"z3-solver": z3}))


@pytest.mark.parametrize(
    ("after", "kind", "status"),
    [
        (results("inconclusive", "5.5"), "note", 0),
        (results("inconclusive", "4.13"), "lost", 1),
        (results("inconclusive", "5.5", text=["x <= 2"]), "lost", 1),
        (results("inconclusive", "5.5", ranges=["x in [0, 2]"]), "lost", 1),
        (results("inconclusive", "5.5", conditions=["where x < 1"]), "lost", 1),
        (results("violated", "5.5"), "violation", 1),
    ],
)
def test_only_an_unchanged_statement_under_another_prover_is_excused(tmp_path, after, kind, status):
    Baseline.of(results("proved", "4.13")).save(path := tmp_path / "baseline.json")
    after.gate = compare(Baseline.load(path), after, "baseline.json")
    assert ([x.kind for x in after.gate.findings], after.exit_status) == ([kind], status)
    assert ("z3-solver 5.5 in place of 4.13" in after.gate.findings[0].message) == (kind == "note")


def test_a_baseline_of_format_1_knows_no_prover_and_so_blames_nobody():
    baseline = Baseline(format=1, settings=Settings(), verdicts={"step": "proved"}, campaigns=[])
    assert compare(baseline, results("inconclusive", "5.5"), "baseline.json").passed


def test_the_provenance_names_the_libraries_that_decide_verdicts():
    assert {"z3-solver", "python-flint", "sympy", "clarabel"} <= set(provenance().versions)
