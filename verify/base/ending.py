"""How a process may end while it checks: SIGTERM is Ctrl-C, and users' code cannot choose the exit status."""

import ctypes
import os
import platform
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from types import FrameType
from typing import Any, NoReturn, TextIO

_ECHO = 1.0  # seconds within which a second signal repeats the first; `timeout` sends each one twice
_real_exit = os._exit


def tell(text: str, stream: TextIO | None = None) -> None:
    """Print, by default on standard error. Neither a closed pipe nor a narrow encoding stops the work."""
    stream = stream or sys.stderr
    encoding = getattr(stream, "encoding", None) or "utf-8"
    try:
        print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)
    except (OSError, ValueError):
        # Python flushes the stream again when it exits, and would change the status if that failed.
        with suppress(OSError, ValueError), Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), stream.fileno())


class _Guard:
    """The state of the one guard that a process has at a time."""

    def __init__(self) -> None:
        self.pid: int | None = None
        self.signalled = -float("inf")
        self.sheltered = False
        self.missed = False  # a signal came while it was sheltered

    @property
    def active(self) -> bool:
        return self.pid == os.getpid()  # a forked child may end as it likes

    def interrupt(self, number: int, frame: FrameType | None) -> None:
        if not self.active:
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)
        if time.monotonic() - self.signalled < _ECHO:
            return
        self.signalled, self.missed = time.monotonic(), self.sheltered
        if not self.sheltered:
            raise KeyboardInterrupt

    def exit(self, status: int) -> NoReturn:
        if not self.active:
            _real_exit(status)
        if threading.current_thread() is not threading.main_thread():
            _abandon()
        raise SystemExit(status)

    def exit_of_c(self, _: object) -> None:
        if self.active:
            _abandon()


_guard = _Guard()


def _abandon() -> NoReturn:
    tell("Error: an agent, or a library that it uses, ended the process. Remove that call.")
    _real_exit(2)


@contextmanager
def guarded() -> Iterator[None]:
    """Within it SIGTERM and SIGHUP raise KeyboardInterrupt, `os._exit` raises SystemExit, and the `exit` of
    a compiled library gives status 2. It does nothing outside the main thread, or inside another guard.
    """
    if _guard.active or threading.current_thread() is not threading.main_thread():
        yield
        return
    with ExitStack() as stack:
        for number in signal.Signals:
            ends_by_default = signal.getsignal(number) in (signal.SIG_DFL, signal.default_int_handler)
            if number.name in ("SIGINT", "SIGTERM", "SIGHUP") and ends_by_default:
                stack.callback(signal.signal, number, signal.signal(number, _guard.interrupt))
        stack.callback(setattr, os, "_exit", os._exit)
        os._exit = _guard.exit
        stack.enter_context(_at_exit_of_c(_guard.exit_of_c))
        stack.callback(setattr, _guard, "pid", None)
        _guard.pid, _guard.signalled = os.getpid(), -float("inf")
        yield


@contextmanager
def _at_exit_of_c(call: Callable[[Any], None]) -> Iterator[None]:
    """glibc can take a handler back, which it does by calling it. Elsewhere one would outlive Python."""
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc, handler = ctypes.CDLL(None), ctypes.CFUNCTYPE(None, ctypes.c_void_p)(call)
    libc["__cxa_atexit"](handler, None, handler)
    try:
        yield
    finally:
        libc["__cxa_finalize"](handler)


@contextmanager
def sheltered(*, postpone: bool = False) -> Iterator[None]:
    """A guard's signals do not interrupt the body. With `postpone` they take effect after it; without, it is
    the last step of a command, which is about to end anyway.
    """
    if _guard.sheltered or threading.current_thread() is not threading.main_thread():
        yield
        return
    _guard.sheltered, _guard.missed = True, False
    try:
        yield
    finally:
        _guard.sheltered = False
    if postpone and _guard.missed:
        raise KeyboardInterrupt


@cache
def end_with(parent: int) -> None:
    """Send this process SIGTERM once the process `parent`, which started it, has gone."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()
