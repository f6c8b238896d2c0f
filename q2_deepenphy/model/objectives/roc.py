"""ROC-AUC under many sample weights ``[replicates, samples]`` at once, so that a bootstrap costs little."""

import numpy as np
from scipy import sparse

from ...averages import mean_of_known


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """NaN, with no warning, where there is nothing to divide by."""
    return np.divide(top, bottom, out=np.full(np.shape(top), np.nan), where=bottom > 0)


def totals(codes: np.ndarray, weights: np.ndarray, values: np.ndarray | float = 1.0, n_codes: int = 0) -> np.ndarray:
    """``[codes, replicates]``: the weighted sum of ``values`` over the samples with each code."""
    n = len(codes)
    spread = np.broadcast_to(np.asarray(values, float), n), codes, np.arange(n + 1)
    return sparse.csc_array(spread, shape=(max(n_codes, codes.max() + 1), n)) @ weights.T


def scored_classes(n_classes: int) -> range:
    """The classes to score against the rest. Of two, either tells all."""
    return range(1 if n_classes == 2 else 0, n_classes)


def roc_auc(
    truth: np.ndarray, probabilities: np.ndarray, weights: np.ndarray, strata: np.ndarray | None = None
) -> np.ndarray:
    """One class against the rest within each stratum, averaged over the strata and then the classes present.

    A stratum counts by its pairs to compare over its size, so by about its size, and not at all if it has one class.
    """
    areas, strata = [], np.zeros(len(truth), int) if strata is None else strata
    for code in scored_classes(probabilities.shape[1]):
        wins, cases, others = _contests(truth == code, probabilities[:, code], weights, strata)
        size = np.maximum(cases + others, 1e-12)
        areas.append(ratio((wins / size).sum(0), (cases * others / size).sum(0)))
    return mean_of_known(areas)


def roc_auc_of_each(truth: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """``[k]``: the plain ROC-AUC of each predictor in ``probabilities`` ``[k, classes, samples]``."""
    codes = np.array(scored_classes(probabilities.shape[1]))
    values = probabilities[:, codes]
    is_case, contest = np.broadcast_to(truth == codes[:, None], values.shape), np.arange(values.size) // len(truth)
    wins, cases, others = _contests(is_case.ravel(), values.ravel(), np.ones((1, values.size)), contest)
    return mean_of_known(ratio(wins, cases * others).reshape(values.shape[:2]).T)


def _contests(
    is_case: np.ndarray, values: np.ndarray, weights: np.ndarray, strata: np.ndarray
) -> tuple[np.ndarray, ...]:
    """``[strata, replicates]`` each: the pairs in which a case outranks another sample, the cases and the others."""
    order = np.lexsort((values, strata))
    new_stratum = np.diff(strata[order], prepend=-1) != 0
    new_level = new_stratum | (np.diff(values[order], prepend=0) != 0)
    level, starts = np.empty(len(order), int), np.flatnonzero(new_stratum[new_level])
    level[order] = new_level.cumsum() - 1
    positive, negative = totals(level, weights, is_case), totals(level, weights, ~is_case)
    cases, others = np.add.reduceat(positive, starts), np.add.reduceat(negative, starts)
    wins = np.add.reduceat(positive * (negative.cumsum(0) - negative / 2), starts)
    return wins - cases * (others.cumsum(0) - others), cases, others
