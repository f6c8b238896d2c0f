"""Progress lines for long runs."""

import sys
import threading
import time
from dataclasses import dataclass, field, replace


class _Clock:
    def __init__(self) -> None:
        self.lock, self.done, self.start = threading.Lock(), 0.0, time.monotonic()
        self.due = self.start + 2


@dataclass(frozen=True)
class Progress:
    """A ``share`` of one run, which any thread may advance. Short runs print nothing."""

    verbose: bool = False
    share: float = 1.0
    _clock: _Clock = field(default_factory=_Clock)

    def part(self, share: float) -> "Progress":
        """The progress of a step that is this ``share`` of the work."""
        return replace(self, share=self.share * share)

    def advance(self, share: float) -> None:
        """Another ``share`` of this work is done."""
        clock = self._clock
        with clock.lock:
            clock.done, now = min(1.0, clock.done + self.share * share), time.monotonic()
            if self.verbose and now > clock.due:
                clock.due, spent = now + 5, now - clock.start
                # The first steps, which load the kernels, say little about the rest.
                left = f", about {spent / clock.done - spent:.0f} s to go" if clock.done >= 0.05 else ""
                print(f"Training: {clock.done:.0%} after {spent:.0f} s{left}", file=sys.stderr)
