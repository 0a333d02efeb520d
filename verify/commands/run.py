"""Runs a campaign from start to end. Every front calls this."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from verify.base.errors import InputError
from verify.campaign import witnesses
from verify.campaign.cases import Case, merged, plan
from verify.campaign.observed import Observed, command
from verify.campaign.play import Played, play
from verify.campaign.probability import Trial
from verify.campaign.provenance import provenance
from verify.campaign.summary import earliest, summarise
from verify.campaign.workers import Advance, Job, WorkerLostError, Workers
from verify.claims.tally import grid
from verify.episodic.mdp import Instance
from verify.loading.catalogue import Entry, select
from verify.loading.subject import Subject
from verify.results.records import LemmaResult, Regret, Results, Settings
from verify.search import hunt, points

MOST_EPISODES, MOST_RUNS = 2 * 10**9, 100_000  # counts are kept in 32 bits
_SHRUNK = (
    3  # violated lemmas are shrunk in the order of the proof, up to this many; later ones follow from them
)


def run(
    settings: Settings,
    *,
    entries: Sequence[Entry] | None = None,
    subject: Subject | None = None,
    instance: Instance | None = None,
    workers: Workers | None = None,
    out: Path | None = None,
    explore: bool = True,
    despite_assumptions: bool = False,
    ranges: Mapping[str, tuple[float, float]] | None = None,
) -> Results:
    """`entries`, `subject` and `instance` stand in for the settings that name them. Witnesses are kept in
    `out`. Without `explore`, Hypothesis neither hunts nor shrinks. `ranges` replace those of inputs, by name.
    """
    validate(settings)
    if subject is None and settings.algorithm is not None:
        subject = Subject.of(settings.algorithm)
    entries = select(settings.select) if entries is None else entries
    engine = _Engine(settings, entries, subject, instance, workers or Workers(), out)
    if despite_assumptions:
        engine.campaign.cases = [replace(case, despite_assumptions=True) for case in engine.campaign.cases]
    if not explore:
        engine.campaign.hunts = []
    try:
        engine.first_pass(points.Options(explore, despite_assumptions, ranges or {}))
        if settings.runs is None:
            engine.further_runs()
        if explore:
            engine.shrink()
    except KeyboardInterrupt:
        if not engine.played:
            raise  # there is nothing to keep, so earlier results stay
        return engine.results("it was interrupted")
    except WorkerLostError as error:
        return engine.results(str(error))
    return engine.results()


def validate(settings: Settings) -> None:
    if not 0 < settings.delta < 1:
        raise InputError(
            f"delta is {settings.delta}. Give a probability strictly between 0 and 1, such as 0.05."
        )
    for name, value, most in (
        ("episodes", settings.episodes, MOST_EPISODES),
        ("runs", settings.runs, MOST_RUNS),
    ):
        if value is not None and not 1 <= value <= most:
            raise InputError(f"{name} is {value}. Give a whole number from 1 to {most:,}.")
    if settings.seed < 0:
        raise InputError(f"the seed is {settings.seed}. Give a whole number from 0 up.")


def _play(case: Case, advance: Advance) -> Played:
    return play(case, lambda episodes: advance(episodes / (case.stop_after or case.episodes)))


def _quietly(work: Callable[[], Any], advance: Advance) -> Any:
    return work()


def _estimate(case: Case) -> float:
    """Seconds, roughly. It only orders the jobs, and decides whether to start workers."""
    each = (1e-6 + 1e-7 * len(case.entries)) * max(1, case.cells / 100) + (0 if case.subject.fast else 1e-4)
    return 2e-4 * (10 + len(case.entries)) + each * (case.stop_after or case.episodes)


class _Engine:
    def __init__(
        self,
        settings: Settings,
        entries: Sequence[Entry],
        subject: Subject | None,
        instance: Instance | None,
        workers: Workers,
        out: Path | None,
    ):
        self.settings, self.subject, self.workers, self.out = settings, subject, workers, out
        self.campaign = plan(entries, settings, subject, instance or settings.mdp)
        self.played: list[tuple[Case, Played]] = []
        self.examined: dict[str, points.Examined] = {}
        self.hunted: dict[str, Observed] = {}
        self.shrunk: dict[str, Observed] = {}
        self.seconds = 0.0

    def first_pass(self, options: points.Options) -> None:
        campaign, examples = self.campaign, hunt.EXAMPLES[self.settings.profile]
        others = [
            Job(partial(_quietly, partial(points.examine, entry, self.settings, self.out, options)), 0.1)
            for entry in campaign.on_inputs
        ]
        others += [
            Job(partial(_quietly, partial(hunt.hunt, case, examples, self.out)), examples * _estimate(case))
            for case in campaign.hunts
        ]

        def keep(position: int, found: Any) -> None:
            if position < len(campaign.on_inputs):
                self.examined[campaign.on_inputs[position].id] = found
            else:
                self.hunted |= found

        self._run("checking", campaign.cases, others, keep)

    def further_runs(self) -> None:
        self._run("adding runs", merged(case for trial in self._trials().values() for case in trial.top_up()))
        while cases := [case for trial in self._trials().values() for case in trial.follow_up()]:
            self._run("confirming failures", cases)

    def shrink(self) -> None:
        observed, trials = self._observed(), self._trials()
        chosen: list[tuple[Entry, Observed]] = []
        for entry in self.campaign.entries:
            failed = [s for s in observed[entry.id] if s.outcome.failed and s.case and not s.case.pinned]
            if failed and not entry.lemma.erratum and (entry.id not in trials or trials[entry.id].rejected):
                chosen.append((entry, earliest(entry, failed)[0]))
        chosen = chosen[:_SHRUNK] + [pair for pair in chosen[_SHRUNK:] if pair[0].lemma.headline]
        jobs = [Job(partial(_quietly, partial(hunt.shrink, *pair)), 0.5) for pair in chosen]
        for position, _, smallest in self.workers.run("shrinking", jobs):
            if smallest is not None:
                self.shrunk[chosen[position][0].id] = smallest

    def _run(
        self,
        task: str,
        cases: Sequence[Case],
        others: Sequence[Job] = (),
        keep: Callable[[int, Any], None] | None = None,
    ) -> None:
        """Results are put in the order of the cases, so that it does not matter who ran them or when."""
        done: dict[int, Played] = {}
        busy: dict[str, float] = defaultdict(float)
        jobs = [*(Job(partial(_play, case), _estimate(case)) for case in cases), *others]
        try:
            for position, worker, found in self.workers.run(task, jobs):
                if keep is not None and position >= len(cases):
                    keep(position - len(cases), found)
                    continue
                done[position] = found
                busy[worker] += found.seconds
                if found.interrupted:
                    raise KeyboardInterrupt
        finally:
            self.played += [(cases[position], done[position]) for position in sorted(done)]
            self.seconds += max(busy.values(), default=0.0)

    def _observed(self) -> dict[str, list[Observed]]:
        found: dict[str, list[Observed]] = defaultdict(list)
        for case, played in self.played:
            for id, outcome in played.outcomes.items():
                apart = played.degenerate and not case.pinned
                found[id].append(Observed(outcome, case.label, played.instance, apart, case))
        for id, examined in self.examined.items():
            found[id] += examined.observed
        for id, seen in self.hunted.items():
            if not any(s.outcome.first_violation < s.outcome.events_until for s in found[id]):
                found[id].append(seen)
        return defaultdict(list, {id: _inside(observed) for id, observed in found.items()})

    def _trials(self) -> dict[str, Trial]:
        observed = self._observed()
        claims = [entry for entry in self.campaign.entries if entry.lemma.fails_at_most is not None]
        trials = {entry.id: Trial(entry, observed[entry.id], len(claims)) for entry in claims}
        return {id: trial for id, trial in trials.items() if trial.observed}

    def results(self, stopped: str = "") -> Results:
        observed, trials = self._observed(), self._trials()
        lemmas = [
            self._result(entry, observed[entry.id], trials.get(entry.id)) for entry in self.campaign.entries
        ]
        if all(lemma.verdict == "skipped" for lemma in lemmas):  # to check nothing is no success
            for lemma in lemmas:
                lemma.required = True
        shown = {s.instance for x in lemmas for s in (x.tightest, x.violation and x.violation.first) if s}
        return Results(
            complete=not stopped,
            total_episodes=sum(played.episodes for _, played in self.played),
            check_seconds=self.seconds,
            settings=self.settings,
            provenance=provenance(self.workers.used),
            notes=self.campaign.notes + [f"These results are partial: {stopped}."] * bool(stopped),
            lemmas=lemmas,
            regrets=self._regrets(),
            drawings={p.instance: p.drawing for _, p in self.played if p.drawing and p.instance in shown},
        )

    def _result(self, entry: Entry, observed: Sequence[Observed], trial: Trial | None) -> LemmaResult:
        result, settings = summarise(entry, observed, trial), self.settings
        result.reason = self.campaign.skipped.get(entry.id, result.reason) if not observed else result.reason
        result.command = command(entry, settings)
        subject = self.subject
        as_shipped = subject is None or (subject.built_in and subject.fast and not subject.settings)
        by_default = as_shipped and not (settings.mdp or settings.episodes or settings.runs)
        excused = settings.profile == "quick" and bool(entry.lemma.waterfall)  # a regret theorem
        expected = entry.lemma.required or (by_default and not excused)
        result.required = entry.named or (expected and result.verdict != "skipped")
        result.outside = next((seen.outcome.outside for seen in observed if seen.outcome.outside), "")
        if result.violation and entry.id in self.shrunk:
            result.violation.smallest = earliest(entry, [self.shrunk[entry.id]])[1]
        if entry.id in self.examined:
            self.examined[entry.id].amend(result, self.out)
        if self.out is not None and result.verdict == "violated" and (not trial or trial.refuted_on_events):
            witnesses.keep_runs(entry, result, settings.delta, self.out)
        return result

    def _regrets(self) -> list[Regret]:
        groups: dict[Any, list[tuple[Case, Played]]] = defaultdict(list)
        for case, played in self.played:
            if not (case.stop_after or case.pinned) and np.isfinite(played.regret[-1]):
                groups[case.group].append((case, played))
        return [_regret(members) for members in groups.values()]


def _inside(observed: list[Observed]) -> list[Observed]:
    """A sweep also evaluates a lemma outside its assumptions. That counts only where nothing is inside."""
    kept = [seen for seen in observed if not seen.outcome.outside]
    return kept if any(not seen.outcome.skipped for seen in kept) else observed


def _regret(members: Sequence[tuple[Case, Played]]) -> Regret:
    case, first = members[0]
    bounds = {id: outcome.series[-1] for id, outcome in first.outcomes.items() if outcome.series}
    return Regret(
        algorithm=case.subject.name,
        family=case.subject.family,
        stationary=case.subject.stationary,
        label=case.label,
        episodes=case.episodes,
        totals=[played.regret[-1] for _, played in members],
        grid=grid(first.rows).tolist(),
        mean=np.mean([played.regret for _, played in members], axis=0).tolist(),
        trivial=first.trivial_regret,
        bounds={id: series.tolist() for id, series in bounds.items()},
    )
