"""One model's predictions beside the truth, with which of them may be compared."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from ..model.objectives.roc import roc_auc
from . import metrics

Metric = Literal["ROC-AUC", "Balanced accuracy", "R²"]

_N_REPLICATES, _FEWEST_REPLICATES, _MAX_WEIGHTS = 400, 100, 10**7


@dataclass(frozen=True, eq=False)
class Scored:
    """A row for each prediction, so one for each sample and repeat.

    Attributes
    ----------
    truth : ndarray
        Numbers, or positions among the classes.
    values : ndarray
        ``[rows, classes]`` probabilities, which are 0 or 1 under balanced accuracy, or ``[rows, 1]`` numbers.
    groups, repeat : ndarray
        What is resampled as a whole, and the cross-validation that made the prediction.
    strata : ndarray
        Rows are compared only within a stratum: a fold, or a whole repeat.
    levelled : bool
        Whether R² forgives an error that a whole stratum shares.
    reference : ndarray
        What is taken off truth and prediction before R²: the mean outcome that the row's model trained on, or 0.
    overlap : float
        1 if the tested samples also trained each other's models, as in cross-validation; 0 for one test set.
    """

    metric: Metric
    truth: np.ndarray
    values: np.ndarray
    groups: np.ndarray
    repeat: np.ndarray
    strata: np.ndarray
    levelled: bool
    reference: np.ndarray
    overlap: float

    def __len__(self) -> int:
        return len(self.truth)

    def take(self, rows: np.ndarray) -> "Scored":
        return replace(
            self,
            truth=self.truth[rows],
            values=self.values[rows],
            groups=combined(self.groups[rows]),
            repeat=combined(self.repeat[rows]),
            strata=combined(self.strata[rows]),
            reference=self.reference[rows],
        )

    def within(self, codes: np.ndarray) -> "Scored":
        """Compare only the rows that also share one of ``codes``."""
        return replace(self, strata=combined(self.strata, codes), levelled=True)

    @property
    def n_groups(self) -> int:
        return int(self.groups.max()) + 1

    @cached_property
    def n_rarest(self) -> int:
        """How many groups have the class that the fewest have."""
        return min(len(np.unique(self.groups[self.truth == code])) for code in np.unique(self.truth))

    @cached_property
    def chance(self) -> float:
        return {"ROC-AUC": 0.5, "R²": 0.0, "Balanced accuracy": 1 / len(np.unique(self.truth))}[self.metric]

    @property
    def numbers(self) -> tuple[np.ndarray, np.ndarray]:
        """A regression's truth and predictions, less the reference."""
        return self.truth - self.reference, self.values[:, 0] - self.reference

    @cached_property
    def balance(self) -> np.ndarray:
        """Weights under which classes may be compared across strata."""
        return metrics.balancing_weights(self.truth, self.strata)

    @cached_property
    def weights(self) -> np.ndarray:
        """``[replicates, rows]``: all rows, then each repeat's alone, then bootstrap draws of whole groups."""
        n, count = self.n_groups, int(np.clip(_MAX_WEIGHTS // len(self), _FEWEST_REPLICATES, _N_REPLICATES))
        draws = np.random.default_rng(0).integers(n, size=(count, n))
        counts = np.bincount((draws * count + np.arange(count)[:, None]).ravel(), minlength=n * count)
        repeats = self.repeat[:, None] == np.arange(self.repeat.max() + 1)
        return np.hstack([np.ones((len(self), 1)), repeats, counts.reshape(n, -1)[self.groups]]).T

    @cached_property
    def replicates(self) -> np.ndarray:
        """The main score under each of ``weights``."""
        return self.score(self.weights)

    def score(self, weights: np.ndarray) -> np.ndarray:
        if self.metric == "ROC-AUC":
            return roc_auc(self.truth, self.values, weights, self.strata)
        if self.metric == "R²":
            return metrics.r_squared(*self.numbers, weights, self.strata if self.levelled else None)
        return metrics.balanced_accuracy(self.truth, self.values.argmax(1), weights * self.balance)

    def changed(self, **arrays: np.ndarray) -> "Scored":
        """The same rows and bootstrap draws, with another model's ``values``, for instance."""
        other = replace(self, **arrays)  # type: ignore[arg-type]
        vars(other)["weights"] = self.weights
        return other


def combined(*codes: np.ndarray) -> np.ndarray:
    """One number from 0 for each combination of ``codes``, in the order that they first appear."""
    result = np.zeros(len(codes[0]), int)
    for each in codes:
        own, levels = pd.factorize(each, use_na_sentinel=False)
        result = pd.factorize(result * len(levels) + own)[0]
    return result


def folds_mix_outcomes(truth: np.ndarray, folds: np.ndarray, *, classify: bool) -> bool:
    """Whether there is enough to compare inside the folds, as there is not in leave-one-out.

    That is so if half of the samples are in a fold with several outcomes, or half of the variation lies within folds.
    """
    folds, everyone = combined(folds), np.zeros(len(truth), int)
    columns = [truth == code for code in np.unique(truth)] if classify else [truth]
    inside, total = (
        sum(metrics.centred(column.astype(float), strata) ** 2 for column in columns) for strata in (folds, everyone)
    )
    return bool((np.bincount(folds, inside) > 0)[folds].mean() >= 0.5 or np.sum(inside) >= np.sum(total) / 2)


def arrange(
    metric: Metric,
    truth: np.ndarray,
    values: np.ndarray,
    *,
    groups: np.ndarray,
    repeat: np.ndarray,
    fold: np.ndarray,
    named: bool,
    overlap: float,
) -> Scored:
    """Decide which rows to compare, so that what the folds' models learned of each other's outcomes cannot count.

    Classes are compared within folds, and numbers within ``named`` folds, such as studies. Where the folds are too
    small for that, classes are pooled, since ``planning`` gave their models equal class shares. Pooled numbers are
    measured from the mean of the other folds.
    """
    classify, repeat, fold = metric != "R²", combined(repeat), combined(repeat, fold)
    several = bool(fold.max() > repeat.max())
    mixed = folds_mix_outcomes(truth, fold, classify=classify)
    inside = several and mixed and (classify or named)
    reference = np.zeros(len(truth))
    if several and not inside and not classify:
        others = [np.bincount(repeat, each)[repeat] - np.bincount(fold, each)[fold] for each in (truth, None)]
        reference = others[0] / others[1]
    # A study of cases only is one observation, however many samples it has.
    units = fold if several and named and not mixed else groups
    return Scored(
        metric, truth, values, combined(units), repeat, fold if inside else repeat, inside, reference, overlap
    )
