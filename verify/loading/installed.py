"""The installed papers: the folders of `verify.lemmas`, and the packages that entry points name."""

import pkgutil
from collections.abc import Collection
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path

from verify.base.errors import InputError

GROUP = "lemmacheck.papers"
_OURS = "verify.lemmas"


@cache
def packages() -> list[str]:
    """Ours first: those that CONTENTS lists in its order, and the others by name."""
    top = import_module(_OURS)
    found = sorted(module.name for module in pkgutil.iter_modules(top.__path__) if module.ispkg)
    ours = [f"{_OURS}.{name}" for name in (*top.CONTENTS, *found) if name in found]
    added = sorted((point.name, point.value) for point in entry_points(group=GROUP))
    return list(dict.fromkeys([*ours, *(_imported(name, package) for name, package in added)]))


def _imported(name: str, package: str) -> str:
    try:
        folder(package)
    except Exception as error:
        raise InputError(
            f"the entry point '{name}' of {GROUP} names {package}, which is no package that imports "
            f"({type(error).__name__}: {error}). Mend or uninstall what declares it."
        ) from error
    return package


@cache
def folder(package: str) -> Path:
    return Path(next(iter(import_module(package).__path__))).resolve()


@cache
def _around(path: Path) -> str | None:
    return next((package for package in packages() if path.is_relative_to(folder(package))), None)


def package_of(path: Path) -> str | None:
    """The installed paper that a file or folder lies in."""
    return _around(path.resolve())


def recounted(package: str) -> Collection[str]:
    """The ids whose live checks cannot be compared with those in a baseline of format 1."""
    return tuple(getattr(import_module(package), "RECOUNTED", ()))


def title(package: str) -> str:
    """The heading of its lemmas in the report."""
    return str(getattr(import_module(package), "TITLE", ""))
