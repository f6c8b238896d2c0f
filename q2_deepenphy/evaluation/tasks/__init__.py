"""What differs between scoring classes and numbers: one kind of ``Scored`` for each."""

from ...cohort.outcome import ClassOutcome, Outcome
from ..records import Study
from ..scored import Scored
from .classes import ScoredLabels, ScoredProbabilities
from .numbers import ScoredNumbers


def kind_of_study(study: Study) -> type[Scored]:
    return ScoredNumbers if not study.labels else ScoredProbabilities if study.has_probabilities else ScoredLabels


def kind_of_outcome(outcome: Outcome) -> type[Scored]:
    return ScoredProbabilities if isinstance(outcome, ClassOutcome) else ScoredNumbers
