"""The search over runs: the family's instances, Hypothesis's, and neighbours of the tightest."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count

import numpy as np

from verify.base.errors import AgentError, InputError
from verify.campaign.cases import Case, derive
from verify.campaign.play import Played, instance_of, play
from verify.claims import tally
from verify.instances.spec import parse
from verify.loading.catalogue import Entry
from verify.loading.families import small_instances
from verify.loading.subject import Subject
from verify.results.records import Growth, Settings
from verify.search.budget import Budget
from verify.search.domains import Ranges
from verify.search.hunt import explore

_LONGEST = {True: 200_000, False: 4000}  # episodes in one run, for a fast and for a plain agent
_SIZES = ("S", "A", "H")
_LEAST_WORK = 50  # a run counts as at least this many evaluations
_EPISODES = {True: 500, False: 5}  # on a small MDP, that count as one evaluation
_SMALL = 100  # cells
_ROUND = 10.0  # evaluations


class _RefutedError(Exception):
    pass


@dataclass(frozen=True)
class ScoredRun:
    case: Case  # its `mdp` is the instance's full name
    sizes: dict[str, int]
    ratio: float | None
    score: float
    refutes: bool  # for a probability claim, a failing run does not
    work: float = _LEAST_WORK  # of the whole run


class RunSearch:
    def __init__(self, entry: Entry, subject: Subject, settings: Settings, ranges: Ranges, budget: Budget):
        self.entry, self.settings, self.ranges, self.budget = entry, settings, ranges, budget
        self.pattern = Case(subject, "", 0, settings.delta, 0, (entry,))
        self.rng = np.random.default_rng(derive(settings.seed, "search", entry.id))
        self.longest = min(_LONGEST[subject.fast], subject.family.most_by_default)
        self.tried: list[ScoredRun] = []

    def run(self, stored: list[Case]) -> ScoredRun:
        """The run that refutes the lemma, or else the most promising one."""
        with suppress(_RefutedError), self.budget.phase(1):
            for case in stored:
                self._try(replace(case, stop_after=None))
            self._survey()
            while self.tried:
                ranked = sorted(self.tried, key=lambda x: -x.score)
                self._try(self._neighbour(ranked[min(len(ranked), self.rng.geometric(0.3)) - 1].case))
        if not self.tried:
            raise InputError(
                f"{self.entry.id}: no instance that it applies to was found within the budget. "
                "--set takes S, A, H, K and the settings of a generator; or name an instance with --mdp."
            )
        return self._suspect() if self.entry.lemma.fails_at_most is not None else max(self.tried, key=_score)

    def growth(self) -> list[Growth]:
        found = []
        for name in (*_SIZES, "K"):
            best: dict[int, ScoredRun] = {}  # of each size, and of each decade of K
            for x in sorted((x for x in self.tried if x.ratio is not None), key=lambda x: x.ratio or 0):
                best[x.sizes[name] if name != "K" else math.ceil(math.log10(x.sizes[name]))] = x
            if len(best) > 1:
                shown = [best[key] for key in sorted(best)]
                values, ratios = [float(x.sizes[name]) for x in shown], [x.ratio for x in shown]
                found.append(Growth(size=name, values=values, ratios=ratios))
        return found

    def _survey(self) -> None:
        if self.settings.mdp is not None:
            self._try(self._case(self.settings.mdp, self.longest // 10), strict=True)
            return
        subject = self.pattern.subject
        batches = subject.batches("standard")
        with self.budget.phase(0.4):
            for batch in sorted(batches, key=lambda batch: batch.episodes):
                chosen = subject.with_settings({**batch.settings, **subject.settings})
                self._try(replace(self._case(batch.mdp, min(batch.episodes, self.longest)), subject=chosen))
        drawn: list[str] = []
        explore(drawn.append, small_instances(subject.family), self.settings.seed, 100)
        with self.budget.phase(0.25):
            for spec in filter(None, map(subject.fitted, drawn, count())):
                self._try(self._case(spec, max(2, self.longest // int(self.rng.choice([4, 20, 200])))))

    def _case(self, spec: str, episodes: int) -> Case:
        noise, instance = self.rng.integers(2**31, size=2).tolist()
        return replace(self.pattern, mdp=spec, episodes=episodes, seed=noise, instance_seed=instance)

    def _neighbour(self, case: Case) -> Case:
        """Other noise, and another length, instance or value of one setting."""
        spec, move = parse(str(case.mdp)), self.rng.integers(3)
        fixed = parse(self.settings.mdp).settings if self.settings.mdp else {}
        free = [
            name for name, x in spec.settings.items() if name not in fixed and x.replace(".", "").isdigit()
        ]
        free = free if spec.kind not in ("file", "gym") else []
        if move == 1 and "seed" in free:
            spec = spec.with_settings({"seed": self.rng.integers(2**16)})
        elif move == 2 and free:
            name = free[self.rng.integers(len(free))]
            text, step = spec.settings[name], int(self.rng.choice([-1, 1]))
            spec = spec.with_settings(
                {name: int(text) + step if text.isdigit() else round(float(text) * 1.5**step, 4)}
            )
        episodes = int(
            np.clip(case.episodes * (self.rng.choice([0.3, 3]) if move == 0 else 1), 10, 5 * self.longest)
        )
        return replace(self._case(str(spec), episodes), subject=case.subject)

    def _fitted(self, case: Case) -> Case | None:
        """With the sizes that --set and --episodes ask for, or None if its generator cannot have them."""
        spec = parse(instance_of(case).name)
        sizes = {name: ends for name, ends in self.ranges.items() if name != "K"}
        for name in sizes.keys() & spec.settings.keys():
            spec = spec.with_settings({name: f"{np.clip(float(spec.settings[name]), *sizes[name]):g}"})
        episodes = self.settings.episodes or int(np.clip(case.episodes, *self.ranges.get("K", (1, np.inf))))
        case = replace(case, mdp=str(spec), episodes=episodes)
        mdp = instance_of(case).mdp
        others = sizes.keys() - spec.settings.keys()
        fits = all(
            name in _SIZES and sizes[name][0] <= getattr(mdp, name) <= sizes[name][1] for name in others
        )
        return case if fits else None

    def _try(self, proposed: Case, strict: bool = False) -> None:
        try:
            case = self._fitted(proposed)
        except InputError as error:
            if strict or isinstance(error, AgentError):
                raise
            case = None  # a setting has left the values that its generator takes
        if case is None:
            self.budget.tick(_LEAST_WORK)
            return
        played = _played(case)
        if found := self._scored(case, played, strict):
            self.tried.append(found)
            if found.refutes:
                raise _RefutedError
        self.budget.tick(_work(case, played, played.episodes))

    def _scored(self, case: Case, played: Played, strict: bool) -> ScoredRun | None:
        lemma = self.entry.lemma
        outcome = played.outcomes[lemma.id]
        if outcome.skipped:
            return ScoredRun(case, {}, None, -2, False) if strict else None
        mark = outcome.tallies[0].marks.get(tally.TOP_RATIO)
        ratio = mark.score if mark and not played.degenerate else None
        refutes = outcome.refutes
        slack = outcome.tallies[0].marks.get(tally.LEAST_SLACK)
        score = (
            min(ratio, 1)
            if ratio
            else -abs(np.tanh(slack.score))
            if slack and not played.degenerate
            else -1.5
        )
        mdp = instance_of(case).mdp
        sizes = {"S": mdp.S, "A": mdp.A, "H": mdp.H, "K": played.rows}
        score += 2 * outcome.failed + 2 * refutes
        return ScoredRun(case, sizes, ratio, score, refutes, _work(case, played, case.episodes))

    def _suspect(self) -> ScoredRun:
        """Of the instances that came closest to breaking a probability claim, the one that fails most."""
        ranked = list({x.case.mdp: x for x in sorted(self.tried, key=_score)}.values())
        ranked = sorted(ranked, key=_score, reverse=True)[:6]
        failures = [0] * len(ranked)
        if ranked[0].refutes or ranked[0].score < 2:
            return ranked[0]
        with self.budget.phase(0.2):
            for run in count():
                i = run % len(ranked)
                played = _played(ranked[i].case.again("pilot", run))
                failures[i] += played.outcomes[self.entry.id].failed
                self.budget.tick(_work(ranked[i].case, played, played.episodes))
        return ranked[int(np.argmax(failures))]


def _played(case: Case) -> Played:
    played = play(case, until_failure=True)
    if played.interrupted:
        raise KeyboardInterrupt
    return played


def _work(case: Case, played: Played, episodes: int) -> float:
    """What so many episodes of this run cost, in evaluations. A run in rounds counts its rounds."""
    if all(outcome.skipped for outcome in played.outcomes.values()):
        return _LEAST_WORK
    if not played.episodes:
        work = played.rows * _ROUND
    elif case.subject.fast:
        work = episodes / _EPISODES[True] * max(1, instance_of(case).mdp.r.size / _SMALL)
    else:
        work = episodes / _EPISODES[False]
    return max(_LEAST_WORK, work)


def _score(tried: ScoredRun) -> float:
    return tried.score
