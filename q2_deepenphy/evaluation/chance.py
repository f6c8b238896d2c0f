"""How far chance alone moves a score, with the predictions held as they are."""

import numpy as np
from scipy.stats import rankdata

from ..model.objectives.roc import scored_classes, totals
from . import metrics
from .scored import Scored, combined


def null_variance(scored: Scored) -> float:
    """The variance of one repeat's ROC-AUC, balanced accuracy or correlation, if outcomes were dealt at random.

    Unlike a bootstrap, this knows that ranking one case first, or three cages rightly, is often luck.
    """
    own = scored.take(np.flatnonzero(scored.repeat == 0))
    strata, sizes = own.strata, np.bincount(own.strata)
    if own.metric == "R²":
        outcome, terms = (_unit(metrics.centred(values, strata))[:, None] for values in own.numbers)
        floor = 1 / max(len(own) - len(sizes), 1)
        return max(_dealt_variance(terms, outcome, own.groups, strata), floor)

    codes = scored_classes(own.values.shape[1])
    outcome = np.column_stack([metrics.centred((own.truth == code) * 1.0, strata) for code in codes])
    pairs = (outcome**2).sum(0)
    if not (present := pairs > 0).any():
        return np.inf
    if own.metric == "ROC-AUC":
        scores = rankdata(strata[:, None] * len(own) + rankdata(own.values[:, codes], "min", axis=0), axis=0)
        scores = scores / sizes[strata, None]
    else:
        scores = own.values[:, codes] / (2 if len(codes) == 1 else 1)
    scale = present / np.where(present, pairs, 1) / present.sum()
    terms = np.column_stack([metrics.centred(column, strata) for column in scores.T]) * scale
    # Equal predictions cannot vary, yet they make no study larger.
    floor = (scale**2 * pairs).sum() / (12 if own.metric == "ROC-AUC" else 4 * own.values.shape[1] ** 2)
    return max(_dealt_variance(terms, outcome, own.groups, strata), floor)


def _unit(values: np.ndarray) -> np.ndarray:
    return values / (np.linalg.norm(values) or 1)


def _dealt_variance(terms: np.ndarray, outcome: np.ndarray, groups: np.ndarray, strata: np.ndarray) -> float:
    """The variance of ``(terms * outcome).sum()`` if a stratum's groups trade outcomes, and shuffle what they get.

    Both are ``[rows, columns]``, and sum to 0 in each stratum.
    """
    cell = combined(strata, groups)
    size, stratum = np.bincount(cell).astype(float), np.zeros(cell.max() + 1, int)
    stratum[cell] = strata
    term_sums, outcome_sums = totals(cell, terms.T), totals(cell, outcome.T)
    term_rest, outcome_rest = terms - (term_sums / size[:, None])[cell], outcome - (outcome_sums / size[:, None])[cell]
    variance = 0.0
    for code in range(strata.max() + 1):
        cells, rows = stratum == code, strata == code
        n, a, b = size[cells], term_sums[cells], outcome_sums[cells]
        if len(n) > 1:
            variance += ((a.T @ a) * (b.T / n @ b)).sum() / (n.sum() - n @ n / n.sum())
        if n.sum() > len(n):
            a, b = term_rest[rows], outcome_rest[rows]
            variance += ((a.T @ a) * (b.T @ b)).sum() / (n.sum() - len(n))
    return variance
