"""What the user is told about their inputs."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

NoteKind = Literal["left-out", "spare", "repaired", "doubt"]


class DeepEnPhyWarning(UserWarning):
    """Something about the inputs that the user should see at once."""


_listeners: list[Callable[[str], None]] = []


def warn(message: str) -> None:
    """Tell the user at once: as a ``DeepEnPhyWarning``, or through the outermost ``warnings_sent_to``."""
    if outermost := _listeners[:1]:
        outermost[0](message)
    else:
        warnings.warn(message, DeepEnPhyWarning, stacklevel=3)


@contextmanager
def warnings_sent_to(listener: Callable[[str], None]) -> Iterator[None]:
    """Hand every thread's ``warn`` to ``listener``. Unlike ``warnings.catch_warnings``, threads may overlap in it."""
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)


@dataclass(frozen=True)
class Note:
    """Something that was left out or repaired. Estimators keep these, and reports show them.

    Attributes
    ----------
    subject : str
        ``samples``, ``features``, ``branches`` or ``covariates``.
    reason : str
        What was done to them, and why.
    count : int
    ids : list of str
        All of them, where they have names.
    kind : str
        ``left-out``; ``spare`` for metadata that belongs to no sample; ``repaired``; or ``doubt`` for what was used as
        given but may mislead.
    """

    subject: str
    reason: str
    count: int
    ids: list[str]
    kind: NoteKind = "repaired"


def note(subject: str, reason: str, ids: Iterable[object], kind: NoteKind = "repaired") -> list[Note]:
    """One note on ``ids``, or none if there are none."""
    names = sorted(map(str, ids))
    return [Note(subject, reason, len(names), names, kind)] if names else []


def some(values: Iterable[object], limit: int = 4) -> str:
    """Quote a few values for an error message. Long ones lose their middle, since lineages differ at the end."""
    names = list(dict.fromkeys(map(str, values)))
    shown = ", ".join(repr(name if len(name) <= 90 else f"{name[:20]}…{name[-69:]}") for name in names[:limit])
    return shown + (f" and {len(names) - limit:,} more" if len(names) > limit else "")
