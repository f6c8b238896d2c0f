"""The threads of one fit or prediction."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import cache
from queue import SimpleQueue
from typing import Any, TypeVar

import numpy as np
import torch
from joblib import cpu_count
from threadpoolctl import ThreadpoolController

T = TypeVar("T")
Item = TypeVar("Item")

_lock, _turn = threading.Lock(), threading.Lock()
_active: list["Threads"] = []


class _Outside:
    """torch's and BLAS's settings from before the first of the running fits."""

    torch_threads = 1
    restore_blas: Callable[[], None]


class _Job:
    """One call of ``map``. Its caller waits for ``running`` if a helper is the last to leave."""

    def __init__(self, function: Callable[[Any], Any], items: Sequence[Any]) -> None:
        self.function, self.pending, self.n_joined = function, deque(enumerate(items)), 1
        self.results: list[Any] = [None] * len(items)
        self.errors: dict[int, BaseException] = {}
        self.running = threading.Lock()
        self.running.acquire()


class Threads:
    """Runs independent tasks on a share of the cores. Waiting threads sleep; they never spin.

    A task may ``map`` tasks of its own. Those get helpers whenever fewer than ``count`` threads are at work, so the
    cores stay busy as the outer tasks run out. A training step maps three times, and a future for each helper would
    hold the GIL for longer than this does.
    """

    def __init__(self, limit: int) -> None:
        self._limit, self._failed, self._counting = limit, threading.Event(), threading.Lock()
        self._n_working, self._n_waking, self._n_asleep = 1, 0, 0
        self._jobs: list[_Job] = []
        self._helpers: list[threading.Thread] = []
        self._calls: SimpleQueue[bool] = SimpleQueue()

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

    @contextmanager
    def in_turn(self) -> Iterator["Threads"]:
        """One thread, for work that is mostly Python, once no other thread is doing such work.

        Side by side, they would pass the GIL back and forth at each small torch call, and take up to twice as long.
        """
        with _turn:
            alone = Threads(1)
            alone._failed = self._failed
            yield alone

    def close(self) -> None:
        with self._counting:
            self._failed.set()
        self._calls.put(False)
        for helper in self._helpers:
            helper.join()

    def map(self, function: Callable[[Item], T], items: Sequence[Item]) -> list[T]:
        """Apply ``function`` to each item. Threads take items in order, so put slow ones first.

        Of several failures, that of the earliest item is raised.
        """
        job = _Job(function, items)
        with self._counting:
            self._jobs.append(job)
        if not self._work(job):
            with self._counting:
                self._n_working -= 1
                self._call_helpers()
            job.running.acquire()
        if job.errors:
            raise job.errors[min(job.errors)]
        self.check()
        return job.results

    def _work(self, job: _Job) -> bool:
        """Do tasks until none is left to start. Tells whether this thread was the job's last."""
        while True:
            with self._counting:
                if not job.pending or self._failed.is_set():
                    job.n_joined -= 1
                    if not job.n_joined:
                        self._jobs.remove(job)
                    return not job.n_joined
                position, item = job.pending.popleft()
                self._call_helpers()
            try:
                job.results[position] = job.function(item)
            except CancelledError:
                self._failed.set()
            except BaseException as error:
                job.errors[position] = error
                self._failed.set()

    def _call_helpers(self) -> None:
        """Wake a helper for each task that waits, as far as there are free cores."""
        if (free := self.available - 1) and not self._failed.is_set():
            for _ in range(min(free, sum(len(job.pending) for job in self._jobs) - self._n_waking)):
                if self._n_asleep:
                    self._n_asleep -= 1
                else:
                    (helper := threading.Thread(target=self._help, daemon=True)).start()
                    self._helpers.append(helper)
                self._n_working, self._n_waking = self._n_working + 1, self._n_waking + 1
                self._calls.put(True)

    def _help(self) -> None:
        """Join the latest job that has tasks left. The last to leave a job passes its core to the caller."""
        torch.set_num_threads(1)
        while self._calls.get():
            with self._counting:
                self._n_waking -= 1
                if job := next((job for job in reversed(self._jobs) if job.pending), None):
                    job.n_joined += 1
            was_last = job is not None and self._work(job)
            with self._counting:
                self._n_working, self._n_asleep = self._n_working - (not was_last), self._n_asleep + 1
                self._call_helpers()
            if job is not None and was_last:
                job.running.release()
            del job  # It holds its tasks' arrays.
        self._calls.put(False)

    def run(self, *tasks: Callable[[], Any]) -> list[Any]:
        """Call tasks of different kinds side by side."""
        return self.map(lambda task: task(), tasks)

    def share_out(self, kernel: Callable[[np.ndarray], object], n_turns: int) -> None:
        """Call ``kernel(turns)`` on each thread that is or comes free. It claims its work with ``next_turn``.

        So a thread needs the GIL once, and not for each turn.
        """
        turns = np.zeros(1, np.int64)
        self.map(lambda _: turns[0] < n_turns and kernel(turns), range(min(self.count, n_turns)))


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
