"""How far chance alone moves a score, with the predictions held as they are."""

import numpy as np

from ..model.objectives.roc import totals
from .scored import Scored, combined


def null_variance(scored: Scored) -> float:
    """The variance of one repeat's ROC-AUC, balanced accuracy or correlation, if outcomes were dealt at random.

    Unlike a bootstrap, this knows that ranking one case first, or three cages rightly, is often luck.
    """
    own = scored.take(np.flatnonzero(scored.repeat == 0))
    terms, outcome, least = own.chance_terms()
    return max(_dealt_variance(terms, outcome, own.groups, own.strata), least)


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
