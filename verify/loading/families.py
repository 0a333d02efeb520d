"""Finds families: those of the installed papers, and those of a user's own, which take precedence."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from verify.base.errors import InputError, nearest
from verify.episodic.family import Family
from verify.episodic.mdp import Instance
from verify.instances import load, tabular
from verify.instances.spec import parse
from verify.loading import installed
from verify.loading.modules import INIT
from verify.loading.pickled import Pickled
from verify.loading.scan import FAMILY, family_homes
from verify.loading.sources import Source, shortest


@dataclass(frozen=True)
class Paper:
    """The families that a user declares. Workers get their source."""

    home: Source | Pickled  # the file that holds them, or a family that was passed from Python
    place: Path | None = None  # the folder or file that `verify run` takes

    @classmethod
    def beside(cls, path: Path) -> Paper | None:
        """That of the `family` in a folder, beside a file, or in a package around either.

        An installed paper gives None.
        """
        if installed.package_of(path) or (file := family_file_near(path)) is None:
            return None
        paper = cls(Source.read(shortest(file)), folder_of(file))
        return paper if paper.families else None

    @classmethod
    def around(cls, source: Source) -> Paper | None:
        """That beside a user's file, or else that of the families which the file itself holds."""
        return _around(source, Path.cwd())

    @classmethod
    def at(cls, name: str) -> Paper | None:
        """That of a folder or file, as it was typed."""
        path = Path(name).expanduser()
        if not path.exists():
            raise InputError(f"{name}: there is no such folder or file. Check the path.")
        return cls.beside(path) if path.is_dir() else cls.around(Source.read(name))

    @classmethod
    def of(cls, family: Family) -> Paper | None:
        """That of a family which was passed from Python. Where its folder declares it so, that is used."""
        if family in _declared_by_installed() or family in _installed().values():
            return None
        origin = family.origin
        is_held = any(family in held_by(module) for module in homes_of(family))
        if is_held and origin is not None and origin.resolve() == family_file_near(origin):
            return cls.beside(origin)
        return cls(Pickled(family))

    @property
    def declared(self) -> tuple[Family, ...]:
        found = [self.home.value] if isinstance(self.home, Pickled) else held_by(self.home.module())
        return tuple(family for family in found if family not in _declared_by_installed())

    @property
    def families(self) -> Mapping[str, Family]:
        return _own(self.declared)


@lru_cache(maxsize=64)
def _around(source: Source, working_folder: Path) -> Paper | None:
    """The working folder is part of the key, since commands name files from there."""
    own = Paper(source, source.path)
    return Paper.beside(source.path) or (own if own.families else None)


def family_file(folder: Path) -> Path | None:
    """A file of that name which declares none is the user's own affair, and is not run."""
    for file in (folder / FAMILY / INIT, folder / f"{FAMILY}.py"):
        if file.is_file() and all(word in file.read_bytes() for word in (b"Family", b"verify")):
            return file
    return None


def family_file_near(path: Path) -> Path | None:
    folder = path.resolve() if path.is_dir() else path.resolve().parent
    if folder.name == FAMILY and (file := family_file(folder.parent)):
        return file
    return next(filter(None, map(family_file, family_homes(folder))), None)


def folder_of(file: Path) -> Path:
    """The paper whose family `file` declares."""
    return file.parents[1] if file.name == INIT else file.parent


def homes_of(family: Family) -> list[ModuleType]:
    """The loaded modules of the file that declares it."""
    loaded = [x for x in list(sys.modules.values()) if isinstance(x, ModuleType)]
    return [x for x in loaded if vars(x).get("__file__") == str(family.origin)]


def held_by(module: ModuleType) -> list[Family]:
    return list(dict.fromkeys(x for x in vars(module).values() if isinstance(x, Family)))


@cache
def _declared_by_installed() -> tuple[Family, ...]:
    packages = [package for package in installed.packages() if family_file(installed.folder(package))]
    found = [x for package in packages for x in held_by(import_module(f"{package}.{FAMILY}"))]
    return tuple(dict.fromkeys(found))


@cache
def _installed() -> Mapping[str, Family]:
    return _completed(_declared_by_installed(), {})


@lru_cache(maxsize=32)
def _own(declared: tuple[Family, ...]) -> Mapping[str, Family]:
    return _completed(declared, _installed())


def _completed(declared: Iterable[Family], others: Mapping[str, Family]) -> dict[str, Family]:
    """By name, each with what it inherits. A parent is among them, or else among `others`."""
    by_name: dict[str, Family] = {}
    for family in declared:
        for member in reversed(family.lineage):
            if others and member in _declared_by_installed():
                continue
            if (other := by_name.setdefault(member.name, member)) is not member:
                raise InputError(
                    f"two families are called '{member.name}', in {other.origin} and {member.origin}. "
                    "Rename one."
                )
    _require_distinct_generators(by_name.values())
    done: dict[str, Family] = {}

    def complete(family: Family, heirs: tuple[Family, ...] = ()) -> Family:
        if family in heirs:
            raise InputError(f"the family {family.name} is its own ancestor. Change its `parent`.")
        if family.name not in done:
            name = family.parent.name if isinstance(family.parent, Family) else family.parent
            if name is None:
                done[family.name] = family
            elif name in by_name and not (name == family.name and name in others):
                done[family.name] = family.below(complete(by_name[name], (*heirs, family)))
            elif name in others:
                done[family.name] = family.below(others[name])
            else:
                raise InputError(f"{family.name} has as its parent an {_unknown(name, [*by_name, *others])}")
        return done[family.name]

    return {name: complete(family) for name, family in by_name.items()}


def _require_distinct_generators(declared: Iterable[Family]) -> None:
    """`--mdp` names a generator and no family, so one of two would silently stand in for the other."""
    owners: dict[str, Family] = {}
    for family in declared:
        for name, generator in family.generators.items():
            other = owners.setdefault(name, family)
            if other.generators[name] is not generator:
                raise InputError(
                    f"the families {other.name} and {family.name} have different generators called "
                    f"'{name}'. Rename one."
                )


def families(paper: Paper | None = None) -> Mapping[str, Family]:
    """By name: the installed ones, and those of `paper`."""
    return _installed() if paper is None else {**_installed(), **paper.families}


def declared_in(place: Path, paper: Paper | None) -> list[Family]:
    """The families that a folder or file declares, whether it is installed or is `paper`."""
    known = families(paper).values()
    return [x for x in known if x.origin and x.origin.resolve().is_relative_to(place.resolve())]


def find(name: str, paper: Paper | None = None) -> Family:
    known = families(paper)
    if name not in known:
        raise InputError(_unknown(name, list(known)))
    return known[name]


class Algorithm(NamedTuple):
    name: str
    family: Family
    agent: type


def algorithms(paper: Paper | None = None) -> Mapping[str, Algorithm]:
    """All that the families list, by what `--algorithm` takes: NAME, NAME/Class, or an adapter's name."""
    return _algorithms(tuple(families(paper).values()))


@lru_cache(maxsize=32)
def _algorithms(known: tuple[Family, ...]) -> Mapping[str, Algorithm]:
    by_name = {family.name: family for family in known}
    found: dict[str, Algorithm] = {}
    for family in known:
        members = {f"{family.name}/{kind.__name__}": kind for kind in (*family.bugs, *family.variants)}
        found |= {
            name: Algorithm(name, family, kind) for name, kind in (members | {**family.adapters}).items()
        }
        if family.agent is not None:
            heir = by_name.get(claimed_family(family.agent), family)
            # A wide family may have the built-in of one of its heirs, which then stands for it.
            own = heir if family in heir.lineage and heir.agent is family.agent else family
            found[family.name] = Algorithm(own.name, own, family.agent)
    return found


def claimed_family(agent: type) -> str:
    claimed = getattr(agent, "family", "")
    return claimed.name if isinstance(claimed, Family) else str(claimed)


def kin(family: Family, paper: Paper | None) -> list[str]:
    """The families whose runs may stand in for its own: its ancestors, and an heir that plays for it."""
    built_in = algorithms(paper).get(family.name)
    names = [x.name for x in family.lineage] + ([built_in.name] if built_in else [])
    return [name for name in dict.fromkeys(names) if name != family.name]


def _unknown(name: str, known: list[str]) -> str:
    return (
        f"unknown family '{name}'.{nearest(name, known)} Use {', '.join(dict.fromkeys(known))}, or declare "
        "it in a family.py beside your lemmas. A sub-folder reaches that only if it is within a package: add "
        "an __init__.py to the paper's folder."
    )


def instance(spec: str, paper: Paper | None = None, *, seed: int = 0, stationary: bool = False) -> Instance:
    """The instance that `spec` names. Its generator may be an installed family's, or one of `paper`."""
    declaring = [*_installed().values(), *(paper.families.values() if paper else ())]
    generators = {name: x for family in declaring for name, x in family.generators.items()}
    return load(spec, seed=seed, stationary=stationary, generators=generators)


def small_instances(family: Family) -> Any:
    """A Hypothesis strategy for their names. Without `specs`, they are those of its own quick runs."""
    from hypothesis import strategies as st

    if family.specs is not None:
        return family.specs()
    if family.runs is None:
        return tabular.specs()

    def seeded(spec: str, seed: int) -> str:
        parsed = parse(spec)
        return str(parsed.with_settings({"seed": parsed.settings.get("seed", seed)}))

    names = dict.fromkeys(batch.mdp for batch in family.batches("quick", compiled=False))
    return st.builds(seeded, st.sampled_from(list(names)), st.integers(0, 999))
