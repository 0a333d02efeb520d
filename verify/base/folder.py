"""An output folder, in which lemmacheck replaces only what it wrote itself and nobody has changed since."""

import hashlib
import itertools
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from verify.base.ending import sheltered, tell
from verify.base.errors import InputError
from verify.base.storage import Record, ensure_writable, read_record, write_text

_LEDGER, _LOCK = ".lemmacheck.json", ".lemmacheck.lock"


class Written(Record):
    digest: str
    seconds: float = 0.0  # that the command had taken
    complete: bool = True


class _Ledger(Record):
    format: int = 1
    files: dict[str, Written] = {}  # by path within the folder


class Folder:
    """Names are paths within `root`, with forward slashes. `opened` makes one."""

    def __init__(self, root: Path, files: dict[str, Written]):
        self.root, self.files = root, files
        self.notices: list[str] = []

    def own(self, name: str) -> Written | None:
        """What the ledger says of a file, if it is still as it was written."""
        written = self.files.get(name)
        return written if written and written.digest == self._present(name) else None

    def _present(self, name: str) -> str | None:
        """The digest of a plain file."""
        path = self.root / name
        with suppress(OSError):
            if path.is_file() and not path.is_symlink():
                return _digest(path.read_bytes())
        return None

    def write(self, name: str, text: str, *, seconds: float = 0.0, complete: bool = True) -> Path:
        self.make_parent(name)
        digest = _digest(text.encode())
        if self.own(name) is None and self._present(name) != digest:
            self.set_aside(name)
        write_text(self.root / name, text)
        self.files[name] = Written(digest=digest, seconds=seconds, complete=complete)
        return self.root / name

    def remove(self, name: str) -> None:
        if self.own(name):
            (self.root / name).unlink()
        self.files.pop(name, None)

    def make_parent(self, name: str) -> None:
        """A file may stand where a subfolder belongs."""
        parent = name.rpartition("/")[0]
        if parent and not (self.root / parent).is_dir():
            self.set_aside(parent)

    def set_aside(self, name: str) -> None:
        """Rename whatever has this name. It stays in its folder, so that its relative links still work."""
        path = self.root / name
        if not os.path.lexists(path):
            return
        names = (path.with_name(f"{path.stem}.kept-{i}{path.suffix}") for i in itertools.count(1))
        free = next(name for name in names if not os.path.lexists(name))
        try:
            path.rename(free)
        except OSError as error:
            raise InputError(
                f"{path}: this is not as lemmacheck wrote it, and cannot be moved aside: {error.strerror}. "
                "Move it, or choose another folder."
            ) from None
        self.notices.append(f"Moved {path} to {free}: lemmacheck did not write it, or it has been edited.")


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


@contextmanager
def opened(root: Path) -> Iterator[Folder]:
    """The folder, for one writer at a time. What was moved aside is said once all is stored."""
    ensure_writable(root)
    folder = Folder(root, {})
    try:
        with FileLock(root / _LOCK), sheltered(postpone=True):
            before = _ledger(root)
            folder.files |= before
            try:
                yield folder
            finally:
                if folder.files != before:
                    write_text(root / _LEDGER, _Ledger(files=folder.files).model_dump_json())
    finally:
        for notice in folder.notices:
            tell(notice)


def _ledger(root: Path) -> dict[str, Written]:
    """Without a readable ledger, every file counts as the user's."""
    try:
        files = read_record(_Ledger, root / _LEDGER, 1, "ledger").files
    except InputError:
        return {}
    return {name: written for name, written in files.items() if ".." not in Path(name).parts}
