"""Bring an action's warnings to the user's eyes, whichever QIIME 2 runs it."""

import atexit
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from qiime2.core import exceptions

from ..notes import DeepEnPhyWarning, warnings_sent_to


class VisibleWarning(DeepEnPhyWarning, getattr(exceptions, "RachisWarning", UserWarning)):  # type: ignore[misc]
    """The command line shows the framework's own warnings without ``--verbose``, from 2026 on."""


@contextmanager
def visible_warnings() -> Iterator[None]:
    """Raise each distinct warning once, however many of a pipeline's steps repeat it. Also a decorator."""
    messages: list[str] = []

    def show(message: str) -> None:
        if message not in messages:
            messages.append(message)
            warnings.warn(message, VisibleWarning, stacklevel=4)

    try:
        with warnings_sent_to(show):
            yield
    finally:
        if messages and _command_line_hides_warnings():
            for message in reversed(messages):
                _print_at_exit(message)


@cache
def _print_at_exit(message: str) -> None:
    """Such a command line keeps stderr in a log while the action runs. Exit handlers run last to first."""
    atexit.register(print, f"Warning: {message}", file=sys.stderr)


def is_command_line() -> bool:
    return Path(sys.argv[0]).name == "qiime"


def _command_line_hides_warnings() -> bool:
    cli = sys.modules.get("q2cli.util")
    is_older = is_command_line() and cli is not None and not hasattr(cli, "capture_rachis_warnings")
    return is_older and not {"--verbose", "--quiet"} & set(sys.argv)
