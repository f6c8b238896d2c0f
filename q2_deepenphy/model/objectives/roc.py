"""ROC-AUC under many sample weights ``[replicates, samples]`` at once, so that a bootstrap costs little."""

import numpy as np
from scipy import sparse

from ...averages import mean_of_known


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return np.divide(top, bottom, out=np.full(np.shape(top), np.nan), where=bottom > 0)


def totals(codes: np.ndarray, n_codes: int, weights: np.ndarray, include: np.ndarray) -> np.ndarray:
    """``[codes, replicates]``: the weight of the included samples with each code."""
    rows = np.flatnonzero(include)
    return sparse.csr_array((np.ones(len(rows)), (codes[rows], rows)), shape=(n_codes, len(codes))) @ weights.T


def roc_auc(truth: np.ndarray, probabilities: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """One class against the rest, averaged over the classes present."""
    areas = []
    for code in range(1 if probabilities.shape[1] == 2 else 0, probabilities.shape[1]):
        levels, level = np.unique(probabilities[:, code], return_inverse=True)
        positive, negative = (totals(level, len(levels), weights, which) for which in (truth == code, truth != code))
        wins = (positive * (negative.cumsum(0) - negative / 2)).sum(0)
        areas.append(ratio(wins, positive.sum(0) * negative.sum(0)))
    return mean_of_known(areas)
