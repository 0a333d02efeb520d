"""Every planted bug violates a lemma, and no legitimate variant does. tests/sweep_seeds.py tries more."""

import pytest
from sweep_seeds import BUGS, VARIANTS, cause, named, run

from verify.loading.families import families


@pytest.mark.parametrize("kind", BUGS, ids=named)
def test_the_bug_is_caught(kind):
    assert cause(kind, seed=0) is not None


def test_there_are_forty_bugs_and_each_says_what_is_wrong():
    assert len(set(BUGS)) == len(BUGS) >= 40
    assert {kind.family for kind in BUGS} == set(families()) - {"optimistic"}
    assert all(vars(kind)["__doc__"] for kind in BUGS)


@pytest.mark.parametrize("kind", VARIANTS, ids=named)
def test_the_variant_violates_nothing(kind):
    shorter = {} if kind.family == "optimistic-linear" else {"episodes": 600}
    results = run(kind, runs=1, **shorter)
    assert [lemma.id for lemma in results.lemmas if lemma.failed] == []
    assert any(lemma.verdict == "held" for lemma in results.lemmas)
