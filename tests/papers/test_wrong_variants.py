"""Each lemma catches the wrong variant that it declares."""

from functools import cache

import pytest

import verify
from verify.loading.catalogue import catalogue, topic

TRUE = {id: lemma for id, lemma in catalogue().items() if not lemma.erratum}


@cache
def campaign(folder, algorithm):
    """One simulation serves all the variants of a topic that run the same algorithm."""
    from verify.campaign.workers import Workers
    from verify.commands.run import run
    from verify.loading.catalogue import Entry
    from verify.results.records import Settings

    chosen = [x for x in TRUE.values() if x.wrong and (topic(x), x.wrong.algorithm) == (folder, algorithm)]
    entries = [Entry(lemma.variant(), named=True) for lemma in chosen]
    settings = Settings(algorithm=algorithm, profile="quick")
    return run(settings, entries=entries, workers=Workers(1), explore=False)


@pytest.mark.parametrize("id", TRUE, ids=lambda id: f"{topic(TRUE[id])}/{id}")
def test_the_wrong_variant_is_caught(id):
    lemma = TRUE[id]
    assert isinstance(lemma.wrong, verify.Wrong), "every lemma declares a wrong variant"
    found = campaign(topic(lemma), lemma.wrong.algorithm)[id]
    assert found.verdict == "violated", f"{lemma.wrong.why}: max ratio {found.max_ratio}, {found.reason}"
