"""Progress lines for long fits."""

import itertools
import sys
import time


class Progress:
    """Counts steps from any thread. Short fits print nothing."""

    def __init__(self, total: int, *, verbose: bool) -> None:
        self._total, self._verbose, self._done = total, verbose, itertools.count(1)
        self._start = time.monotonic()
        self._due = self._start + 2

    def step(self) -> None:
        share, now = next(self._done) / self._total, time.monotonic()
        if self._verbose and now > self._due:
            self._due = now + 5
            spent = now - self._start
            print(
                f"Training: {share:.0%} after {spent:.0f} s, about {spent / share - spent:.0f} s to go", file=sys.stderr
            )
