"""What the gate keeps of a run: its settings, its verdicts, and each run's regret and mean slack."""

import json
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Self, TypeAlias

from pydantic import Field, FiniteFloat, StringConstraints, model_validator

from verify.base.errors import InputError
from verify.base.storage import Record, read_record, write_text
from verify.results.proofs import Proofs, proofs_of
from verify.results.records import DECIDED, Group, LemmaResult, Regret, Results, Settings, Verdict

FORMAT = 2

Series: TypeAlias = list[FiniteFloat | None]  # a value for each run; None where nothing was live


class FamilyRuns(Record):
    """One algorithm's runs. Each series has a value for each run, batch after batch."""

    family: str
    batches: dict[str, Annotated[int, Field(ge=1)]]  # the number of runs, by instance and length
    live: list[str]  # the lemmas that these runs could have refuted
    regret: Series
    slack: dict[str, Series]  # by lemma

    @model_validator(mode="after")
    def _aligned(self) -> Self:
        runs = sum(self.batches.values())
        if any(len(series) != runs for series in (self.regret, *self.slack.values())):
            raise ValueError(f"each series needs {runs} values, one for each run")
        return self

    def by_batch(self, series: Series) -> dict[str, Series]:
        values = iter(series)
        return {batch: [next(values) for _ in range(runs)] for batch, runs in self.batches.items()}

    def covers(self, other: "FamilyRuns") -> bool:
        """Whether it has a partner for each run of `other`."""
        return other.batches.items() <= self.batches.items()

    def shared_with(self, other: "FamilyRuns") -> "FamilyRuns":
        """Only those of its batches that `other` has too."""
        batches = {name: runs for name, runs in self.batches.items() if other.batches.get(name) == runs}

        def cut(series: Series) -> Series:
            return [x for name, values in self.by_batch(series).items() if name in batches for x in values]

        slack = {id: cut(series) for id, series in self.slack.items()}
        return self.model_copy(update={"batches": batches, "regret": cut(self.regret), "slack": slack})


class Baseline(Record):
    format: int = FORMAT
    settings: Settings
    accepted: dict[str, Annotated[str, StringConstraints(pattern=r"\S")]] = {}  # known violations, and why
    verdicts: dict[str, Verdict]
    proofs: Proofs = Proofs()
    campaigns: list[FamilyRuns]
    spare: list[FamilyRuns] = []  # a compiled agent on the runs that plain ones get, to compare these with

    @classmethod
    def of(cls, results: Results) -> Self:
        verdicts = {lemma.id: lemma.verdict for lemma in results.lemmas}
        return cls(
            settings=results.settings,
            verdicts=verdicts,
            proofs=proofs_of(results),
            campaigns=campaigns(results),
        )

    @classmethod
    def load(cls, path: Path) -> Self:
        if not path.exists():
            raise InputError(
                f"{path}: there is no baseline, so there is nothing to compare with. Write one with "
                "`verify gate --update` and commit it, or check the path."
            )
        return read_record(cls, path, FORMAT, "baseline")

    def save(self, path: Path) -> None:
        write_text(path, _dumped(self.model_dump()) + "\n")


def batch_name(label: str, episodes: int, stationary: bool) -> str:
    return f"{label}{' (stationary)' * stationary}, {episodes} episodes"


def campaigns(results: Results) -> list[FamilyRuns]:
    families: dict[str, dict[str, list[Regret]]] = {}
    for part in results.regrets:
        name = batch_name(part.label, part.episodes, part.stationary)
        families.setdefault(part.family, {}).setdefault(name, []).append(part)
    return [_campaign(family, batches, results.lemmas) for family, batches in families.items()]


def _campaign(family: str, batches: dict[str, list[Regret]], lemmas: Sequence[LemmaResult]) -> FamilyRuns:
    parts = [part for members in batches.values() for part in members]
    groups = {x.id: [_group(x, part) for part in parts] for x in lemmas if not x.erratum}
    live = [
        x for x in lemmas if x.verdict in DECIDED and any(g and g.live_checks for g in groups.get(x.id, ()))
    ]
    return FamilyRuns(
        family=family,
        batches={name: sum(len(part.totals) for part in members) for name, members in batches.items()},
        live=[lemma.id for lemma in live],
        regret=[_rounded(total) for part in parts for total in part.totals],
        slack={x.id: _slacks(groups[x.id], parts) for x in live if has_slack(x)},
    )


def has_slack(lemma: LemmaResult) -> bool:
    """An identity has none, and that of a fact about the data alone is no merit or fault of the agent."""
    return lemma.kind != "identity" and (lemma.role == "step" or bool(lemma.given))


def _group(lemma: LemmaResult, part: Regret) -> Group | None:
    key = part.algorithm, part.label, part.episodes
    return next((g for g in lemma.groups if (g.algorithm, g.label, g.episodes) == key and not g.apart), None)


def _slacks(groups: Sequence[Group | None], parts: Sequence[Regret]) -> Series:
    series: Series = []
    for group, part in zip(groups, parts, strict=True):
        runs = len(part.totals)
        series += (
            map(_rounded, group.mean_slacks) if group and len(group.mean_slacks) == runs else [None] * runs
        )
    return series


def _rounded(value: float | None) -> float | None:
    """To three digits, so that the file does not change with a machine's last bits."""
    return float(f"{round(value, 4) + 0:.3g}") if value is not None and math.isfinite(value) else None


def _dumped(value: Any, indent: str = "") -> str:
    """JSON with each series on one line, so that a change of the baseline is a short diff."""
    inner = indent + " "
    if isinstance(value, dict) and value:
        lines = [f"{inner}{json.dumps(key)}: {_dumped(x, inner)}" for key, x in value.items()]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return "[" + ", ".join(_dumped(x, indent) for x in value) + "]"
    return json.dumps(value, separators=(",", ":"))
