"""Compiles hot loops with numba, behind a disk cache that cannot go stale.

numba invalidates its cache only when a function's own file changes, so a gate could pass on the old code of
a helper. Here each cache folder is named after the source of the kernel's module and of every module of this
package that it imports, directly or not.
"""

import hashlib
import re
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

from verify.base.cache import cache_folder

F = TypeVar("F", bound=Callable[..., Any])

_ROOT = Path(__file__).parents[1]
_IMPORT = re.compile(r"^ *(?:from|import) (verify\b|\.+)([\w.]*)(?: import (\([^)]*\)|.*))?", re.MULTILINE)
_OPTIONS = {
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract"},  # sums may be reordered, but NaN and infinity keep their meaning
    "no_cfunc_wrapper": True,
    "_nrt": False,
}


def kernel(function: F) -> F:
    """Compile `function` on its first call. Division by zero gives infinity or NaN, as in NumPy.

    A kernel fills arrays that it is handed: it can neither allocate, copy slices nor return an array. In
    exchange numba counts no references, which otherwise takes most of the time of a loop over small rows.
    """
    return compile_with(function, [function])


def part(function: F) -> F:
    """A function that kernels call. Called from Python, it runs as Python.

    It gets no compiled entry from Python and no cache of its own, which would double the time to compile it.
    """
    return cast(F, register_jitable(**_OPTIONS)(function))


def inline(function: F) -> F:
    """A part that LLVM merges into its callers."""
    return cast(F, register_jitable(forceinline=True, **_OPTIONS)(function))


def source_of(function: F) -> F:
    """The Python function behind a kernel."""
    return cast(F, getattr(function, "py_func", function))


def compile_with(function: F, sources: list[Callable[..., Any]]) -> F:
    """Compile `function`, and cache it for as long as the modules of `sources` stay as they are."""
    files = set().union(*(_imported(Path(f.__code__.co_filename)) for f in sources))
    key = hashlib.sha256("".join(_digest(file) for file in sorted(files | {Path(__file__)})).encode())
    root = _cache_root()
    default = numba.config.CACHE_DIR
    if root is not None:
        numba.config.CACHE_DIR = str(root / key.hexdigest()[:20])  # read once, by the decorator below
    try:
        return cast(F, numba.njit(cache=root is not None, **_OPTIONS)(function))
    finally:
        numba.config.CACHE_DIR = default


@cache
def _cache_root() -> Path | None:
    """The folder for compiled code, or None where it cannot be written: then every run compiles."""
    root = cache_folder()
    try:
        root.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=root).close()
    except OSError:
        return None
    return root


@cache
def _digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def _imported(file: Path) -> set[Path]:
    """`file`, and the files of this package that it reaches through its imports."""
    found, pending = set(), [file]
    while pending:
        if (current := pending.pop()) not in found:
            found.add(current)
            pending += _imports(current)
    return found


@cache
def _imports(file: Path) -> list[Path]:
    candidates = []
    for anchor, module, names in _IMPORT.findall(file.read_text(encoding="utf-8")):
        base = (_ROOT if anchor == "verify" else file.parents[len(anchor) - 1]).joinpath(*module.split("."))
        own = [] if base == _ROOT else [base]  # the package's top has no kernels, and imports everything
        for path in [*own, *(base / name for name in re.findall(r"\w+", names))]:
            candidates += [path.with_suffix(".py"), path / "__init__.py"]
    return [path for path in candidates if path.is_file()]
