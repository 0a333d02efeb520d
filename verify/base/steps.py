"""Lets a long loop say how far it has come, without knowing who shows that."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")
_LONG = 0.5  # seconds, after which a loop is worth showing
_watcher: ContextVar[Callable[[str, float], None] | None] = ContextVar("watcher", default=None)


@contextmanager
def watched(watch: Callable[[str, float], None]) -> Iterator[None]:
    """`watch` is told the task of each long loop in the body, and the share of it that is done."""
    token = _watcher.set(watch)
    try:
        yield
    finally:
        _watcher.reset(token)


def steps(task: str, items: Sequence[T]) -> Iterator[T]:
    watch, started = _watcher.get(), time.monotonic()
    for done, item in enumerate(items):
        if watch is not None and time.monotonic() - started > _LONG:
            watch(task, done / len(items))
        yield item
