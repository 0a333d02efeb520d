"""How the lemmas are arranged on the page: names, marks, what folds under what, and what comes first."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable

from verify.report.layers import broken_layer
from verify.report.numbers import DASH, count
from verify.results.records import LemmaResult, Results

MARKS = {"held": "✓", "proved": "∎", "violated": "✗", "vacuous": "○", "inconclusive": "?", "skipped": DASH}
KINDS = {
    "sure": "in every case",
    "identity": "an identity",
    "event": "in every case, on its events",
    "probability": "with high probability",
    "expectation": "in expectation, computed exactly",
    "symbolic": "for all values",
}


def slug(name: str) -> str:
    """`name` as part of an anchor or a file name. Different names stay different, on any file system."""
    plain = re.sub(r"[^a-z0-9]+", "-", name.lower())[:60].strip("-")
    digest = hashlib.sha256(name.encode(errors="replace")).hexdigest()[:8]
    return plain if plain == name and name else f"{plain}_{digest}"


def anchor(id: str) -> str:
    return f"lemma-{slug(id)}"


def status(lemma: LemmaResult) -> tuple[str, str, str]:
    """The style, mark and word of a verdict. For an erratum, a violation is what is expected."""
    if lemma.erratum and lemma.verdict != "skipped":
        return ("violated", "✗", "not confirmed") if lemma.failed else ("erratum", "†", "confirmed")
    return lemma.verdict, MARKS[lemma.verdict], lemma.verdict


def wider_family(results: Results) -> str:
    """The parent of the family that was run, for an agent that follows another proof."""
    nearest = {run.parent for run in results.regrets}
    return nearest.pop() if len(nearest) == 1 else ""


def tallied(lemmas: Iterable[LemmaResult]) -> list[tuple[str, int]]:
    counts = Counter(lemma.verdict for lemma in lemmas)
    return sorted(counts.items(), key=lambda item: (item[0] != "violated", list(MARKS).index(item[0])))


class Outline:
    def __init__(self, results: Results):
        self.results = results
        self.wider_family = wider_family(results)
        self.by_id = {lemma.id: lemma for lemma in results.lemmas}
        self.errata = sorted((x for x in self.by_id.values() if x.erratum), key=lambda x: not x.failed)
        self.claims = [x for x in self.by_id.values() if not x.erratum]
        self.owner = {x.id: self._owner(x) for x in self.claims}
        self.tops = [x for x in self.claims if self.owner[x.id] == x.id]
        self.broken = [x for x in self.claims if x.failed]
        self.untested = [x for x in self.claims if x.untested]
        self.unconfirmed = [x for x in self.errata if x.failed]
        self.theorems = [x for top in self.tops for x in self._with_waterfalls(top)]

    def broken_layer(self, lemma: LemmaResult) -> str:
        return " ".join(broken_layer(lemma, self.results))

    def _owner(self, lemma: LemmaResult) -> str:
        """The result that it folds under, through any steps between. In a cycle each stands alone."""
        path = [lemma.id]
        while (above := self.by_id.get(lemma.part_of or "")) is not None and not above.erratum:
            if above.id in path:
                return path[0]
            path.append((lemma := above).id)
        return path[-1]

    def _with_waterfalls(self, result: LemmaResult) -> list[LemmaResult]:
        """A theorem, and those of its steps whose waterfalls are finer than its own."""
        bars = len(result.waterfall.bars) if result.waterfall else 0
        finer = [x for x in self.steps(result) if x.waterfall and len(x.waterfall.bars) > bars]
        return [result, *finer] if result.waterfall else finer

    def steps(self, lemma: LemmaResult) -> list[LemmaResult]:
        return [x for x in self.claims if self.owner[x.id] == lemma.id and x is not lemma]

    def topics(self) -> list[tuple[str, str, list[LemmaResult]]]:
        """The anchor, heading and results of each."""
        names = {x.topic: x.topic_title or x.topic or "Your lemmas" for x in self.tops}
        return [
            (f"topic-{slug(name)}", title, [x for x in self.tops if x.topic == name])
            for name, title in names.items()
        ]

    def leading(self) -> list[LemmaResult]:
        """For the first table: every result if they are few, or else the headline ones and the user's own."""
        few = len(self.tops) <= 7
        chosen = [x for x in self.claims if x.headline or (self.owner[x.id] == x.id and (few or not x.topic))]
        return sorted(chosen or self.tops, key=lambda x: (not x.failed, not x.untested))[:12]

    def causes(self) -> list[tuple[str, LemmaResult]]:
        """The first broken lemma in the order of the proof, and the first broken guarantee."""
        if not self.broken:
            return []
        first = self.broken[0]
        name = "Violated" if not first.topic else f"First broken {first.role}"
        guarantee = next((x for x in self.broken if x.role == "guarantee"), first)
        if guarantee is first:
            return [(name, first)]
        return [(name, first), ("A guarantee failed too", guarantee)]

    def answer(self) -> tuple[str, str]:
        """The style and the words of the page's heading."""
        gate, power = self.results.gate, self.results.power
        if gate is not None and not gate.passed:
            return "violated", "The gate failed"
        if gate is not None and self.results.ok:
            return "held", "The baseline was written" if gate.updated else "The gate passed"
        if self.broken and gate is None:
            return "violated", f"{self._some(self.broken)} violated"
        if self.unconfirmed:
            return "violated", f"{count(len(self.unconfirmed), 'erratum', 'errata')} not confirmed"
        if not self.results.complete:
            return "vacuous", "The run was cut short"
        if self.untested:
            return "vacuous", f"{self._some(self.untested)} not put to the test"
        if power is not None and power.bugs:
            caught = sum(bool(bug.caught) for bug in power.bugs)
            style = "held" if caught == len(power.bugs) else "violated"
            return style, f"{caught} of {count(len(power.bugs), 'planted bug')} caught"
        return self._unbroken()

    def _unbroken(self) -> tuple[str, str]:
        good = [x for x in self.claims if x.verdict in ("held", "proved")]
        if self.results.sweep is not None:
            return "", f"A sweep over {self.results.sweep.name}"
        if len(good) == len(self.claims) == 1:
            return "held", f"{good[0].id} {'held' if good[0].verdict == 'held' else 'is proved'}"
        if good and len(good) == len(self.claims):
            return "held", f"All {len(good):,} lemmas held"
        if good:
            return "held", f"{count(len(good), 'lemma')} held and none was violated"
        if confirmed := sum(x.verdict == "violated" for x in self.errata):
            return "held", f"{count(confirmed, 'erratum', 'errata')} confirmed"
        return "vacuous", "No lemma was put to the test"

    def _some(self, lemmas: list[LemmaResult]) -> str:
        if len(lemmas) == 1:
            return f"{lemmas[0].id} was"
        return f"{len(lemmas):,} of {len(self.claims):,} lemmas were"
