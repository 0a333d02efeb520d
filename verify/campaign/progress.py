"""Shows on standard error how far a run has come."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TextIO

from verify.campaign.workers import Status

_COMPILING = "Compiling kernels. Each is compiled once, and all together take up to 45 seconds."
_QUIET = 10  # seconds between two lines, where the stream is not a terminal


@contextmanager
def progress(stream: TextIO | None = None) -> Iterator[Callable[[Status], None]]:
    """A watcher for `Workers`: a bar on a terminal, and elsewhere a line now and then."""
    stream = stream or sys.stderr
    if not stream.isatty():
        yield _Lines(stream)
        return
    from rich.console import Console
    from rich.progress import Progress, TimeElapsedColumn

    columns = *Progress.get_default_columns()[:3], TimeElapsedColumn()
    with Progress(*columns, console=Console(file=stream), transient=True, redirect_stdout=False) as bar:
        task, announce = bar.add_task("starting", total=1), _Once(bar.console.print)

        def show(status: Status) -> None:
            announce(status)
            bar.update(task, description=status.task, completed=status.done)

        yield show


class _Once:
    def __init__(self, say: Callable[[str], object]):
        self.say, self.said = say, False

    def __call__(self, status: Status) -> None:
        if status.compiling and not self.said:
            self.said = True
            self.say(_COMPILING)


class _Lines:
    def __init__(self, stream: TextIO):
        self.stream, self.last, self.announce = stream, time.monotonic(), _Once(self.say)

    def say(self, line: str) -> None:
        print(line, file=self.stream, flush=True)

    def __call__(self, status: Status) -> None:
        self.announce(status)
        if time.monotonic() - self.last > _QUIET:
            self.last = time.monotonic()
            self.say(f"{status.task}: {status.done:.0%}")
