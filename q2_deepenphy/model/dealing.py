"""Deal groups of samples to folds, one at a time."""

import numpy as np

from ..compute.jit import compiled


@compiled
def deal(held: np.ndarray, order: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Each group's fold, given its share of each stratum ``held`` ``[groups, strata]``. Ties go to the emptiest."""
    filled, fullness = np.zeros((len(shares), held.shape[1])), np.zeros(len(shares))
    fold, n_empty = np.empty(len(held), np.int64), len(shares)
    for position, group in enumerate(order):
        best, least = 0, np.inf
        for k in range(len(shares)):
            cost = 0.0
            if len(order) - position > n_empty:
                for stratum, amount in enumerate(held[group]):
                    cost += (filled[k, stratum] + amount / 2) * amount
            cost = np.rint(cost / shares[k] * 1e12)
            if cost < least or (cost == least and fullness[k] < fullness[best]):
                best, least = k, cost
        fold[group], n_empty, total = best, n_empty - (fullness[best] == 0), 0.0
        for stratum, amount in enumerate(held[group]):
            filled[best, stratum] += amount
            total += filled[best, stratum]
        fullness[best] = total / shares[best]
    return fold
