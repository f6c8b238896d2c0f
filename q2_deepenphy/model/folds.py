"""Split samples into folds that keep groups whole and the outcome balanced."""

import numpy as np

from ..cohort.outcome import Outcome


def assign_folds(outcome: Outcome, groups: np.ndarray, shares: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each sample's fold, so that fold ``k`` holds about ``shares[k]`` of every stratum.

    Groups go in random order, the largest first, each to the
    fold that most lacks what it holds. Unlike scikit-learn's splitter this takes unequal shares,
    leaves no fold empty while groups remain, and is quick for 10,000 groups.
    """
    strata = outcome.strata
    held = np.zeros((groups.max() + 1, strata.max() + 1))
    np.add.at(held, (groups, strata), 1)
    order = rng.permutation(len(held))
    order = order[np.argsort(-np.log2(held[order].sum(1)).astype(int), kind="stable")]
    held /= np.maximum(held.sum(0), 1)

    from .dealing import deal  # Most commands that score predictions never get here, and so never load numba.

    return deal(held, order, shares)[groups]
