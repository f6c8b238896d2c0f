"""The threads of one fit or prediction."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import numpy as np
import torch
from joblib import cpu_count
from threadpoolctl import ThreadpoolController

T = TypeVar("T")
Item = TypeVar("Item")

_MAX_NESTING = 4
_lock = threading.Lock()
_active: list["Threads"] = []


class _Outside:
    """torch's and BLAS's settings from before the first of the running fits."""

    torch_threads = 1
    restore_blas: Callable[[], None]


class Threads:
    """Runs independent tasks on a share of the cores. Waiting threads sleep; they never spin.

    A task may ``map`` tasks of its own. Those get helpers whenever fewer than ``count`` threads are at work, so the
    cores stay busy as the outer tasks run out.
    """

    def __init__(self, limit: int) -> None:
        self._limit, self._failed = limit, threading.Event()
        self._n_working, self._counting = 1, threading.Lock()
        # A thread that waits for its helpers keeps its place in the pool.
        self._pool = ThreadPoolExecutor(_MAX_NESTING * limit, initializer=torch.set_num_threads, initargs=(1,))

    @property
    def count(self) -> int:
        """How many threads may be at work."""
        return max(1, min(self._limit, _cores() // len(_active)))

    @property
    def available(self) -> int:
        """How many threads the caller's tasks would get now, its own included."""
        return 1 + max(0, self.count - self._n_working)

    def check(self) -> None:
        """End the calling task if another has failed or was interrupted."""
        if self._failed.is_set():
            raise CancelledError

    def close(self) -> None:
        self._failed.set()
        self._pool.shutdown()

    def map(self, function: Callable[[Item], T], items: Sequence[Item]) -> list[T]:
        """Apply ``function`` to each item. Threads take items in order, so put slow ones first."""
        results: dict[int, T] = {}
        pending, helpers = deque(enumerate(items)), deque[Future[None]]()
        n_joined = 1

        def take() -> tuple[int, Item] | None:
            """The next task, with helpers called for those after it. The last thread out works on as the caller."""
            nonlocal n_joined
            with self._counting:
                if not pending:
                    n_joined -= 1
                    self._n_working -= n_joined > 0
                    return None
                for _ in range(min(self.available, len(pending)) - 1):
                    self._n_working, n_joined = self._n_working + 1, n_joined + 1
                    helpers.append(self._pool.submit(work))
                return pending.popleft()

        def work() -> None:
            try:
                while not self._failed.is_set() and (task := take()) is not None:
                    results[task[0]] = function(task[1])
            except CancelledError:
                pass
            except BaseException:
                self._failed.set()
                raise

        work()
        while helpers:
            if (helper := helpers.popleft()).cancel():
                take()  # It never started, so the caller leaves in its place.
            else:
                helper.result()
        self.check()
        return [results[position] for position in range(len(items))]

    def run(self, *tasks: Callable[[], Any]) -> list[Any]:
        """Call tasks of different kinds side by side."""
        return self.map(lambda task: task(), tasks)

    def share_out(self, function: Callable[[np.ndarray], object], tasks: np.ndarray) -> None:
        """Call ``function`` on the rows of ``tasks``: on all at once if no helper is free, which spares the GIL."""
        if self.available == 1:
            function(tasks)
        else:
            self.map(function, list(tasks[:, None]))


@cache
def _cores() -> int:
    return int(cpu_count())


def _allotted() -> int | None:
    slots = (os.environ.get(name, "") for name in ("GALAXY_SLOTS", "SLURM_CPUS_PER_TASK"))
    return next((int(count) for count in slots if count.isdecimal()), None)


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@contextmanager
def using_threads(n_jobs: int | Threads | None) -> Iterator[Threads]:
    """Use up to ``n_jobs`` cores, shared with other fits in this process; or threads that a caller already has.

    ``None``, 0 or less means those that Galaxy or Slurm allots, or else as many as torch would use,
    which follows ``OMP_NUM_THREADS`` and so joblib's workers.
    Meanwhile torch and BLAS run on one thread each, which keeps every sum in one
    order: a result never depends on ``n_jobs``. Their settings are put back afterwards.
    """
    if isinstance(n_jobs, Threads):
        yield n_jobs
        return
    with _lock:
        own = torch.get_num_threads()
        if not _active:
            _Outside.torch_threads, _Outside.restore_blas = own, _blas().limit(limits=1).restore_original_limits
        # A thread that starts during another fit inherits that fit's single torch thread.
        own = own if threading.current_thread() is threading.main_thread() else max(own, _Outside.torch_threads)
        _active.append(threads := Threads(n_jobs if n_jobs and n_jobs > 0 else _allotted() or own))
        torch.set_num_threads(1)
    try:
        yield threads
    finally:
        threads.close()
        with _lock:
            _active.remove(threads)
            torch.set_num_threads(own)
            if not _active:
                _Outside.restore_blas()
