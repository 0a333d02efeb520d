"""Hypothesis looks for violations on generated MDPs, and shrinks those that are found.

It chooses instances, never the noise of a probability claim. Its runs feed no slack figure and no baseline.
"""

import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from verify.campaign.cases import Case, derive
from verify.campaign.observed import Observed
from verify.campaign.play import play
from verify.campaign.witnesses import stored_runs
from verify.loading.catalogue import Entry
from verify.loading.families import suite

EXAMPLES = {"quick": 6, "standard": 25, "deep": 300}
_SHRINK_RUNS = 80
_SHRINK_EPISODES = {True: 1_000_000, False: 10_000}  # for a fast and for a plain agent


def hunt(pattern: Case, examples: int, out: Path | None = None) -> dict[str, Observed]:
    """By id, the first run that refuted each lemma, among those that one run can refute.

    The witnesses that are stored in `out` are tried first.
    """
    found: dict[str, Observed] = {}

    def attempt(spec: str) -> None:
        seed = derive(pattern.seed, "hunt", spec)
        check(replace(pattern, mdp=spec, label="found by Hypothesis", seed=seed))

    def check(case: Case) -> None:
        played = play(case)
        for entry in case.entries:
            outcome, lemma = played.outcomes[entry.id], entry.lemma
            sure = lemma.fails_at_most is None or (
                lemma.given and outcome.first_violation < outcome.events_until
            )
            if outcome.failed and sure:
                found.setdefault(entry.id, Observed(outcome, case.label, played.instance, True, case))

    for case in stored_runs(pattern, out):
        check(case)
    explore(attempt, suite(pattern.subject.family).specs(), pattern.seed, examples)
    return found


class Failed(Exception):
    """Raised by an attempt, so that Hypothesis shrinks it."""


def shrink(entry: Entry, violated: Observed) -> Observed | None:
    """The smallest generated MDP on which a lemma that is already refuted fails too."""
    assert violated.case is not None
    episodes = min(violated.case.episodes, max(50, 4 * int(violated.outcome.first_violation)))
    pattern = replace(violated.case, entries=(entry,), episodes=episodes, stop_after=None, seed=0)
    allowed = min(_SHRINK_RUNS, _SHRINK_EPISODES[pattern.subject.fast] // episodes)
    tried: dict[str, Observed] = {}
    smallest: list[Observed] = []

    def attempt(spec: str) -> None:
        if spec not in tried and len(tried) < allowed:
            played = play(case := replace(pattern, mdp=spec), until_failure=True)
            tried[spec] = Observed(played.outcomes[entry.id], spec, played.instance, True, case)
        if spec in tried and tried[spec].outcome.failed:
            smallest[:] = [tried[spec]]  # Hypothesis ends by running its smallest example again
            raise Failed

    if allowed >= 5:
        explore(attempt, suite(pattern.subject.family).specs(), pattern.seed, allowed // 2)
    return smallest[0] if smallest else None


def explore(attempt: Callable[[Any], None], strategy: Any, seed: int, examples: int) -> None:
    """Call `attempt` on values of a Hypothesis strategy. It may call `hypothesis.target`."""
    import hypothesis
    from hypothesis import configuration

    options: Any = hypothesis.settings(
        hypothesis.settings.get_profile("default"),
        max_examples=examples,
        database=None,
        deadline=None,
        derandomize=False,
        phases=[hypothesis.Phase.generate, hypothesis.Phase.target, hypothesis.Phase.shrink],
        verbosity=hypothesis.Verbosity.quiet,
        report_multiple_bugs=False,
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    # Hypothesis would leave a .hypothesis folder in the user's project.
    with tempfile.TemporaryDirectory(prefix="lemmacheck-") as home:
        configuration.set_hypothesis_home_dir(home)
        try:
            given: Any = hypothesis.given(strategy)
            test = given(lambda value: attempt(value))
            hypothesis.seed(seed)(options(test))()
        except Failed:
            pass
        finally:
            configuration.set_hypothesis_home_dir(None)
