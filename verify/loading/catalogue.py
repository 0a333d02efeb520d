"""Finds lemmas: those that ship with the package, and those in users' files."""

import pkgutil
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cache
from importlib import import_module
from pathlib import Path

from verify.base.errors import InputError, nearest
from verify.claims.lemma import Lemma, in_proof_order
from verify.claims.origin import stated_in
from verify.loading.sources import Source

_PACKAGE = "verify.lemmas"
TOPICS = ("bandit", "tabular", "linear", "golf", "linear_values")  # in the order of the texts


@dataclass(frozen=True, eq=False)
class Entry:
    """A selected lemma. Workers get its id and file, not the object."""

    lemma: Lemma
    file: Source | None = None
    named: bool = False  # asked for by name, so it has to be tested

    @property
    def id(self) -> str:
        return self.lemma.id

    @property
    def listed(self) -> bool:
        return self.file is None and catalogue().get(self.id) is self.lemma

    @property
    def address(self) -> str:
        """What `verify run` takes to select it."""
        return self.id if self.file is None else self.file.name

    def __reduce__(self) -> tuple[object, ...]:
        if self.file is None and not self.listed:
            return Entry, (self.lemma, None, self.named)
        return _find_again, (self.id, self.file, self.named)


def _find_again(id: str, file: Source | None, named: bool) -> Entry:
    return Entry(catalogue()[id] if file is None else _by_id(stated_in(file.module()))[id], file, named)


def _by_id(lemmas: Iterable[Lemma]) -> dict[str, Lemma]:
    found: dict[str, Lemma] = {}
    for lemma in lemmas:
        if (other := found.setdefault(lemma.id, lemma)) is not lemma:
            raise InputError(
                f"two lemmas have the id '{lemma.id}', in {other.origin} and {lemma.origin}. Rename one."
            )
    return found


def folder() -> Path:
    return Path(import_module(_PACKAGE).__path__[0])


def topic(lemma: Lemma) -> str:
    return lemma.origin.parent.name if lemma.origin and lemma.origin.parent.parent == folder() else ""


@cache
def catalogue() -> dict[str, Lemma]:
    """All that ship with the package, in the order of the proofs."""

    @cache
    def number(lemma: Lemma) -> list[int]:
        """Of its source or, for a theorem that is stated before its lemmas, of the last of them."""
        own = [int(n) for n in re.findall(r"\d+", lemma.source.partition(",")[2])]
        return max([own, *(number(x) for x in (*lemma.given, *lemma.rests_on) if topic(x) == topic(lemma))])

    def place(lemma: Lemma) -> tuple[int, bool, list[int]]:
        rank = TOPICS.index(topic(lemma)) if topic(lemma) in TOPICS else len(TOPICS)
        return rank, lemma.erratum, number(lemma) if re.search(r", .*\d", lemma.source) else [99]

    modules = pkgutil.walk_packages([str(folder())], f"{_PACKAGE}.")
    names = [found.name for found in modules if ".family" not in found.name]
    lemmas = [lemma for name in names for lemma in stated_in(import_module(name))]
    return _by_id(in_proof_order(sorted(lemmas, key=place)))


def select(patterns: Sequence[str | Lemma]) -> list[Entry]:
    """The lemmas that ids, globs, files and folders name or, with none of these, the whole catalogue."""
    if not patterns:
        return [Entry(lemma) for lemma in catalogue().values()]
    return arranged([entry for pattern in patterns for entry in _matches(pattern)])


def arranged(entries: Sequence[Entry]) -> list[Entry]:
    """Each lemma once, in the order of the proofs."""
    found = {entry.lemma: entry for entry in entries}
    _by_id(found)
    order = [*(lemma for lemma in catalogue().values() if lemma in found), *found]
    return [found[lemma] for lemma in in_proof_order(order)]


def _matches(pattern: str | Lemma) -> list[Entry]:
    if isinstance(pattern, Lemma):
        return [Entry(pattern, named=True)]
    if pattern.endswith(".py"):
        return in_file(pattern)
    if ids := [id for id in catalogue() if fnmatchcase(id, pattern)]:
        return [Entry(catalogue()[id], named=True) for id in ids]
    raise InputError(
        f"no lemma matches '{pattern}'.{nearest(pattern, catalogue())} "
        "`verify list` shows all ids, and a file's name ends in .py."
    )


def in_file(name: str) -> list[Entry]:
    if Path(name).resolve().is_relative_to(folder().resolve()):
        path = Path(name).resolve()
        entries = [
            Entry(x, named=True) for x in catalogue().values() if x.origin and x.origin.resolve() == path
        ]
        if entries:
            return entries
    source = Source.read(name)
    if entries := [Entry(lemma, source, named=True) for lemma in _by_id(stated_in(source.module())).values()]:
        return entries
    raise InputError(f'{name} states no lemma. State one as in: bound = Lemma("my-bound", a <= b).')
