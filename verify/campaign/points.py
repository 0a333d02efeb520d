"""Checks a lemma on its inputs: the examples that it lists, and points drawn from its ranges."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from verify.campaign.cases import derive
from verify.campaign.catalogue import Entry
from verify.campaign.observed import Observed
from verify.campaign.play import LIBRARY
from verify.claims.inputs import Inputs, Point
from verify.claims.lemma import Lemma, Runs
from verify.claims.printing import text
from verify.claims.probe import Probe, Reading
from verify.results import LemmaResult, Settings

_DRAWS = {"quick": 10, "standard": 40, "deep": 400}


@dataclass
class Examined:
    observed: list[Observed] = field(default_factory=list)
    certificate: str = ""
    doubt: str | None = None
    axioms: list[str] = field(default_factory=list)

    def amend(self, result: LemmaResult, out: Path | None) -> None:
        """Add to a lemma's result what only its inputs can show: a proof, a certificate, witnesses."""
        if result.violation:
            result.violation.certificate = self.certificate
        elif self.doubt is not None and result.checks:
            result.verdict = "inconclusive" if self.doubt else "proved"
            result.reason, result.axioms = self.doubt, self.axioms


def examine(entry: Entry, settings: Settings, out: Path | None) -> Examined:
    lemma, found = entry.lemma, Examined()
    apart = any(isinstance(domain, Runs) for domain in lemma.domains)
    rng = np.random.default_rng(derive(settings.seed, "inputs", lemma.id))
    probes: dict[tuple[int, ...], Probe] = {}

    def check(domain: Inputs, point: Point, every_check: bool = False) -> Reading:
        if (keys := tuple(map(id, point))) not in probes:
            probes[keys] = Probe(lemma, set(point), LIBRARY)
        reading = probes[keys].read(point)
        if reading.failed or every_check:
            from verify.claims.certify import Certifier

            settled = Certifier(probes[keys], domain.ranges).settle(point, reading, every_check=every_check)
            reading, found.certificate = settled.reading, found.certificate or settled.certificate
        return reading

    for domain in lemma.domains:
        if isinstance(domain, Inputs):
            drawn = [domain.draw(rng) for _ in range(_DRAWS[settings.profile] * bool(domain.ranges))]
            readings = [(point, check(domain, point)) for point in [*domain.listed(), *drawn]]
            if lemma.prove and not any(reading.failed for _, reading in readings):
                from verify.claims.prove import prove

                proof = prove(
                    lemma,
                    domain,
                    lambda point, domain=domain: check(domain, domain.fitted(point), True).failed,
                )
                found.doubt, found.axioms = proof.doubt, proof.axioms
                extra = [domain.fitted(x) for x in (proof.counterexample, proof.example) if x is not None]
                readings += [(point, check(domain, point, True)) for point in extra]
            found.observed += [Observed(x.outcome(), domain.label, describe(p), apart) for p, x in readings]
    return found


def describe(point: Point) -> str:
    def shown(value: object) -> str:
        array = np.asarray(value)
        return f"{array.item():.6g}" if array.ndim == 0 else f"array {array.shape}"

    return ", ".join(f"{text(key)}={shown(value)}" for key, value in point.items())
