"""The threads of one fit or prediction."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

import torch
from joblib import cpu_count
from threadpoolctl import ThreadpoolController

T = TypeVar("T")
Item = TypeVar("Item")

_lock = threading.Lock()
_active: list["Threads"] = []


class _Outside:
    """torch's and BLAS's settings from before the first of the running fits."""

    torch_threads = 1
    restore_blas: Callable[[], None]


class Threads:
    """Runs independent tasks on a share of the cores. Waiting threads sleep; they never spin."""

    def __init__(self, limit: int, pool: ThreadPoolExecutor, failed: threading.Event) -> None:
        self._limit, self._pool, self._failed = limit, pool, failed

    @property
    def count(self) -> int:
        """How many threads may run now."""
        return max(1, min(self._limit, _cores() // len(_active)))

    def part(self, n_tasks: int) -> "Threads":
        """The threads left to each of ``n_tasks`` tasks that run side by side."""
        return Threads(max(1, self.count // n_tasks), self._pool, self._failed)

    def check(self) -> None:
        """End the calling task if another has failed or was interrupted."""
        if self._failed.is_set():
            raise CancelledError

    def map(self, function: Callable[[Item], T], items: Sequence[Item]) -> list[T]:
        """Apply ``function`` to each item. Threads take items in order, so put slow ones first."""
        results: dict[int, T] = {}
        pending = iter(list(enumerate(items)))

        def work() -> None:
            try:
                while (task := next(pending, None)) is not None:
                    self.check()
                    results[task[0]] = function(task[1])
            except CancelledError:
                pass
            except BaseException:
                self._failed.set()
                raise

        helpers = [self._pool.submit(work) for _ in range(min(self.count, len(items)) - 1)]
        work()
        for helper in helpers:
            helper.result()
        self.check()
        return [results[position] for position in range(len(items))]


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
        limit = n_jobs if n_jobs and n_jobs > 0 else _allotted() or own
        pool = ThreadPoolExecutor(limit, initializer=torch.set_num_threads, initargs=(1,))
        failed = threading.Event()
        _active.append(threads := Threads(limit, pool, failed))
        torch.set_num_threads(1)
    try:
        yield threads
    finally:
        failed.set()
        pool.shutdown()
        with _lock:
            _active.remove(threads)
            torch.set_num_threads(own)
            if not _active:
                _Outside.restore_blas()
