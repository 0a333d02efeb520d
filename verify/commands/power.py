"""Measures the power of the lemmas: which catch each planted bug, and how small a cut in the bonus shows."""

import inspect
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

from verify.campaign.provenance import provenance
from verify.campaign.workers import Advance, Job, Workers
from verify.commands.run import run, validate
from verify.loading.catalogue import Entry, select
from verify.loading.families import bugs
from verify.loading.subject import Subject
from verify.results.baseline import Baseline
from verify.results.compare import compare
from verify.results.records import Bug, Catch, Power, Results, Settings

SCALES = (*(round(2 ** (-i / 2), 4) for i in range(1, 21)), 0.0)  # of the bonus, from the smallest cut on


def measure(families: Sequence[str], settings: Settings, workers: Workers) -> Results:
    validate(settings)
    kinds = [kind for family in families for kind in bugs(family)]
    scaled = [family for family in families if _scale_setting(family)]
    work: list[Callable[[], Any]] = [partial(trial, kind, settings) for kind in kinds]
    work += [partial(bonus_cut, algorithm, settings) for algorithm in scaled]
    jobs = [Job(partial(_quietly, x), 5.0) for x in work]
    done = {position: found for position, _, found in workers.run("planting bugs", jobs)}
    found = [done[position] for position in range(len(jobs))]
    power = Power(bugs=found[: len(kinds)], bonus_cuts=dict(zip(scaled, found[len(kinds) :], strict=True)))
    return Results(settings=settings, provenance=provenance(workers.used), power=power)


def _quietly(work: Callable[[], Any], advance: Advance) -> Any:
    return work()


def trial(kind: type, settings: Settings) -> Bug:
    """One bug, with all that it exposes and then with only its policy and V."""
    subject = Subject.of(f"{kind.__module__}:{kind.__name__}")
    blind = _run(replace(subject, blind=True), settings)
    return Bug(
        name=kind.__name__,
        family=subject.family,
        description=(inspect.getdoc(kind) or "").partition("\n")[0],
        caught=_catches(_run(subject, settings)),
        caught_blind=_catches(blind),
        regressed_blind=_regressions(subject, blind),
    )


def bonus_cut(algorithm: str, settings: Settings) -> float | None:
    """The largest of SCALES that breaks a guarantee, by bisection, or None where not even 0 does."""
    guarantees = [entry for entry in select([]) if entry.lemma.role == "guarantee"]

    def breaks(scale: float) -> bool:
        subject = Subject.of(algorithm).with_settings({_scale_setting(algorithm): scale})
        return bool(_catches(_run(subject, settings, guarantees)))

    position = bisect_left(SCALES, True, key=breaks)
    return SCALES[position] if position < len(SCALES) else None


def _scale_setting(algorithm: str) -> str:
    """The setting that scales its bonus, or the width of its confidence set."""
    parameters = inspect.signature(Subject.of(algorithm).agent).parameters
    return next((name for name in parameters if name.endswith("_scale")), "")


def _run(subject: Subject, settings: Settings, entries: Sequence[Entry] | None = None) -> Results:
    own = settings.model_copy(update={"algorithm": subject.name})
    results = run(own, entries=entries, subject=subject, workers=Workers(1), explore=False)
    if not results.complete:
        raise KeyboardInterrupt
    return results


def _catches(results: Results) -> list[Catch]:
    """In the order of the proof."""
    return [
        Catch(lemma=lemma.id, role=lemma.role, episode=lemma.violation.first.at.get("episode"))
        for lemma in results.lemmas
        if lemma.failed and lemma.violation and not lemma.erratum
    ]


def _regressions(subject: Subject, blind: Results) -> list[str]:
    """What the gate finds beside violations, against the built-in seen in the same way."""
    if subject.learns_rewards != Subject.of(subject.family).learns_rewards:
        return []  # it would differ from the built-in even without its bug
    baseline = _reference(subject.family, subject.fast, blind.settings.profile, blind.settings.seed)
    findings = compare(baseline, blind, subject.family).findings
    words = {"regret": "regret", "slack": "slack of {}", "lost": "{} not live"}
    return [words[x.kind].format(x.subject) for x in findings if x.kind in words]


@cache
def _reference(family: str, fast: bool, profile: Any, seed: int) -> Baseline:
    built_in = replace(Subject.of(family), blind=True, as_plain=not fast)
    return Baseline.of(_run(built_in, Settings(profile=profile, seed=seed)))
