"""Whether a sample's microbes are those that are common in the training samples."""

from dataclasses import asdict, dataclass

import numpy as np
from scipy import sparse

from ...compute.matrices import column_means, moves
from ...phylogeny.tree import Tree
from ...stored import Fields, Stored


@dataclass(frozen=True, eq=False)
class Likeness:
    """How common each of some groups of features was in training.

    A sample's likeness is the commonness of its groups, as a share of the most that a sample with
    the same abundances could have. So it is at most 1, however rich the sample is.

    Attributes
    ----------
    group : ndarray of int
        Each feature's group.
    commonness : ndarray
        Each group's mean square root of its share of reads.
    baseline : float
        The commonness that counts as 0. With their mean, a sample whose ids are mixed up scores about 0.
    low, usual : float
        The 5th and 50th percentile of held-out training samples' likeness.
    """

    group: np.ndarray
    commonness: np.ndarray
    baseline: float
    low: float
    usual: float

    @classmethod
    def fit(cls, shares: sparse.csr_array, group: np.ndarray, held_out: np.ndarray, *, centred: bool) -> "Likeness":
        roots = _summed(shares, group).sqrt()
        commonness, without = column_means(roots), column_means(roots[np.flatnonzero(~held_out)])
        baseline = float(commonness.mean()) * centred
        low, usual = np.percentile(_likeness(roots[np.flatnonzero(held_out)], without - baseline), [5, 50]).round(2)
        return cls(group, commonness.astype(np.float32), baseline, float(low), float(usual))

    def store(self) -> Stored:
        return asdict(self)

    @classmethod
    def load(cls, fields: Fields, n_features: int) -> "Likeness":
        group = fields.indices("group", (n_features,), limit=n_features)
        commonness = fields.numbers("commonness", (group.max() + 1,), np.float32)
        return cls(group, commonness, *map(fields.number, ("baseline", "low", "usual")))

    def __call__(self, shares: sparse.csr_array) -> np.ndarray:
        return _likeness(_summed(shares, self.group).sqrt(), self.commonness - self.baseline)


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
    return shares @ moves(group, group.max() + 1)


def _likeness(roots: sparse.csr_array, commonness: np.ndarray) -> np.ndarray:
    weights, best = roots.sqrt(), np.sort(commonness)
    rows = (np.sort(weights.data[start:stop]) for start, stop in zip(weights.indptr, weights.indptr[1:], strict=False))
    most = np.array([row @ best[len(best) - len(row) :] for row in rows])
    return np.clip(weights @ commonness / np.maximum(most, 1e-9), -1, 1)
