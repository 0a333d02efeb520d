"""`verify power`, on a few bugs."""

import pytest

from verify import Results
from verify.commands import planted, power
from verify.episodic.family import Batch
from verify.loading.families import find
from verify.loading.subject import Subject
from verify.results.records import Settings


@pytest.fixture(autouse=True)
def few_runs(monkeypatch):
    for lists in (find("ucbvi").compiled_runs, find("ucbvi").runs):
        monkeypatch.setitem(lists, "quick", [Batch("gamble:H=2", 600, 12)])
    planted._reference.cache_clear()
    yield
    planted._reference.cache_clear()


def plant(monkeypatch, *names):
    Subject.of("ucbvi")  # so that the names of its real bugs are known
    monkeypatch.setitem(vars(find("ucbvi")), "bugs", names)
    monkeypatch.setattr(Subject, "member", lambda family, name, paper: Subject.of(name))


def test_it_shows_which_lemma_caught_which_bug(verify_command, monkeypatch):
    plant(monkeypatch, "ucbvi/NoBonus", "ucbvi/HalfBonus")
    done = verify_command("power", "--family", "ucbvi", "--jobs", 1)
    found = Results.load("reports/results.json").power
    none, half = found.bugs
    assert done.exit_code == 0
    assert (none.caught[0].lemma, none.caught[0].episode) == ("bonus-formula", 1)  # no cell is visited before
    assert "optimism" in [catch.lemma for catch in none.caught_blind]
    assert (half.caught[0].lemma, half.caught_blind[0].lemma) == ("bonus-formula", "value-backup")
    assert found.bonus_cuts["ucbvi"] in power.SCALES[2:]  # half the bonus is provably enough
    assert "lemmas caught 2 of 2 bugs" in done.output


def test_a_missed_bug_fails_the_command(verify_command, monkeypatch):
    plant(monkeypatch, "ucbvi")
    monkeypatch.setattr(power, "bonus_cut", lambda algorithm, settings: None)
    done = verify_command("power", "--family", "ucbvi", "--jobs", 1)
    assert done.exit_code == 1
    assert "MISSED" in done.output


def test_the_cut_is_the_first_that_breaks_a_guarantee(monkeypatch):
    monkeypatch.setattr(power, "catalogue_run", lambda subject, *rest: subject.settings["bonus_scale"])
    monkeypatch.setattr(power, "_catches", lambda scale: ["optimism"] * (scale < 0.1))
    assert power.bonus_cut(Subject.of("ucbvi"), Settings()) == max(x for x in power.SCALES if x < 0.1)


def test_an_unknown_family_is_refused(verify_command):
    done = verify_command("power", "--family", "ucbv")
    assert done.exit_code == 2
    assert "Did you mean 'ucbvi'" in done.output
