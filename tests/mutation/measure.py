"""Holds mutants and rewrites of an agent against the lemmas of its family, under the quick profile."""

import random
import warnings
from dataclasses import dataclass, field, replace
from functools import cache

from mutation.plans import ALL, POLICY_AND_V, changes
from mutation.source import mutants, original

from verify.base.errors import AgentError
from verify.campaign.workers import Workers
from verify.commands.check_family import cause
from verify.commands.run import run
from verify.loading.catalogue import select
from verify.loading.families import find
from verify.loading.subject import Subject
from verify.results.records import Settings

TARGETS = {ALL: 0.95, POLICY_AND_V: 0.90}


@dataclass
class Score:
    """Lists of changes to the source. Those in `caught` and `survived` are by view."""

    total: int
    tried: int = 0
    crashed: list = field(default_factory=list)
    unchanged: list = field(default_factory=list)
    free: list = field(default_factory=list)
    caught: dict = field(default_factory=lambda: {view: [] for view in TARGETS})
    survived: dict = field(default_factory=lambda: {view: [] for view in TARGETS})

    def counts(self, view):
        return len(self.caught[view]), len(self.caught[view]) + len(self.survived[view])


@cache
def _owed(family):
    return [entry for entry in select([]) if find(family).owes(entry.lemma)]


def violated(kind, view=ALL, seed=0):
    """The first lemma that an agent violates, or None."""
    subject = replace(Subject.of(kind), blind=view == POLICY_AND_V)
    return cause(subject, _owed(kind.family), Settings(profile="quick", seed=seed))


def alarms(kind, seed, episodes):
    """The lemmas that an agent violates, in one run on each instance of the quick profile."""
    subject = Subject.of(kind)
    settings = Settings(algorithm=subject.name, profile="quick", seed=seed, runs=1, episodes=episodes)
    results = run(settings, entries=_owed(kind.family), subject=subject, workers=Workers(1), explore=False)
    assert any(lemma.verdict == "held" for lemma in results.lemmas)
    return [lemma.id for lemma in results.lemmas if lemma.failed]


def score(family, style, most=None, seed=0):
    """Of all mutants, or of `most` that are drawn at random."""
    source = original(family, style)
    reference, everyone = source.build(), mutants(source)
    drawn = everyone if most is None else random.Random(seed).sample(everyone, min(most, len(everyone)))
    found = Score(len(everyone), len(drawn))
    with warnings.catch_warnings(action="ignore"):  # mutants divide by zero
        for mutant in drawn:
            _add(found, reference, mutant, seed)
    return found


def _add(found, reference, mutant, seed):
    kind = mutant.build()
    try:
        views, differs = changes(reference, kind)
    except Exception:
        found.crashed.append(mutant.change)
        return
    try:
        causes = {view: violated(kind, view, seed) for view in views}
    except AgentError:
        found.crashed.append(mutant.change)
        return
    if not views:
        (found.free if differs else found.unchanged).append(mutant.change)
    for view, lemma in causes.items():
        (found.caught if lemma else found.survived)[view].append(mutant.change)
