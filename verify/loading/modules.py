"""Imports users' files, each under a name that spells its path.

So a file is one module however it is reached, every folder is a package, and the `config.py` of one folder
never stands in for that of another. In these modules, `import config` looks beside the file first.
"""

import builtins
import linecache
import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from importlib import import_module
from importlib.abc import Loader
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import decode_source, module_from_spec
from inspect import currentframe
from pathlib import Path
from types import ModuleType
from typing import Any
from urllib.parse import unquote

import cloudpickle

from verify.base.errors import InputError

TOP = "_lemmacheck_files"
INIT = "__init__.py"

_texts: dict[Path, bytes] = {}  # what this process runs, whatever is on its disk by now
_searched: dict[Path, list[Path]] = defaultdict(list)  # by folder: where else its files import from
_aliases: set[str] = set()


def load(file: Path) -> ModuleType:
    """The module of a file, after the `__init__.py` of the packages around it."""
    _drop_aliases()
    module = _import_place(file.parent if file.name == INIT else file)
    if vars(module).get("__file__") != str(file):
        raise InputError(f"a folder beside it is also called {file.stem}. Rename one of them.")
    return module


def is_loaded_here(module: ModuleType) -> bool:
    return isinstance(vars(module).get("__loader__"), _FileLoader)


def loaded_under(folder: Path) -> list[Path]:
    modules = [x for name, x in list(sys.modules.items()) if name.startswith(f"{TOP}.")]
    files = [Path(file) for x in modules if is_loaded_here(x) and (file := x.__file__)]
    return [file for file in files if file.is_relative_to(folder)]


def text_of(file: Path) -> bytes:
    if file not in _texts:
        _texts[file] = file.read_bytes()
    return _texts[file]


def use(texts: Mapping[Path, bytes]) -> None:
    """Run these texts from now on. If any replaces another, every file is loaded afresh."""
    if any(_texts.get(file, text) != text for file, text in texts.items()):
        _forget()
    _texts.update(texts)


def notice_edits() -> None:
    """If a file has changed on disk since it was read, every file is loaded afresh."""
    if any(not file.is_file() or file.read_bytes() != text for file, text in _texts.items()):
        _forget()


def search_also(folder: Path, other: Path) -> None:
    if other not in _searched[folder]:
        _searched[folder].append(other)


def outermost(folder: Path) -> Path:
    """The outermost package that `folder` is a sub-package of, or else `folder`."""
    while _exists(folder / INIT) and _exists(folder.parent / INIT) and folder != folder.parent:
        folder = folder.parent
    return folder


def member(folder: Path, name: str) -> Path | None:
    """The package, file or plain folder that `name` stands for in `folder`, in Python's order."""
    if _exists(folder / name / INIT):
        return folder / name
    if _exists(file := folder / f"{name}.py"):
        return file
    if (folder / name).is_dir() or any(folder / name in file.parents for file in _texts):
        return folder / name
    return None


def file_of(place: Path) -> Path | None:
    """The file that runs when a file or a folder is imported."""
    return next((file for file in (place / INIT, place) if _exists(file)), None)


def local(name: str, importer: Path) -> Path | None:
    """What `import name` finds among the user's files, where it stands in the file `importer`."""
    if name in sys.stdlib_module_names or name == "verify":
        return None
    places = [member(folder, name) for folder in _search_path(importer.parent)]
    places += [folder for folder in importer.parents if folder.name == name and not _exists(folder / INIT)]
    found = [place for place in places if place is not None and place != importer]
    if regular := [place for place in found if file_of(place)]:
        return regular[0]
    return found[0] if found and not _is_installed(name) else None


def _is_installed(name: str) -> bool:
    """Whether a module of this name comes before a folder that has no `__init__.py`."""
    finders = [finder for finder in sys.meta_path if finder is not _ByCaller]
    specs = (finder.find_spec(name, None) for finder in finders)
    return any(spec is not None and spec.origin is not None for spec in specs)


def _search_path(folder: Path) -> list[Path]:
    """The folder, the one that holds its package, and what its files have put on `sys.path`."""
    found = [folder]
    if _exists(folder / INIT):
        found.append(outermost(folder).parent)
    return found + [other for above in (folder, *folder.parents) for other in _searched.get(above, ())]


def _exists(file: Path) -> bool:
    return file in _texts or file.is_file()


def _name(place: Path) -> str:
    parts = (*place.parent.parts, place.stem) if _exists(place) else place.parts
    return ".".join([TOP, *(part.replace("%", "%25").replace(".", "%2E") for part in parts)])


def _import_place(place: Path) -> ModuleType:
    if file_of(place) is None or place == place.parent:
        return _unopened(place)
    _import_place(place.parent)
    module = import_module(_name(place))
    if not is_loaded_here(module) and _exists(place / INIT):
        _FileLoader(place / INIT).exec_module(module)
    return module


def _unopened(folder: Path) -> ModuleType:
    """A package whose `__init__.py` need not have run: far above a user's file, it may be a stranger's."""
    if TOP not in sys.modules:
        sys.modules[TOP] = module_from_spec(ModuleSpec(TOP, None, is_package=True))
        cloudpickle.register_pickle_by_value(sys.modules[TOP])  # no other process can import these names
        sys.meta_path[:] = [_ByPath, *sys.meta_path, _ByCaller]
    for place in (*reversed(folder.parents), folder):
        if (name := _name(place)) not in sys.modules:
            sys.modules[name] = module_from_spec(_spec(name, place, None))
        if not hasattr(sys.modules[name], "__path__"):
            raise InputError(f"{place} and {place.name}.py cannot both be imported. Rename one of them.")
    return sys.modules[name]


def _spec(name: str, place: Path, file: Path | None) -> ModuleSpec:
    spec = ModuleSpec(name, _FileLoader(file) if file else None, origin=str(file) if file else None)
    if place != file:
        spec.submodule_search_locations = [str(place)]
    return spec


def _forget() -> None:
    _drop_aliases()
    _texts.clear()
    for name in [name for name in sys.modules if name.startswith(f"{TOP}.")]:
        del sys.modules[name]


def _drop_aliases() -> None:
    while _aliases:
        sys.modules.pop(_aliases.pop(), None)


class _FileLoader(Loader):
    def __init__(self, file: Path):
        self.file = file
        self.path_before: set[str] | None = None  # `sys.path` when the file began to run, until it ends

    def exec_module(self, module: ModuleType) -> None:
        text, name = text_of(self.file), str(self.file)
        code = compile(text, name, "exec", dont_inherit=True)
        linecache.cache[name] = len(text), None, decode_source(text).splitlines(keepends=True), name
        module.__file__, module.__loader__ = name, self
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": self._import}
        self.path_before = set(sys.path)
        try:
            exec(code, vars(module))
            self._notice_path()
        except BaseException:
            sys.modules.pop(module.__name__, None)
            raise
        finally:
            self.path_before = None

    def _notice_path(self) -> None:
        if self.path_before is not None:
            for entry in sys.path:
                if entry not in self.path_before and "site-packages" not in str(entry):
                    search_also(self.file.parent, Path(entry).resolve())

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = None, level: int = 0
    ) -> ModuleType:
        self._notice_path()
        first, dot, rest = name.partition(".")
        if 0 < level <= len(self.file.parents):
            _import_place(self.file.parents[level - 1])
        # C code passes a list, and then looks for the plain name in `sys.modules`.
        elif not isinstance(fromlist, list) and (place := local(first, self.file)):
            top = _import_place(place)
            module = builtins.__import__(top.__name__ + dot + rest, fromlist=fromlist or ())
            return module if fromlist else top
        return builtins.__import__(name, globals, locals, fromlist, level)


class _AliasLoader(Loader):
    def __init__(self, place: Path):
        self.place = place

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = _import_place(self.place)
        _aliases.add(module.__name__)


class _ByPath:
    """Finds the members of the packages that are made here."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        parent, _, last = name.rpartition(".")
        if not path or not (parent in _aliases or parent.startswith(f"{TOP}.")):
            return None
        if (place := member(Path(path[0]), unquote(last))) is None:
            return None
        return (
            ModuleSpec(name, _AliasLoader(place))
            if parent in _aliases
            else _spec(name, place, file_of(place))
        )


class _ByCaller:
    """Serves `import_module("config")` and its like, from the folder of the user's file that calls."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if path is not None or (caller := next(_calling_files(), None)) is None:
            return None
        if place := local(name, caller):
            return ModuleSpec(name, _AliasLoader(place))
        return PathFinder.find_spec(name, list(map(str, _search_path(caller.parent))))  # a compiled extension


def _calling_files() -> Iterator[Path]:
    frame = currentframe()
    while frame is not None:
        if isinstance(loader := frame.f_globals.get("__loader__"), _FileLoader):
            yield loader.file
        frame = frame.f_back
