"""Where predictions came from."""

from dataclasses import dataclass
from typing import Literal

Predictor = Literal["held-out", "final"]
"""Cross-validation's models, each of which never saw the samples that it predicts; or the model that is kept."""


@dataclass(frozen=True)
class Origin:
    """Each fact is None where the predictions do not record it. ``confidence`` is the intervals' level."""

    outcome: str | None = None
    held_out: bool | None = None
    confidence: float | None = None
