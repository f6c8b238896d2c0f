"""Where predictions came from."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Origin:
    """Each fact is None where the predictions do not record it.

    ``held_out`` predictions come from cross-validation, and others from the final model. ``confidence`` is the
    intervals' level.
    """

    outcome: str | None = None
    held_out: bool | None = None
    confidence: float | None = None
