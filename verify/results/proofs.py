"""A statement that was proved stays true, so the gate does not blame its author when the prover loses it."""

import hashlib
import json

from verify.base.storage import Record
from verify.results.records import Finding, LemmaResult, Results

_PROVER = ("lemmacheck", "sympy", "z3-solver")


class Proofs(Record):
    """What was proved, and by what."""

    versions: dict[str, str] = {}
    statements: dict[str, str] = {}  # a digest for each id


def proofs_of(results: Results) -> Proofs:
    statements = {lemma.id: _digest(lemma) for lemma in results.lemmas if lemma.verdict == "proved"}
    return Proofs(versions=_versions(results) if statements else {}, statements=statements)


def lost_proofs(before: Proofs, results: Results) -> dict[str, Finding]:
    """A note, by id, for each unchanged statement on which another version of the prover gave up."""
    changes = [
        f"{name} {now} in place of {was}"
        for name, now in _versions(results).items()
        if (was := before.versions.get(name, now)) != now
    ]
    message = f"it is unchanged since it was proved, but the prover gives up on it with {', '.join(changes)}"
    return {
        lemma.id: Finding(kind="note", subject=lemma.id, message=message, fails=False)
        for lemma in results.lemmas
        if changes and lemma.verdict == "inconclusive" and before.statements.get(lemma.id) == _digest(lemma)
    }


def _versions(results: Results) -> dict[str, str]:
    return {name: version for name, version in results.provenance.versions.items() if name in _PROVER}


def _digest(lemma: LemmaResult) -> str:
    stated = [lemma.kind, lemma.text, lemma.definitions, lemma.ranges, lemma.conditions]
    return hashlib.sha256(json.dumps(stated).encode()).hexdigest()[:12]
