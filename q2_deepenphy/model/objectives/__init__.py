"""One ``Objective`` for each kind of outcome. A new kind is a file here, and an entry in ``OBJECTIVES``."""

from ...cohort.outcome import Outcome
from .base import Objective
from .classes import Classes
from .numbers import Numbers

__all__ = ["OBJECTIVES", "Classes", "Numbers", "Objective", "objective_for"]

OBJECTIVES: dict[str, type[Objective]] = {kind.tag: kind for kind in (Classes, Numbers)}


def objective_for(outcome: Outcome) -> type[Objective]:
    return next(kind for kind in OBJECTIVES.values() if isinstance(outcome, kind.outcome_kind))
