"""Checks a lemma on its inputs: the examples that it lists, and points drawn from its ranges."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from verify.campaign.cases import derive
from verify.campaign.catalogue import Entry
from verify.campaign.observed import Observed
from verify.campaign.play import LIBRARY
from verify.claims.check import Checker, Outcome, Setting
from verify.claims.inputs import Inputs, Point
from verify.claims.lemma import Lemma, Runs
from verify.claims.printing import text
from verify.claims.quantity import Quantity
from verify.results import LemmaResult, Settings

_DRAWS = {"quick": 10, "standard": 40, "deep": 400}


@dataclass
class Examined:
    observed: list[Observed] = field(default_factory=list)

    def amend(self, result: LemmaResult, out: Path | None) -> None:
        """Add to a lemma's result what only its inputs can show: a proof, a certificate, witnesses."""


def examine(entry: Entry, settings: Settings, out: Path | None) -> Examined:
    lemma, found = entry.lemma, Examined()
    apart = any(isinstance(domain, Runs) for domain in lemma.domains)
    rng = np.random.default_rng(derive(settings.seed, "inputs", lemma.id))
    for domain in lemma.domains:
        if isinstance(domain, Inputs):
            drawn = [domain.draw(rng) for _ in range(_DRAWS[settings.profile] * bool(domain.ranges))]
            for point in [*domain.listed(), *drawn]:
                found.observed.append(
                    Observed(check_point(lemma, point), domain.label, describe(point), apart)
                )
    return found


def check_point(lemma: Lemma, point: Point) -> Outcome:
    length = max((len(value) for key, value in point.items() if key.axes[:1] == ("episode",)), default=0)
    values = {**point, "k": np.arange(length)} if length else point
    library = LIBRARY | {key.name: key for key in point if isinstance(key, Quantity)}
    checker = Checker([lemma], Setting(library, fixed=values, episodes=max(length, 1)))
    checker({})
    return checker.outcomes[lemma]


def describe(point: Point) -> str:
    def shown(value: object) -> str:
        array = np.asarray(value)
        return f"{array.item():.6g}" if array.ndim == 0 else f"array {array.shape}"

    return ", ".join(f"{text(key)}={shown(value)}" for key, value in point.items())
