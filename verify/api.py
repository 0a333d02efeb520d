"""The Python front."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import ValidationError

from verify.base.errors import InputError
from verify.base.storage import ensure_writable
from verify.campaign.cases import plan
from verify.campaign.workers import Status, Workers
from verify.claims.lemma import Lemma
from verify.commands import run as engine
from verify.episodic.mdp import Instance
from verify.loading.catalogue import Entry, arranged, select
from verify.loading.subject import Subject
from verify.report.output import write
from verify.results.records import Results, Settings

__all__ = ["checks", "run"]


def run(
    *lemmas: str | PathLike[str] | Lemma,
    algorithm: str | type | None = None,
    mdp: str | PathLike[str] | Instance | None = None,
    episodes: int | None = None,
    runs: int | None = None,
    delta: float = 0.05,
    profile: Literal["quick", "standard", "deep"] = "standard",
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    out: str | PathLike[str] | None = None,
) -> Results:
    """Check lemmas as `verify run` does, and return the results. Files are written only if `out` is given.

    `lemmas` are ids, globs, files or `Lemma` objects; with none, all that fit the algorithm are checked.
    """
    options = {"episodes": episodes, "runs": runs, "delta": delta, "profile": profile, "seed": seed}
    request = Request.of(
        lemmas, algorithm=algorithm, mdp=mdp, jobs=jobs, scheduler=scheduler, out=out, **options
    )
    results = request.run()
    request.store(results)
    return results


@dataclass(frozen=True)
class Request:
    """The arguments of `run`, checked."""

    settings: Settings
    entries: Sequence[Entry]
    subject: Subject | None
    mdp: str | Instance | None
    jobs: int | None
    scheduler: str | None
    out: Path | None

    @classmethod
    def of(
        cls,
        lemmas: Sequence[str | PathLike[str] | Lemma],
        *,
        algorithm: str | type | None = None,
        mdp: str | PathLike[str] | Instance | None = None,
        jobs: int | None = None,
        scheduler: str | None = None,
        out: str | PathLike[str] | None = None,
        **others: Any,
    ) -> Self:
        patterns = [x if isinstance(x, Lemma) else str(x) for x in lemmas]
        subject = None if algorithm is None else Subject.of(algorithm)
        model = mdp if mdp is None or isinstance(mdp, Instance) else str(mdp)
        if jobs is not None and not (isinstance(jobs, int) and jobs >= 1):
            raise InputError(f"jobs is {jobs!r}. Give a whole number from 1 up, or None for all cores.")
        try:
            settings = Settings(
                select=[x.id if isinstance(x, Lemma) else x for x in patterns],
                algorithm=subject.name if subject else None,
                mdp=model.name or "your MDP" if isinstance(model, Instance) else model,
                **others,
            )
        except ValidationError as error:
            first = error.errors()[0]
            raise InputError(f"{first['loc'][0]}={first['input']!r}: {first['msg']}.") from None
        engine.validate(settings)
        return cls(
            settings, select(patterns), subject, model, jobs, scheduler, None if out is None else Path(out)
        )

    def about(self, entries: Sequence[Entry]) -> Self:
        """The same request for these lemmas, put in the order of the proofs."""
        entries = arranged(entries)
        everything = {entry.id for entry in plan(select([]), self.settings, self.subject, self.mdp).entries}
        names = [] if {entry.id for entry in entries} == everything else [entry.address for entry in entries]
        return replace(
            self,
            entries=entries,
            settings=self.settings.model_copy(update={"select": [*dict.fromkeys(names)]}),
        )

    def run(self, watch: Callable[[Status], None] | None = None) -> Results:
        if self.out is not None:
            ensure_writable(self.out)
        return engine.run(
            self.settings,
            entries=self.entries,
            subject=self.subject,
            instance=self.mdp if isinstance(self.mdp, Instance) else None,
            workers=Workers(self.jobs, self.scheduler, watch),
            out=self.out,
        )

    def store(self, results: Results) -> list[Path]:
        """Write the results where that was asked for, and return the report's path if so."""
        return [] if self.out is None else [write(results, self.out)]


@dataclass(frozen=True)
class Checks:
    """What `checks` returns. The pytest plugin turns it into one item for each lemma."""

    algorithm: str | type
    lemmas: tuple[str | Lemma, ...]
    options: dict[str, Any] = field(default_factory=dict)

    def __call__(self) -> None:
        """Where the plugin is switched off, pytest runs this as a single test."""
        from verify.report.terminal import failures

        results = run(*self.lemmas, algorithm=self.algorithm, **self.options)
        assert results.ok, failures(results)


def checks(algorithm: str | type, *lemmas: str | Lemma, **options: Any) -> Checks:
    """Tests of an agent, for a user's own pytest file: `test_my_agent = verify.checks(MyAgent)`.

    `options` are those of `run`.
    """
    return Checks(algorithm, lemmas, options)
