"""Lists that may grow long, and are kept compressed in a temporary file."""

import pickle
import tempfile
import threading
import weakref
import zlib
from collections.abc import Callable, Hashable, Iterator
from typing import IO, Generic, TypeVar

from verify.base.errors import InputError

T = TypeVar("T")
BATCH = 100  # items of one list that stay in memory


class Shelf(Generic[T]):
    """A list for each key. `fold` shortens a batch, which is put away only if it stays long.

    The file has no name, so only this process reads it, and it goes however the process ends.
    """

    def __init__(self, fold: Callable[[list[T]], list[T]] | None = None):
        self._fold = fold
        self._recent: dict[Hashable, list[T]] = {}
        self._places: dict[Hashable, list[tuple[int, int]]] = {}
        self._file: IO[bytes] | None = None
        self._reading = threading.Lock()  # several threads may read, though none while one adds

    def add(self, key: Hashable, item: T) -> None:
        batch = self._recent.setdefault(key, [])
        batch.append(item)
        if len(batch) < BATCH:
            return
        if self._fold is not None:
            batch[:] = self._fold(batch)
            if len(batch) < BATCH // 2:
                return
        self._places.setdefault(key, []).append(self._put(zlib.compress(pickle.dumps(batch), 1)))
        del self._recent[key]

    def items(self, key: Hashable) -> Iterator[T]:
        for start, size in self._places.get(key, ()):
            assert self._file is not None
            with self._reading:
                self._file.seek(start)
                data = self._file.read(size)
            yield from pickle.loads(zlib.decompress(data))
        yield from self._recent.get(key, ())

    def _put(self, data: bytes) -> tuple[int, int]:
        try:
            if self._file is None:
                self._file = tempfile.TemporaryFile()  # noqa: SIM115
                weakref.finalize(self, self._file.close)
            start = self._file.seek(0, 2)
            self._file.write(data)
            self._file.flush()
        except OSError as error:
            raise InputError(
                f"cannot keep the finished runs in a temporary file: {error.strerror}. "
                "Free some space, or set TMPDIR to another folder."
            ) from None
        return start, len(data)
