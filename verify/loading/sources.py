"""Users' Python files. A `Source` carries their text, so that a worker on another machine can run them."""

import re
import threading
import traceback
from contextlib import chdir
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import ModuleType
from typing import Self

from verify.base.errors import InputError
from verify.loading import modules, scan

_LOADING = threading.RLock()  # the threads of a Dask worker share its modules
_LEFT_IN = "__working_folder__"


@dataclass(frozen=True)
class Source:
    name: str  # as the user typed it
    path: Path
    texts: tuple[tuple[Path, bytes], ...] = field(default=(), repr=False)  # its own, and of what it imports
    root: Path | None = None  # a further folder that it imports from

    @classmethod
    def read(cls, name: str, root: Path | None = None) -> Self:
        """Load a file as it is on disk now, as a module of the package that its folder is."""
        with _LOADING:
            try:
                modules.notice_edits()
                path = Path(name).expanduser().resolve()
                modules.text_of(path)
            except (OSError, ValueError) as error:
                cause = getattr(error, "strerror", error)
                raise InputError(f"{name}: cannot read this file: {cause}. Check the path.") from None
            source = cls(name, path, root=root)
            source.module()
            return replace(source, texts=_needed_by(path))

    @classmethod
    def of(cls, module: ModuleType) -> Self | None:
        """The source of a user's file that has been loaded, or None for an installed module."""
        if not modules.is_loaded_here(module):
            return None
        path = Path(str(module.__file__))
        return cls(shortest(path), path, _needed_by(path))

    def module(self) -> ModuleType:
        """The file, run once in this process for as long as the texts stay the same."""
        with _LOADING:
            modules.use(dict(self.texts))
            if self.root is not None:
                modules.search_also(self.root, self.root)
            with chdir(before := Path.cwd()):
                try:
                    module = modules.load(self.path)
                except (Exception, SystemExit) as error:
                    raise InputError(self._explain(error)) from error
                if Path.cwd() != before:
                    vars(module)[_LEFT_IN] = Path.cwd()
            return module

    def working_folder(self) -> Path | None:
        """Where the file went while it loaded, if it called `os.chdir`."""
        found: Path | None = vars(self.module()).get(_LEFT_IN)
        return found

    def _explain(self, error: BaseException) -> str:
        if isinstance(error, SyntaxError) and error.filename:
            return f"{self._place(error.filename, error.lineno)}: this is not valid Python: {error.msg}."
        lines = [
            self._place(frame.f_code.co_filename, line)
            for frame, line in traceback.walk_tb(error.__traceback__)
            if str(frame.f_globals.get("__name__")).startswith(modules.TOP)
        ]
        place = lines[-1] if lines else self.name
        if isinstance(error, InputError):
            return f"{place}: {error}"
        words = re.sub(rf"{modules.TOP}[^']*\.(?=[^'.]*')", "", str(error))
        return f"{place}: {type(error).__name__}: {words}.{_cure(error)}"

    def _place(self, file: str, line: int | None) -> str:
        if file == str(self.path):
            return f"{self.name}, line {line}"
        return f"{self.name}: {shortest(Path(file))}, line {line}"


def shortest(path: Path) -> str:
    """How a command that is typed here names a file."""
    return (path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path).as_posix()


def _needed_by(file: Path) -> tuple[tuple[Path, bytes], ...]:
    """What it imports, what else has been loaded from its package, and the families around it."""
    package = modules.outermost(file.parent)
    globs = (f"{scan.FAMILY}.py", f"{scan.FAMILY}/**/*.py")
    family = [x for home in scan.family_homes(file.parent) for glob in globs for x in home.glob(glob)]
    files = scan.reached_from([file, *modules.loaded_under(package), *family])
    return tuple((path, modules.text_of(path)) for path in sorted(files))


def _cure(error: BaseException) -> str:
    """What to change, where the error is a name that is unknown."""
    import verify
    from verify import quantities
    from verify.base.errors import nearest

    name = getattr(error, "name_from", None) or getattr(error, "name", None)
    if isinstance(error, ImportError) and str(error).startswith("cannot import name"):
        name = str(error).split("'")[1]
    elif not isinstance(error, NameError):
        return ""
    for home in (verify, quantities):
        if name in home.__all__:
            return f" Add `from {home.__name__} import {name}`."
    hint = nearest(str(name), [*verify.__all__, *quantities.__all__])
    return (
        hint + " `verify list --quantities` shows the built-in quantities, and @quantity defines a new one."
    )
