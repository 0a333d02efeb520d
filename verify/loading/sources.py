"""Users' Python files. A `Source` carries their text, so that a worker on another machine can run them."""

import hashlib
import sys
import tempfile
import traceback
from dataclasses import dataclass, replace
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Self

from verify.base.errors import InputError


@dataclass(frozen=True)
class Source:
    name: str  # as the user typed it
    path: Path
    code: bytes
    siblings: tuple[tuple[str, bytes], ...] = ()  # the modules that it imports from its own folder

    @classmethod
    def read(cls, name: str) -> Self:
        try:
            path = Path(name).expanduser().resolve()
            source = cls(name, path, path.read_bytes())
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", error)
            raise InputError(f"{name}: cannot read this file: {cause}. Check the path.") from None
        source.module()
        return replace(source, siblings=tuple(_imported_from(path)))

    def module(self) -> ModuleType:
        """The file, run once in this process for each text that it has had."""
        name = "_lemmacheck_" + hashlib.sha256(bytes(self.path) + self.code).hexdigest()[:16]
        if name not in sys.modules:
            module = sys.modules[name] = ModuleType(name)
            module.__file__, module.__spec__ = str(self.path), ModuleSpec(name, None)
            if (folder := str(self._folder())) not in sys.path:
                sys.path.append(folder)
            try:
                exec(compile(self.code, self.path, "exec", dont_inherit=True), vars(module))
            except (Exception, SystemExit) as error:
                del sys.modules[name]
                raise InputError(self._explain(error)) from error
        return sys.modules[name]

    def _folder(self) -> Path:
        if self.path.exists():
            return self.path.parent
        folder = Path(tempfile.mkdtemp(prefix="lemmacheck-"))
        for name, code in self.siblings:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(code)
        return folder

    def _explain(self, error: BaseException) -> str:
        if isinstance(error, SyntaxError):
            return f"{self.name}, line {error.lineno}: this is not valid Python: {error.msg}."
        lines = [f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == str(self.path)]
        place = f"{self.name}, line {lines[-1]}" if lines else self.name
        if isinstance(error, InputError):
            return f"{place}: {error}"
        return f"{place}: {type(error).__name__}: {error}.{_cure(error)}"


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


def _imported_from(path: Path) -> list[tuple[str, bytes]]:
    """The loaded modules that were found through the folder of `path`."""
    found = []
    for name, module in list(sys.modules.items()):
        base = path.parent.joinpath(*name.split("."))
        file = vars(module).get("__file__") if isinstance(module, ModuleType) else None
        if file in (f"{base}.py", str(base / "__init__.py")) and name.split(".")[0] != "verify":
            found.append((str(Path(file).relative_to(path.parent)), Path(file).read_bytes()))
    return found
