"""Every planted bug violates a lemma, and no legitimate variant does. tests/sweep_seeds.py tries more."""

from importlib import import_module
from pathlib import Path

import pytest

from verify import mutants
from verify.campaign import engine
from verify.campaign.cases import plan
from verify.campaign.catalogue import select
from verify.campaign.play import play
from verify.campaign.subject import Subject
from verify.campaign.workers import Workers
from verify.results import Settings

BUGS = [kind for family in mutants.PLANTED for kind in mutants.bugs(family)]
VARIANTS = [
    kind
    for file in sorted(Path(__file__).with_name("variants").glob("[a-z]*.py"))
    for kind in import_module(f"variants.{file.stem}").VARIANTS
]


def named(kind):
    return f"{kind.family}/{kind.__name__}"


def run(kind, **settings):
    chosen = Settings(profile="quick", **settings)
    return engine.run(chosen, subject=Subject.of(kind), workers=Workers(1), explore=False)


def breaks_a_sure_lemma(kind):
    """The runs of the quick profile, up to the first violation that one run suffices for."""
    for case in plan(select([]), Settings(profile="quick"), Subject.of(kind), None).cases:
        outcomes = play(case, until_failure=True).outcomes
        if any(outcomes[x.id].failed and x.lemma.fails_at_most is None for x in case.entries):
            return True
    return False


@pytest.mark.parametrize("kind", BUGS, ids=named)
def test_the_bug_is_caught(kind):
    assert breaks_a_sure_lemma(kind) or run(kind).exit_status == 1


def test_there_are_forty_bugs_and_each_says_what_is_wrong():
    assert len(set(BUGS)) == len(BUGS) >= 40
    assert {kind.family for kind in BUGS} == set(mutants.PLANTED)
    assert all(vars(kind)["__doc__"] for kind in BUGS)


@pytest.mark.parametrize("kind", VARIANTS, ids=named)
def test_the_variant_violates_nothing(kind):
    shorter = {} if kind.family == "optimistic-linear" else {"episodes": 600}
    results = run(kind, runs=1, **shorter)
    assert [lemma.id for lemma in results.lemmas if lemma.failed] == []
    assert any(lemma.verdict == "held" for lemma in results.lemmas)
