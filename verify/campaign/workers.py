"""Runs jobs in this process, on this machine's cores or on a Dask cluster, with the same results."""

import os
import pickle
import platform
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np
from numba.core import event

from verify.base.collector import collect_rarely, keep_what_is_loaded
from verify.base.errors import InputError

_WORTH_STARTING = 3.0  # estimated seconds of work, below which starting workers costs more than it saves
Advance = Callable[[float], None]


class WorkerLostError(RuntimeError):
    """A worker was killed, and the jobs that had not finished are lost."""


@dataclass(frozen=True)
class Job:
    work: Callable[[Advance], Any]  # it may report the share of itself that is done
    seconds: float  # a rough estimate, for ordering and for progress


@dataclass(frozen=True)
class Status:
    task: str
    done: float  # from 0 to 1
    compiling: bool


class Workers:
    """`jobs=None` uses all cores where that pays. `watch` gets a `Status` a few times a second."""

    def __init__(
        self,
        jobs: int | None = None,
        scheduler: str | None = None,
        watch: Callable[[Status], None] | None = None,
    ):
        self.jobs, self.scheduler, self.watch = jobs, scheduler, watch
        self.used = 1

    def run(self, task: str, jobs: Sequence[Job]) -> Iterator[tuple[int, str, Any]]:
        """For each job as it finishes: its position, the worker that ran it and its result."""
        if not jobs:
            return
        with self._board(task, jobs) as (board, path):
            for position, worker, result in self._dispatch(jobs, path):
                board[position] = 1
                yield position, worker, result

    def _dispatch(self, jobs: Sequence[Job], board: str | None) -> Iterator[tuple[int, str, Any]]:
        longest_first = sorted(enumerate(jobs), key=lambda item: -item[1].seconds)
        if self.scheduler is not None:
            return _on_cluster(self.scheduler, longest_first)
        pays = self.jobs is not None or self.used > 1 or sum(job.seconds for job in jobs) > _WORTH_STARTING
        if self.jobs != 1 and pays and len(jobs) > 1 and _can_send(jobs):
            from joblib import cpu_count

            self.used = self.jobs or cpu_count()
            return _on_cores(self.used, longest_first, board)
        return (_do(position, job, board) for position, job in enumerate(jobs))

    @contextmanager
    def _board(self, task: str, jobs: Sequence[Job]) -> Iterator[tuple[Any, str | None]]:
        """Shared memory in which each job notes its progress. The last entry says that numba is compiling."""
        if (watch := self.watch) is None:
            yield np.zeros(len(jobs) + 1), None
            return
        weights, over = np.array([job.seconds for job in jobs]), threading.Event()
        with tempfile.TemporaryDirectory(prefix="lemmacheck-", ignore_cleanup_errors=True) as folder:
            path = str(Path(folder, "progress"))
            board = np.memmap(path, np.float64, "w+", shape=len(jobs) + 1)

            def poll() -> None:
                while not over.wait(0.25):
                    watch(Status(task, float(weights @ board[:-1] / weights.sum()), bool(board[-1])))

            watcher = threading.Thread(target=poll, daemon=True)
            watcher.start()
            try:
                yield board, path
            finally:
                over.set()
                watcher.join()


def _can_send(jobs: Sequence[Job]) -> bool:
    """An agent or lemma passed from Python may hold something that cannot leave this process."""
    try:
        cloudpickle.dumps(jobs)
    except (pickle.PicklingError, TypeError):
        return False
    return True


def _do(position: int, job: Job, path: str | None) -> tuple[int, str, Any]:
    with ExitStack() as stack:
        board: Any = {} if path is None else np.memmap(path, np.float64, "r+")

        class Compiling(event.Listener):  # type: ignore[misc]
            def on_start(self, _: object) -> None:
                board[-1] = 1

            def on_end(self, _: object) -> None:
                pass

        stack.enter_context(event.install_listener("numba:compile", Compiling()))
        return (
            position,
            f"{platform.node()} {os.getpid()}",
            job.work(lambda done: board.__setitem__(position, done)),
        )


def _do_for(parent: int, position: int, job: Job, board: str | None) -> tuple[int, str, Any]:
    if os.getpid() == parent:  # joblib uses the caller's process where it may not start others
        return _do(position, job, board)
    collect_rarely()
    done = _do(position, job, board)
    keep_what_is_loaded()
    return done


def _on_cores(
    count: int, jobs: Sequence[tuple[int, Job]], board: str | None
) -> Iterator[tuple[int, str, Any]]:
    from joblib import Parallel, delayed

    parallel = Parallel(count, return_as="generator_unordered", batch_size=1, max_nbytes=None)
    try:
        yield from parallel(delayed(_do_for)(os.getpid(), position, job, board) for position, job in jobs)
    except BrokenExecutor as error:
        raise WorkerLostError("a worker process was killed, perhaps for lack of memory") from error


def _on_cluster(address: str, jobs: Sequence[tuple[int, Job]]) -> Iterator[tuple[int, str, Any]]:
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError:
        raise InputError(
            '--scheduler needs Dask. In a clone of lemmacheck, run: pip install ".[dask]"'
        ) from None
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}: {error}. Check the address.") from None
    with client:
        # As bytes, so that the scheduler need not import lemmacheck or run users' files.
        futures = [
            client.submit(_do_sent, position, cloudpickle.dumps(job), pure=False, priority=-rank)
            for rank, (position, job) in enumerate(jobs)
        ]
        try:
            for _, result in as_completed(futures, with_results=True, loop=client.loop):
                yield result
        except KilledWorker as error:
            raise WorkerLostError("one case killed several workers in turn") from error


def _do_sent(position: int, job: bytes) -> tuple[int, str, Any]:
    return _do(position, cloudpickle.loads(job), None)
