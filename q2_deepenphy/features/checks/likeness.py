"""Whether a sample's microbes are those that are common in the training samples."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ...phylogeny.tree import Tree
from ...stored import Fields, Stored


@dataclass(frozen=True, eq=False)
class Likeness:
    """How common each of some groups of features was in training.

    A sample's likeness is the commonness of its groups, as a share of the most that a sample with
    the same abundances could have. So it runs from 0 to 1, however rich the sample is.

    Attributes
    ----------
    group : ndarray of int
        Each feature's group.
    commonness : ndarray
        Each group's mean square root of its share of reads.
    low : float
        The 5th percentile of the training samples' likeness.
    """

    group: np.ndarray
    commonness: np.ndarray
    low: float

    @classmethod
    def fit(cls, shares: sparse.csr_array, group: np.ndarray) -> "Likeness":
        summed = _summed(shares, group)
        commonness = summed.sqrt().mean(axis=0).astype(np.float32)
        return cls(group, commonness, round(float(np.percentile(_likeness(summed, commonness), 5)), 2))

    def store(self) -> Stored:
        return {"group": self.group, "commonness": self.commonness, "low": self.low}

    @classmethod
    def load(cls, fields: Fields, n_features: int) -> "Likeness":
        group = fields.indices("group", (n_features,), limit=n_features)
        return cls(group, fields.numbers("commonness", (group.max() + 1,), np.float32), fields.number("low"))

    def __call__(self, shares: sparse.csr_array) -> np.ndarray:
        return _likeness(_summed(shares, self.group), self.commonness)


def broad_clades(tree: Tree) -> np.ndarray:
    """Number each tip's clade, cut at the height that leaves about four times the root of their number.

    Such clades are like genera or families: studies of one body site share them, whatever their primers.
    """
    heights, parents, lengths = [0.0] * len(tree), tree.parent.tolist(), tree.length.tolist()
    for node in range(len(tree) - 1, 0, -1):
        heights[parents[node]] = max(heights[parents[node]], heights[node] + lengths[node])
    height = np.array(heights)
    tallest = np.argsort(-height, kind="stable")
    pieces = np.cumsum(np.maximum(np.bincount(tree.parent[1:], minlength=len(tree))[tallest] - 1, 0))
    whole = height < height[tallest[np.searchsorted(pieces, min(pieces[-1], 4 * len(tree.tips) ** 0.5))]]
    whole[0], whole[tree.tips] = False, True
    tops = np.flatnonzero(whole & ~whole[np.maximum(tree.parent, 0)])
    return np.repeat(np.arange(len(tops)), tree.n_tips[tops])


def _summed(shares: sparse.csr_array, group: np.ndarray) -> sparse.csr_array:
    return shares @ sparse.csr_array((np.ones(len(group)), (np.arange(len(group)), group)))


def _likeness(shares: sparse.csr_array, commonness: np.ndarray) -> np.ndarray:
    weights, best = shares.sqrt().sqrt(), np.sort(commonness)
    rows = (np.sort(weights.data[start:stop]) for start, stop in zip(weights.indptr, weights.indptr[1:], strict=False))
    most = np.array([row @ best[len(best) - len(row) :] for row in rows])
    return weights @ commonness / np.maximum(most, 1e-30)
