"""Which runs a campaign consists of. They are fixed by the settings, whatever lemmas are selected."""

import zlib
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from verify.base.errors import InputError
from verify.claims.inputs import Inputs
from verify.claims.lemma import Runs
from verify.episodic.family import Batch
from verify.episodic.mdp import Instance
from verify.instances import load
from verify.loading.catalogue import Entry
from verify.loading.families import suite
from verify.loading.subject import Subject
from verify.results.records import Settings

_EPISODES = {"quick": 20_000, "standard": 200_000, "deep": 5_000_000}  # on a user's small MDP
_SMALL = 1500  # cells; a larger MDP gets fewer episodes by default, in proportion
_PLAIN_SLOWDOWN = 10


@dataclass(frozen=True)
class Case:
    """One run, and the lemmas to check on it."""

    subject: Subject
    mdp: str | Instance
    episodes: int  # planned
    delta: float
    seed: int  # of the sampling noise
    entries: tuple[Entry, ...]
    instance_seed: int = 0
    label: str = ""
    stop_after: int | None = None  # episodes, where fewer than planned are played
    pinned: bool = False  # a lemma asked for this very run
    fresh: bool = False  # a further run on an instance that showed a failure
    despite_assumptions: bool = False
    cells: int = 0  # H S A of a user's MDP, to estimate the time; the suites' own are all small

    @property
    def group(self) -> tuple[str, str, int, float, bool]:
        return self.subject.name, self.label, self.episodes, self.delta, self.fresh

    def again(self, *key: object) -> "Case":
        """The same run with independent noise."""
        return replace(self, seed=derive(self.seed, *key))


@dataclass
class Campaign:
    entries: list[Entry] = field(default_factory=list)
    cases: list[Case] = field(default_factory=list)
    on_inputs: list[Entry] = field(default_factory=list)
    hunts: list[Case] = field(default_factory=list)  # patterns, whose instances Hypothesis chooses
    skipped: dict[str, str] = field(default_factory=dict)  # by id: why it has no run
    notes: list[str] = field(default_factory=list)


def derive(seed: int, *key: object) -> int:
    """A seed that is independent of `seed` and of those for other keys, and short enough to print."""
    return int(np.random.SeedSequence(seed, spawn_key=(zlib.crc32(repr(key).encode()),)).generate_state(1)[0])


def merged(cases: Iterable[Case]) -> list[Case]:
    """Cases that play the very same run become one, which checks the lemmas of them all."""
    runs: dict[Hashable, Case] = {}
    for case in cases:
        key = case.group, case.instance_seed, case.seed, case.stop_after, case.pinned
        runs[key] = replace(case, entries=(*runs[key].entries, *case.entries)) if key in runs else case
    return list(runs.values())


def plan(
    entries: Sequence[Entry], settings: Settings, subject: Subject | None, mdp: str | Instance | None
) -> Campaign:
    """With an algorithm or an MDP, only runs of it are made, unless a named lemma has no such runs."""
    campaign, focused = Campaign(), subject is not None or mdp is not None
    by_family: dict[str, list[Entry]] = {}
    pinned: dict[Runs, list[Entry]] = {}
    for entry in entries:
        families = _families(entry, subject)
        for family in families:
            by_family.setdefault(family, []).append(entry)
        if not focused or (entry.named and not _open_domains(entry)):
            for domain in entry.lemma.domains:
                if isinstance(domain, Runs) and domain.mdp is not None:
                    pinned.setdefault(domain, []).append(entry)
            if any(isinstance(domain, Inputs) for domain in entry.lemma.domains):
                campaign.on_inputs.append(entry)
        elif entry.named and not families and subject is not None:
            about = " or ".join(_open_domains(entry))
            campaign.skipped[entry.id] = (
                f"it is about the family {about}, and {subject.base} is of {subject.family}"
            )
    for family, chosen in by_family.items():
        _add_family(
            campaign,
            subject or Subject.of(suite_name(family)),
            tuple(chosen),
            settings,
            mdp,
            subject is not None,
        )
    for domain, chosen in pinned.items():
        campaign.cases += _pinned(domain, tuple(chosen), settings)
    used = {entry.id for case in campaign.cases for entry in case.entries} | {
        e.id for e in campaign.on_inputs
    }
    if not used:
        why = "; ".join(f"{id}: {reason}" for id, reason in list(campaign.skipped.items())[:3])
        raise InputError(
            f"nothing to check: {why or 'no selected lemma is about this algorithm'}. See `verify list`."
        )
    campaign.entries = [entry for entry in entries if entry.id in used or entry.id in campaign.skipped]
    return campaign


def suite_name(family: str) -> str:
    """The built-in that stands for a family."""
    return "ucbvi" if family == "optimistic" else family


def _open_domains(entry: Entry) -> list[str]:
    return [d.family for d in entry.lemma.domains if isinstance(d, Runs) and d.mdp is None]


def _families(entry: Entry, subject: Subject | None) -> list[str]:
    """The families on whose runs a lemma is checked."""
    wanted = _open_domains(entry)
    for family in wanted:
        suite(family)
    if subject is None:
        return list(dict.fromkeys(map(suite_name, wanted)))
    fits = subject.family in (*wanted, *map(suite_name, wanted))
    return [subject.family] if fits or (wanted and not entry.listed) else []  # a user's lemma takes any agent


def _add_family(
    campaign: Campaign,
    subject: Subject,
    entries: tuple[Entry, ...],
    settings: Settings,
    mdp: str | Instance | None,
    chosen: bool,
) -> None:
    family = suite(subject.family)
    if mdp is None:
        for batch in (family.fast if subject.fast else family.plain)[settings.profile]:
            campaign.cases += _batch(batch, subject, entries, settings)
        episodes = settings.episodes or subject.affordable(family.hunt_episodes)
        campaign.hunts.append(
            Case(subject, "", min(episodes, family.hunt_episodes), settings.delta, settings.seed, entries)
        )
        return
    loaded = load(mdp, stationary=subject.stationary) if isinstance(mdp, str) else mdp
    if not (chosen or any(entry.named for entry in entries) or family.unasked(loaded)):
        return
    instance = family.prepare(loaded)
    if isinstance(instance, str):
        reason = f"{subject.base} cannot run on {settings.mdp}: {instance}"
        if chosen:
            raise InputError(f"{reason}. Choose another MDP or algorithm.")
        campaign.skipped |= {entry.id: reason for entry in entries if entry.named}
        return
    if subject.stationary and not instance.mdp.stationary:
        raise InputError(
            f"{subject.base} is stationary, but the stages of {settings.mdp} differ. Choose another MDP."
        )
    campaign.notes += [note for note in instance.notes if note not in campaign.notes]
    default = (
        _EPISODES[settings.profile]
        * min(1, _SMALL / instance.mdp.r.size)
        / (1 if subject.fast else _PLAIN_SLOWDOWN)
    )
    rounded = min(family.most_by_default, max(100, int(float(f"{default:.1g}"))))
    episodes = settings.episodes or subject.affordable(rounded)
    first = Case(subject, mdp, episodes, settings.delta, settings.seed, entries, label=settings.mdp or "")
    first = replace(first, cells=instance.mdp.r.size)
    campaign.cases += [first, *(first.again(run) for run in range(1, settings.runs or 1))]


def _batch(batch: Batch, subject: Subject, entries: tuple[Entry, ...], settings: Settings) -> list[Case]:
    subject = subject.with_settings({**batch.settings, **subject.settings}) if batch.settings else subject
    return [
        Case(
            subject,
            batch.mdp,
            settings.episodes or subject.affordable(batch.episodes),
            settings.delta,
            derive(settings.seed, "noise", key),
            entries,
            instance_seed=derive(settings.seed, "instance", key),
            label=batch.mdp,
        )
        for run in range(settings.runs or batch.runs)
        for key in [(batch.mdp, batch.episodes, sorted(batch.settings.items()), run)]
    ]


def _pinned(domain: Runs, entries: tuple[Entry, ...], settings: Settings) -> list[Case]:
    assert domain.mdp is not None
    own = Settings(seed=settings.seed, delta=domain.delta or Settings().delta)
    subject = Subject.of(domain.algorithm or suite_name(domain.family))
    cases = _batch(Batch(domain.mdp, domain.episodes, domain.runs), subject, entries, own)
    return [replace(case, pinned=True) for case in cases]
