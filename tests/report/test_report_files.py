"""The files that the report writes, its formulas, and `verify report`."""

import csv
import io
import sys

import pytest
from click.testing import CliRunner
from references.reports import everything, lemma, real

from verify.campaign.describe import describe
from verify.cli import main
from verify.loading.catalogue import catalogue
from verify.report import write_report
from verify.report.exports import slack_table
from verify.report.formulas import Formulas, pieces
from verify.report.output import write
from verify.results.records import Results

NESTED = r"\left(\sum_h \left[\sqrt{\frac{\ln\left(\frac{1}{\delta}\right)}{N}}\right]_s + \hat{V}\right)"


def contents(folder):
    return {
        path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.*") if path.name[0] != "."
    }


def test_verify_report_rebuilds_the_same_files(tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    first.mkdir()
    write(real("ucbvi"), first)
    done = CliRunner().invoke(main, ["report", str(first / "results.json"), "--out", str(second)])
    assert done.exit_code == 0 and str(second / "index.html") in done.output
    (first / "results.json").unlink()
    assert contents(first) == contents(second)


def test_verify_report_writes_beside_the_results(tmp_path):
    (tmp_path / "results.json").write_text(everything(x=float("inf")).model_dump_json())
    assert CliRunner().invoke(main, ["report", str(tmp_path)]).exit_code == 0
    assert "The gate failed" in (tmp_path / "index.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("content", [None, "{", "[]", '{"format": 99}', '{"format": 1, "lemmas": [{}]}'])
def test_verify_report_refuses_what_is_not_results(tmp_path, content):
    file = tmp_path / "results.json"
    if content:
        file.write_text(content)
    done = CliRunner().invoke(main, ["report", str(file)])
    assert done.exit_code == 2 and str(file) in done.output and not (tmp_path / "index.html").exists()


def test_old_figures_go_and_the_users_files_stay(tmp_path):
    write_report(everything(), tmp_path)
    folder = tmp_path / "figures"
    copied, edited, *others = sorted(folder.iterdir())
    (folder / "copy.svg").write_bytes(copied.read_bytes())
    edited.write_bytes(edited.read_bytes().replace(b"#fff", b"#eee"))
    (folder / "mine.svg").write_bytes(b"\xff<svg/>")
    (folder / "folder.svg").mkdir()
    write_report(Results(), tmp_path)
    assert others and {x.name for x in folder.iterdir()} == {
        "copy.svg",
        edited.name,
        "mine.svg",
        "folder.svg",
    }


def test_the_csv_keeps_numbers_whole_and_text_harmless():
    lemmas = [lemma(id, min_slack=-1 / 3, title='a, "b"\nc') for id in ("=1+1", "\t@x", "-x", "plain")]
    rows = list(csv.DictReader(io.StringIO(slack_table(Results(lemmas=lemmas)))))
    assert [row["id"] for row in rows] == ["'=1+1", "'\t@x", "'-x", "plain"]
    assert (float(rows[0]["min_slack"]), rows[0]["max_ratio"], rows[0]["title"]) == (-1 / 3, "", 'a, "b"\nc')


def test_every_formula_of_the_catalogue_can_be_typeset():
    formulas, described = Formulas({}), [describe(x) for x in catalogue().values()]
    forms = {f for x in described for f in (*x.latex, *x.definitions, *x.ranges, *x.notation)}
    assert [form for form in sorted(forms) if "untypeset" in formulas(form)] == []
    formulas.save()


@pytest.mark.parametrize("latex", [r"\frac{1", r"\nosuchcommand x", "界", "", r"\left( x", "{" * 2000])
def test_a_formula_that_cannot_be_typeset_is_shown_as_text(latex):
    assert Formulas({})(latex, "a < b") == '<code class="untypeset">a &lt; b</code>'


def test_formulas_break_only_at_their_outermost_relations():
    assert pieces(r"\sum_{i \le k} x \le \left[y = z\right] = 1") == [
        *(r"\sum_{i \le k} x", r"\le", r"\left[y = z\right]", "=", "1")
    ]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_the_quicker_rows_change_no_layout(monkeypatch):
    from verify.report import typesetter

    quick = typesetter.typeset(NESTED, {})
    monkeypatch.delattr(typesetter._Row, "_get_height_nostretch")
    assert quick is not None and typesetter.typeset(NESTED, {}) == quick


def test_the_cache_spares_the_typesetter_and_may_be_damaged_or_missing(tmp_path, monkeypatch):
    def typeset():
        shared = {}
        formulas = Formulas(shared)
        markup = formulas(NESTED)
        formulas.save()
        return markup, shared

    monkeypatch.setenv("LEMMACHECK_CACHE", str(tmp_path))
    fresh = typeset()
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "verify.report.typesetter", None)
        assert typeset() == fresh
    (file,) = tmp_path.iterdir()
    file.write_text("{")
    assert typeset() == fresh
    monkeypatch.setenv("LEMMACHECK_CACHE", str(file))
    assert typeset() == fresh
