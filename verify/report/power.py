"""The matrix of planted bugs by the lemmas that caught them."""

from collections import Counter
from dataclasses import dataclass

from verify.results.records import Bug, Catch, Power


@dataclass(frozen=True)
class Matrix:
    family: str
    lemmas: list[str]  # those that caught any of the bugs, the most successful first
    guarantees: set[str]
    rows: list[tuple[Bug, list[tuple[Catch | None, Catch | None]]]]  # with the whole plan, and blind


def delay(catches: list[Catch]) -> int | None:
    """The episodes of one run up to the earliest catch."""
    return min((catch.episode + 1 for catch in catches if catch.episode is not None), default=None)


def matrices(power: Power) -> list[Matrix]:
    families = dict.fromkeys(bug.family for bug in power.bugs)
    return [_matrix(family, [bug for bug in power.bugs if bug.family == family]) for family in families]


def _matrix(family: str, bugs: list[Bug]) -> Matrix:
    counts = Counter(catch.lemma for bug in bugs for catch in bug.caught + bug.caught_blind)
    lemmas = [id for id, _ in counts.most_common()]
    rows = []
    for bug in bugs:
        seen, blind = ({catch.lemma: catch for catch in found} for found in (bug.caught, bug.caught_blind))
        rows.append((bug, [(seen.get(id), blind.get(id)) for id in lemmas]))
    guarantees = {catch.lemma for bug in bugs for catch in bug.caught if catch.role == "guarantee"}
    return Matrix(family, lemmas, guarantees, rows)
