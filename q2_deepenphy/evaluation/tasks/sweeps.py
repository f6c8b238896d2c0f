"""Move a threshold over the probabilities of one class."""

from typing import NamedTuple

import numpy as np

from ...model.objectives.roc import ratio, totals
from .. import metrics
from ..scored import Scored


class Sweep(NamedTuple):
    """The weights ``[thresholds, replicates]`` of the cases and of the others that reach each threshold."""

    thresholds: np.ndarray
    found: np.ndarray
    false: np.ndarray

    @classmethod
    def of(cls, is_case: np.ndarray, chances: np.ndarray, weights: np.ndarray) -> "Sweep":
        levels, level = np.unique(-chances, return_inverse=True)
        found, false = (totals(level + 1, weights, which).cumsum(0) for which in (is_case, ~is_case))
        return cls(np.append(np.inf, -levels), found, false)

    @classmethod
    def across_folds(cls, scored: Scored, code: int, weights: np.ndarray) -> "Sweep":
        """One threshold for all folds, with samples weighted so that every fold has the same class shares.

        Otherwise a model that learned a higher share of cases would seem to take controls for cases.
        """
        is_case = scored.truth == code
        return cls.of(is_case, scored.values[:, code], weights * metrics.balancing_weights(is_case * 1, scored.strata))

    def sensitivities(self, specificities: np.ndarray) -> np.ndarray:
        """``[specificities, replicates]``: at the lowest threshold that keeps each."""
        last = [np.searchsorted(own, (1 - specificities + 1e-9) * own[-1], "right") - 1 for own in self.false.T]
        found = np.take_along_axis(self.found, np.transpose(last), axis=0)
        return ratio(found, self.found[-1] * (self.false[-1] > 0))
